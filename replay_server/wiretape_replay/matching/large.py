"""What a match needs to know of a body that is too large to keep: a hash, blind to boundaries and signatures."""

from wiretape_protocols.limits import MIB
from wiretape_protocols.wire import aws_chunked
from wiretape_protocols.wire.headers import Headers, boundary_of
from wiretape_protocols.wire.multipart import BoundaryBlindHash
from wiretape_store.redaction import Redactor
from wiretape_store.redaction.body_filter import BodyFilter
from wiretape_store.step import Chunk

_START = 64 * 1024


class LargeBody:
    """Hashes a body as it is fed, after redaction if it is given a redactor."""

    def __init__(self, headers: Headers, redactor: Redactor | None = None) -> None:
        self._filter = BodyFilter(redactor, headers, response=False) if redactor else None
        self._hash = BoundaryBlindHash(boundary_of(headers))
        self._unsigner = aws_chunked.Unsigner() if aws_chunked.is_signed(headers) else None
        self.start = b""
        """Its first bytes."""

    def feed(self, data: bytes) -> None:
        if self._filter is None:
            return self._add(data)
        self._filter.feed(data)
        self._filter.mark(Chunk(len(data), 0))
        return self._add(self._filter.take(final=False)[0]) if self._filter.unseen >= MIB else None

    def key(self) -> bytes:
        if self._filter:
            self._add(self._filter.take(final=True)[0])
            self._filter = None
        if self._unsigner:
            self._hash.update(self._unsigner.feed(b"", final=True))
        return self._hash.digest()

    def _add(self, data: bytes) -> None:
        self.start += data[: _START - len(self.start)]
        self._hash.update(self._unsigner.feed(data) if self._unsigner else data)
