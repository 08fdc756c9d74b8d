"""One body on its way to the disk: decoded, redacted, hashed and packed."""

import hashlib
from collections.abc import Iterator
from itertools import accumulate, pairwise

from wiretape_protocols.limits import MIB, human_size
from wiretape_protocols.wire.encodings import Decoder, Undecodable, codings
from wiretape_protocols.wire.framing import Framing, frames
from wiretape_protocols.wire.headers import Headers, header
from wiretape_protocols.wire.json_depth import nests_deeper
from wiretape_store.bodies.packing import StreamPacker, to_json
from wiretape_store.bodies.pieces import Piece
from wiretape_store.format.lines import MessageFields, Side
from wiretape_store.redaction.body_filter import BodyFilter
from wiretape_store.redaction.editing import Found
from wiretape_store.step import Chunk, Frame
from wiretape_store.writing.history import History, Stored, WholeBody
from wiretape_store.writing.serving import Exchange

_WHOLE = 8 * MIB
_SEGMENT = 2 * MIB


class BodyWriter:
    """`feed` it a body's bytes as they were on the wire, and `take` the fields for each line.

    Most bodies end before their first line is due, and are handled whole. A stream, or a large body, goes out in
    stretches. `problem` says why the body was not kept to its end, if it was not.
    """

    def __init__(
        self, body: int, headers: Headers, framing: Framing, at: int, history: History, exchange: Exchange
    ) -> None:
        self._exchange = exchange
        self.problem = ""
        self.ended = False
        self.sha256 = ""
        """Of what has been taken so far."""
        self._running = hashlib.sha256()
        self._body = body
        self._framing = framing
        self._history = history
        self._headers = headers
        self._packer = history.packer
        self._stream = None if framing is Framing.DOCUMENT else StreamPacker(history.packer)
        self._limits = history.limits
        self._decoder = Decoder(codings(headers))
        self._filter = BodyFilter(history.redactor, headers, response=body < 0, websocket=framing is Framing.WEBSOCKET)
        self._was_decoded = self._was_redacted = False
        # A document of known length is soon over, and packs best in one piece.
        self._drawn_out = bool(self._stream) or (body < 0 and not header(headers, "content-length"))
        self._last_at = at
        self._received = self._written = 0
        self._news = False

    @property
    def full(self) -> bool:
        return self._filter.unseen >= (_SEGMENT if self._received > _WHOLE + _SEGMENT else _WHOLE)

    def feed(self, data: bytes, at: int, frame: Frame | None = None) -> Iterator[None]:
        """Pauses whenever enough is held to be worth a line, since a few bytes can decode to many."""
        if self.problem or self.ended:
            return
        size = 0
        try:
            for plain in self._decoder.feed(data):
                self._received += len(plain)
                if self._received > self._limits.body:
                    self.problem = f"is over the limit of {human_size(self._limits.body)}"
                    break
                self._feed(plain)
                size += len(plain)
                if self.full and not frame:
                    self._mark(Chunk(size, at))
                    size = 0
                    yield
        except Undecodable as error:
            self.problem = f"cannot be decoded: {error}"
        if size or frame:
            self._mark(Chunk(size, at, frame))

    def comes_from_a_run(self, *, decoded: bool, redacted: bool) -> None:
        """What is fed has been through all this once, and is not decoded a second time."""
        self._decoder = Decoder([])
        self._was_decoded, self._was_redacted = decoded, redacted

    def end(self, at: int, *, whole: bool) -> None:
        if self.ended:
            return
        self.ended = self._news = True
        if whole and not self.problem:
            try:
                if rest := self._decoder.finish():
                    self._feed(rest)
                    self._mark(Chunk(len(rest), at))
            except Undecodable as error:
                self.problem = f"cannot be decoded: {error}"

    def take(self) -> tuple[MessageFields, tuple[Found, ...]]:
        """The fields that the next line gives to this body, and what was taken out of them."""
        if not (self._news and (self.ended or self.full or self._drawn_out)):
            return {}, ()
        self._news = False
        is_whole = self.ended and not self._written and self._stream is None
        whole = WholeBody(self._history, self._body, self._headers) if is_whole else None
        data, chunks, found = self._filter.take(final=self.ended, edits_of=whole.edits if whole else None)
        fields: MessageFields = {}
        if data:
            pieces, self.sha256, too_deep = whole.store(data) if whole else self._store_stretch(data, chunks)
            if too_deep:
                self.problem = f"nests deeper than the limit of {self._limits.json_depth}"
            fields["body"] = to_json(pieces)
            self._written += len(data)
            self._show(data, chunks)
        if chunks and (self._body < 0 or self._stream):
            fields["chunks"] = [self._chunk(chunk) for chunk in chunks]
        if self.ended or data:
            if self._decoder.decoded or self._was_decoded:
                fields["decoded"] = True
            if self._filter.changed or self._was_redacted:
                fields["redacted"] = True
        if self.ended and self._written:
            fields["sha256"] = self.sha256
        return fields, found

    def _feed(self, plain: bytes) -> None:
        self._filter.feed(plain)
        if self._body < 0:
            self._exchange.add_received(plain)

    def _show(self, data: bytes, chunks: list[Chunk]) -> None:
        side: Side = "request" if self._body > 0 else "response"
        if self._framing is not Framing.WEBSOCKET:
            return self._exchange.add_stored(0, side, data)
        for chunk, end in zip(chunks, accumulate(chunk.size for chunk in chunks), strict=True):
            self._exchange.add_stored(chunk.at, side, data[end - chunk.size : end])
        return None

    def _mark(self, chunk: Chunk) -> None:
        self._filter.mark(chunk)
        self._news = True

    def _store_stretch(self, data: bytes, chunks: list[Chunk]) -> Stored:
        self._running.update(data)
        too_deep = self._body > 0 and not self._written and nests_deeper(data, self._limits.json_depth)
        return Stored(self._pack(data, chunks), self._running.hexdigest(), too_deep)

    def _pack(self, data: bytes, chunks: list[Chunk]) -> list[Piece]:
        if self._stream is None or len(data) >= _SEGMENT // 2:
            if self._stream:
                self._stream.skip(len(data))
            return self._packer.pack(data).pieces
        if self._framing is Framing.WEBSOCKET:
            bounds = accumulate((chunk.size for chunk in chunks), initial=0)
            return self._stream.pack(data[start:end] for start, end in pairwise(bounds))
        return self._stream.pack(frames(data, self._framing))

    def _chunk(self, chunk: Chunk) -> list[int | str]:
        gap, self._last_at = chunk.at - self._last_at, chunk.at
        return [chunk.size, gap, chunk.frame] if chunk.frame else [chunk.size, gap]
