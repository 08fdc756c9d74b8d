"""Writing a body as pieces, so that only what is new in it takes room."""

import binascii
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from wiretape_protocols.overlap import CommonStretch, find_matches
from wiretape_store.bodies import cutting
from wiretape_store.bodies.objects import Objects
from wiretape_store.bodies.pieces import REPEAT_WINDOW, Layout, ObjectPiece, Piece, Range, Repeat

_MIN_REPEAT = 14
_MAX_BASE64 = 2048
_MAX_LITERAL = 64 * 1024
_MAX_EVENT = 2048
_CONTINUATION = bytes(range(0x80, 0xC0))


class StoredBody(NamedTuple):
    """A body that has been written whole, so that later ones can point into it."""

    body: int
    content: bytes
    layout: Layout


class PackedBody(NamedTuple):
    """A body as pieces."""

    pieces: list[Piece]
    copied: list[CommonStretch]
    """What was found in the base."""


class Packer:
    """Turns the bodies of one run into pieces, so that only what is new in each takes room.

    It looks for a body's bytes in its `base`, the earlier body that it continues, and in the two latest bodies, since a
    request quotes the answer before it. What it finds becomes ranges. Of the rest, long strings and tool lists become
    objects, which other runs can share, and what is left stands in the line. It keeps no body itself.
    """

    def __init__(self, objects: Objects, latest: Callable[[], Iterable[StoredBody]]) -> None:
        """`latest` gives the bodies that may be pointed into, the newest first."""
        self.unwritten: set[str] = set()
        """The objects that it has stored, until the writer clears this because a line names them."""
        self._objects = objects
        self._latest = latest

    def pack(self, data: bytes, base: StoredBody | None = None) -> PackedBody:
        """For a whole body, or a stretch of one."""
        sources = {base.body: base} if base else {}
        for other in islice(self._latest(), 2):
            if len(other.content) < 64 * len(data):  # A short answer has little to gain from a long request.
                sources[other.body] = other
        matches = find_matches(data, {body: source.content for body, source in sources.items()})
        copied = [match for match in matches if base and match.source == base.body]
        if len(data) - sum(match.size for match in matches) > _MAX_LITERAL:
            # So much that is new compresses better in one stretch than between short ranges.
            matches = [match for match in matches if match.size >= 1024]
        pieces: list[Piece] = []
        done = 0
        for start, end in list(self._shareable(data, matches)):
            if start >= done:
                pieces += self._between(data, done, start, matches, sources)
                pieces += self._as_objects(data[start:end])
                done = end
        return PackedBody([*pieces, *self._between(data, done, len(data), matches, sources)], copied)

    def literal(self, data: bytes) -> Iterable[Piece]:
        if len(data) >= cutting.MIN_OBJECT or (len(data) > _MAX_BASE64 and not _text_within(data)):
            return self._as_objects(data)
        return [data] if data else []

    @staticmethod
    def _shareable(data: bytes, matches: list[CommonStretch]) -> Iterator[tuple[int, int]]:
        done = 0
        for match in [*(match for match in matches if match.size >= 256), CommonStretch(len(data), 0, 0, 0)]:
            if match.start - done >= cutting.MIN_OBJECT // 2:
                yield from cutting.shareable(data, done, match.start)
            done = match.start + match.size

    def _between(
        self, data: bytes, done: int, end: int, matches: list[CommonStretch], sources: Mapping[int, StoredBody]
    ) -> Iterator[Piece]:
        for match in matches:
            first, last = max(match.start, done), min(match.start + match.size, end)
            while first < last and data[first] in _CONTINUATION:
                first += 1
            while first < last < len(data) and data[last] in _CONTINUATION:
                last -= 1
            if last - first >= _MIN_REPEAT:
                yield from self.literal(data[done:first])
                yield self._range(sources[match.source], match.offset + first - match.start, last - first)
                done = last
        yield from self.literal(data[done:end])

    @staticmethod
    def _range(source: StoredBody, offset: int, size: int) -> Range:
        """Points past a source that itself only points on, so that reading never walks a long chain."""
        piece, skipped, taken = next(source.layout.overlap(offset, size))
        if isinstance(piece, Range) and taken == size:
            return Range(piece.body, piece.offset + skipped, size)
        return Range(source.body, offset, size)

    def _as_objects(self, data: bytes) -> list[Piece]:
        pieces: list[Piece] = []
        for part in cutting.cut(data):
            self.unwritten.add(digest := self._objects.put(part))
            pieces.append(ObjectPiece(digest, len(part)))
        return pieces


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
            for piece in self._packer.pack(event).pieces if len(event) > _MAX_EVENT else self._against_last(event):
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
