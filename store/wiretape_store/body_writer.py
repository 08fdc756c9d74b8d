"""One body on its way to the disk: decoded, hashed and packed."""

import hashlib
from collections.abc import Iterator
from itertools import accumulate, pairwise

from wiretape_store.chain import Line
from wiretape_store.encodings import Decoder, Undecodable, codings
from wiretape_store.framing import Framing, frames
from wiretape_store.headers import Headers, header
from wiretape_store.limits import MIB, human_size
from wiretape_store.packing import Packer, StreamPacker, to_json
from wiretape_store.pieces import Piece
from wiretape_store.step import Chunk, Frame

_WHOLE = 8 * MIB
_SEGMENT = 2 * MIB


class BodyWriter:
    def __init__(self, body: int, headers: Headers, framing: Framing, started: int, packer: Packer, limit: int) -> None:
        self.problem = ""
        self.ended = False
        self._body = body
        self._framing = framing
        self._packer = packer
        self._stream = None if framing is Framing.DOCUMENT else StreamPacker(packer)
        self._limit = limit
        self._decoder = Decoder(codings(headers))
        self._decoded = False
        # A document of known length is soon over, and packs best in one piece.
        self._drawn_out = bool(self._stream) or (body < 0 and not header(headers, "content-length"))
        self._held = bytearray()
        self._chunks: list[Chunk] = []
        self._last_at = started
        self._received = self._written = 0
        self._hash = hashlib.sha256()
        self._done = False

    @property
    def full(self) -> bool:
        return len(self._held) >= (_SEGMENT if self._written else _WHOLE)

    def feed(self, data: bytes, at: int, frame: Frame | None = None) -> Iterator[None]:
        """Pauses whenever enough is held to be worth a line, since a few bytes can decode to many."""
        if self.problem or self.ended:
            return
        size = 0
        try:
            for plain in self._decoder.feed(data):
                self._received += len(plain)
                if self._received > self._limit:
                    self.problem = f"is over the limit of {human_size(self._limit)}"
                    break
                self._held += plain
                size += len(plain)
                if self.full and not frame:
                    self._chunks.append(Chunk(size, at))
                    size = 0
                    yield
        except Undecodable as error:
            self.problem = f"cannot be decoded: {error}"
        if size or frame:
            self._chunks.append(Chunk(size, at, frame))

    def feed_decoded(self) -> None:
        """What is fed from now on has had its Content-Encoding removed already."""
        self._decoder = Decoder([])
        self._decoded = True

    def end(self, at: int, *, whole: bool) -> None:
        if self.ended:
            return
        self.ended = True
        if whole and not self.problem:
            try:
                if rest := self._decoder.finish():
                    self._held += rest
                    self._chunks.append(Chunk(len(rest), at))
            except Undecodable as error:
                self.problem = f"cannot be decoded: {error}"

    def take(self) -> Line:
        """The fields that the next line gives to this body."""
        if self._done or not (self.ended or self.full or self._drawn_out):
            return {}
        data, chunks = bytes(self._held), self._chunks
        self._held, self._chunks = bytearray(), []
        fields: Line = {}
        if data:
            fields["body"] = to_json(self._pack(data, chunks))
            self._hash.update(data)
            self._written += len(data)
        if chunks and (self._body < 0 or self._stream):
            fields["chunks"] = [self._chunk(chunk) for chunk in chunks]
        if (self._decoder.decoded or self._decoded) and (self.ended or data):
            fields["decoded"] = True
        if self.ended:
            self._done = True
            if self._written:
                fields["sha256"] = self._hash.hexdigest()
        return fields

    def _pack(self, data: bytes, chunks: list[Chunk]) -> list[Piece]:
        if self._stream is None or len(data) >= _SEGMENT:
            if self._stream:
                self._stream.skip(len(data))
            elif self.ended and not self._written:
                return self._packer.pack_whole(self._body, data)
            return self._packer.pack_part(data)
        if self._framing is Framing.WEBSOCKET:
            bounds = accumulate((chunk.size for chunk in chunks), initial=0)
            return self._stream.pack(data[start:end] for start, end in pairwise(bounds))
        return self._stream.pack(frames(data, self._framing))

    def _chunk(self, chunk: Chunk) -> list[int | str]:
        gap, self._last_at = chunk.at - self._last_at, chunk.at
        return [chunk.size, gap, chunk.frame] if chunk.frame else [chunk.size, gap]
