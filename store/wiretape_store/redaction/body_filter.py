"""Redacting a body as it arrives: holding back what is not settled, and keeping its chunks in step."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate

from wiretape_protocols.wire.headers import Headers
from wiretape_store.redaction import Redactor
from wiretape_store.redaction.editing import Edit, Found, Scan, apply, apply_to_chunks
from wiretape_store.redaction.editing.edits import found_in
from wiretape_store.step import Chunk


class BodyFilter:
    """Redacts one body. `feed` it bytes, `mark` where each chunk ends, and `take` what can be written."""

    def __init__(self, redactor: Redactor, headers: Headers, *, response: bool, websocket: bool = False) -> None:
        self.changed = False
        self.unseen = 0
        """Bytes that have come since the last `take`."""
        self._redactor = redactor
        self._headers = headers
        self._response = response
        self._websocket = websocket
        self._scan: Scan | None = None
        self._raw: list[bytes] = []
        self._settled = b""
        """Redacted, and waiting for the rest of the chunk that it begins."""
        self._chunks: list[Chunk] = []
        self._scanned_messages = 0

    def feed(self, data: bytes) -> None:
        self._raw.append(data)
        self.unseen += len(data)

    def mark(self, chunk: Chunk) -> None:
        """The bytes since the last mark were one chunk."""
        self._chunks.append(chunk)

    def take(
        self, *, final: bool, edits_of: Callable[[bytes], list[Edit]] | None = None
    ) -> tuple[bytes, list[Chunk], tuple[Found, ...]]:
        """The whole chunks that are settled, redacted; and what was taken out.

        If the body turns out to be all there at the first call, `edits_of` stands in for `Redactor.body_edits`.
        """
        raw, self.unseen = b"".join(self._raw), 0
        if final and self._scan is None and not self._websocket:
            edits_of = edits_of or partial(self._redactor.body_edits, headers=self._headers, response=self._response)
            size, edits = len(raw), edits_of(raw)
        else:
            ends = self._message_ends if self._websocket else None
            self._scan = self._scan or self._redactor.scan(self._headers, response=self._response, message_ends=ends)
            with self._redactor.placeholders.taking_back_unless_in(settled := set[bytes]()):
                size, edits = self._scan.scan(raw, final) if self._scan else (len(raw), [])
                settled.update(found.value for found in found_in(edits))
        self.changed |= bool(edits)
        self._raw = [raw[size:]]
        chunks = apply_to_chunks(self._chunks, [edit.moved(len(self._settled)) for edit in edits])
        data = self._settled + apply(raw[:size], edits)
        ends_within = [end for end in accumulate(chunk.size for chunk in chunks) if end <= len(data)]
        whole = ends_within[-1] if ends_within else 0
        self._settled, self._chunks = data[whole:], chunks[len(ends_within) :]
        self._scanned_messages = len(self._chunks)
        return data[:whole], chunks[: len(ends_within)], found_in(edits)

    def _message_ends(self, unscanned: bytes) -> Iterator[int]:
        return accumulate(chunk.size for chunk in self._chunks[self._scanned_messages :])
