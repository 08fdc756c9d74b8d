"""Writing a body as pieces, so that only what is new in it takes room."""

import binascii
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from wiretape_protocols.limits import IN_MEMORY
from wiretape_protocols.overlap import Match, find_matches, longest_beginning
from wiretape_store.bodies import cutting
from wiretape_store.bodies.objects import Objects
from wiretape_store.bodies.pieces import REPEAT_WINDOW, Layout, ObjectPiece, Piece, Range, Repeat

_MAX_SOURCES = 64
_MIN_SOURCE = 64
_MIN_REPEAT = 14
_MAX_BASE64 = 2048
_MAX_LITERAL = 64 * 1024
_MAX_EVENT = 2048
_CONTINUATION = bytes(range(0x80, 0xC0))


@dataclass(frozen=True, slots=True)
class _Source:
    content: bytes
    layout: Layout


class Packer:
    """Packs the bodies of one run against the latest ones, which it keeps in memory."""

    def __init__(self, objects: Objects) -> None:
        self.unwritten: set[str] = set()
        """The objects that it has stored, until the writer clears this because a line names them."""
        self._objects = objects
        self._sources: dict[int, _Source] = {}

    def pack_whole(self, body: int, data: bytes) -> list[Piece]:
        """A body that is all there. Later bodies may point into it."""
        base, shared = longest_beginning(data, [(known, source.content) for known, source in self._sources.items()])
        superseded = base is not None and shared > 0.9 * len(self._sources[base].content)
        pieces = self.pack_part(data, base)
        if len(data) >= _MIN_SOURCE:
            if base is not None and superseded:
                del self._sources[base]
            self._remember(body, data, pieces)
        return pieces

    def pack_part(self, data: bytes, base: int | None = None) -> list[Piece]:
        likely = [*([] if base is None else [base]), *islice(reversed(self._sources), 2)]
        # A short answer has little to gain from a long request, and much to search.
        sources = {body: self._sources[body].content for body in likely}
        worth_it = {body: content for body, content in sources.items() if body == base or len(content) < 64 * len(data)}
        matches = find_matches(data, worth_it)
        if len(data) - sum(match.size for match in matches) > _MAX_LITERAL:
            # So much that is new compresses better in one stretch than between short ranges.
            matches = [match for match in matches if match.size >= 1024]
        pieces: list[Piece] = []
        done = 0
        for start, end in list(self._shareable(data, matches)):
            if start >= done:
                pieces += self._between(data, done, start, matches)
                pieces += self._as_objects(data[start:end])
                done = end
        return pieces + list(self._between(data, done, len(data), matches))

    def literal(self, data: bytes) -> Iterable[Piece]:
        if len(data) >= cutting.MIN_OBJECT or (len(data) > _MAX_BASE64 and not _text_within(data)):
            return self._as_objects(data)
        return [data] if data else []

    @staticmethod
    def _shareable(data: bytes, matches: list[Match]) -> Iterator[tuple[int, int]]:
        done = 0
        for match in [*(match for match in matches if match.size >= 256), Match(len(data), 0, 0, 0)]:
            if match.start - done >= cutting.MIN_OBJECT // 2:
                yield from cutting.shareable(data, done, match.start)
            done = match.start + match.size

    def _between(self, data: bytes, done: int, end: int, matches: list[Match]) -> Iterator[Piece]:
        for match in matches:
            first, last = max(match.start, done), min(match.start + match.size, end)
            while first < last and data[first] in _CONTINUATION:
                first += 1
            while first < last < len(data) and data[last] in _CONTINUATION:
                last -= 1
            if last - first >= _MIN_REPEAT:
                yield from self.literal(data[done:first])
                yield self._range(match.source, match.offset + first - match.start, last - first)
                done = last
        yield from self.literal(data[done:end])

    def _range(self, body: int, offset: int, size: int) -> Range:
        """Points past a source that itself only points on, so that reading never walks a long chain."""
        piece, skipped, taken = next(self._sources[body].layout.overlap(offset, size))
        if isinstance(piece, Range) and taken == size:
            return Range(piece.body, piece.offset + skipped, size)
        return Range(body, offset, size)

    def _as_objects(self, data: bytes) -> list[Piece]:
        pieces: list[Piece] = []
        for part in cutting.cut(data):
            self.unwritten.add(digest := self._objects.put(part))
            pieces.append(ObjectPiece(digest, len(part)))
        return pieces

    def _remember(self, body: int, data: bytes, pieces: list[Piece]) -> None:
        layout = Layout()
        for piece in pieces:
            layout.add(piece)
        self._sources[body] = _Source(data, layout)
        total = sum(len(source.content) for source in self._sources.values())
        while len(self._sources) > _MAX_SOURCES or total > 2 * IN_MEMORY:
            total -= len(self._sources.pop(next(iter(self._sources))).content)


class StreamPacker:
    """Packs one stream. Its events differ in a few values, so each repeats the last one of its shape."""

    def __init__(self, packer: Packer) -> None:
        self._packer = packer
        self._offset = 0
        self._shapes: dict[tuple[int, bytes], tuple[int, list[bytes]]] = {}

    def pack(self, events: Iterable[bytes]) -> list[Piece]:
        pieces: list[Piece] = []
        plain = bytearray()
        for event in events:
            for piece in self._packer.pack_part(event) if len(event) > _MAX_EVENT else self._against_last(event):
                if isinstance(piece, bytes):
                    plain += piece
                    continue
                pieces += self._packer.literal(bytes(plain))
                plain.clear()
                last = pieces[-1] if pieces else None
                if isinstance(piece, Repeat) and isinstance(last, Repeat) and _continues(last, piece):
                    pieces[-1] = Repeat(last.distance, last.size + piece.size)
                else:
                    pieces.append(piece)
            self._offset += len(event)
        return pieces + list(self._packer.literal(bytes(plain)))

    def skip(self, size: int) -> None:
        """So many bytes of the stream were packed in another way."""
        self._offset += size

    def _against_last(self, event: bytes) -> Iterator[Piece]:
        words = event.split(b'"')
        shape = (len(words), words[0][:40])
        source, earlier = self._shapes.get(shape, (0, []))
        if len(self._shapes) > 256:
            self._shapes.clear()
        self._shapes[shape] = (self._offset, words)
        if not earlier or self._offset - source > REPEAT_WINDOW - _MAX_EVENT:
            yield event
            return
        done = start = position = 0
        for word, old in zip([*words, b"1"], [*earlier, b"2"], strict=True):
            if word != old:
                size = min(position, len(event)) - start
                if size >= _MIN_REPEAT:
                    yield event[done:start]
                    yield Repeat(self._offset + position - source, size)
                    done = start + size
                start = position + len(word)
            position += len(word) + 1
            source += len(old) + 1
        yield event[done:]


def _continues(last: Repeat, following: Repeat) -> bool:
    return last.distance == following.distance and last.size + following.size <= last.distance


def to_json(pieces: Iterable[Piece]) -> list[Any]:
    items: list[Any] = []
    for piece in pieces:
        if isinstance(piece, ObjectPiece):
            items.append({"object": piece.digest, "size": piece.size})
        elif not isinstance(piece, bytes):
            items.append(list(piece))
        elif within := _text_within(piece):
            before, text, after = within
            items += [item for item in (_base64(before), text, _base64(after)) if item]
        else:
            items.append(_base64(piece))
    return items


def _base64(data: bytes) -> dict[str, str]:
    return {"base64": binascii.b2a_base64(data, newline=False).decode()} if data else {}


def _text_within(data: bytes) -> tuple[bytes, str, bytes] | None:
    """UTF-8 text, apart from a character that was cut at either end."""
    start = min(3, len(data) - len(data.lstrip(_CONTINUATION)))
    try:
        return data[:start], data[start:].decode(), b""
    except UnicodeDecodeError as error:
        end = start + error.start
        return (data[:start], data[start:end].decode(), data[end:]) if len(data) - end <= 3 else None
