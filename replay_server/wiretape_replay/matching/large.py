"""What a match needs to know of a body that is too large to keep: a hash, blind to boundaries and signatures."""

from wiretape_protocols.limits import MIB
from wiretape_protocols.wire import aws_chunked
from wiretape_protocols.wire.headers import Headers, boundary_of
from wiretape_protocols.wire.multipart import BoundaryBlindHash
from wiretape_store.redaction import Redactor, placeholders
from wiretape_store.redaction.body_filter import BodyFilter
from wiretape_store.step import Chunk

_START = 64 * 1024
_LONGEST_PLACEHOLDER = 256


class LargeBody:
    """Hashes a body as it is fed, after redaction if it is given a redactor."""

    def __init__(self, headers: Headers, redactor: Redactor | None = None) -> None:
        self._filter = BodyFilter(redactor, headers, response=False) if redactor else None
        self._hash = BoundaryBlindHash(boundary_of(headers))
        self._unsigner = aws_chunked.Unsigner() if aws_chunked.is_signed(headers) else None
        self.start = b""
        """Its first bytes."""
        self._held = b""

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
        self._add(b"", is_last=True)
        if self._unsigner:
            self._hash.update(self._unsigner.feed(b"", final=True))
        return self._hash.digest()

    def _add(self, data: bytes, *, is_last: bool = False) -> None:
        data = self._without_numbers(data, is_last=is_last)
        self.start += data[: _START - len(self.start)]
        self._hash.update(self._unsigner.feed(data) if self._unsigner else data)

    def _without_numbers(self, data: bytes, *, is_last: bool) -> bytes:
        """Each side numbers its secrets in its own way. A block's end is held back, as a placeholder may span two."""
        data = self._held + data
        opening = -1 if is_last else max(data.rfind(mark, -_LONGEST_PLACEHOLDER) for mark in (b"[", b"%5B"))
        cut = opening if opening >= 0 else len(data) if is_last else max(0, len(data) - len(b"%5"))
        self._held = data[cut:]
        return placeholders.for_matching(data[:cut])
