"""The texts that an exported page carries, with every long stretch of them held once.

An agent resends its conversation in every call, and the page shows each call both as messages and as raw HTTP. Written
out, that would grow with the square of the run. `static/base/embedded.js` reads what is written here.
"""

import base64
import json
import zlib
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from itertools import accumulate, compress, count, islice
from operator import attrgetter, is_not
from typing import NamedTuple

from wiretape_protocols.overlap import find_matches
from wiretape_protocols.patterns import regex
from wiretape_protocols.recent import RecentBodies

_POOL = 0
_BLOCK = 1 << 20
"""The pool is compressed in blocks of this size, and the page unpacks only those that it needs."""
_WORTH_COMPRESSING = 64 * 1024
_WORTH_SHARING = 48
_WORTH_COMPARING = 2048
_LONG = 256
# The inside of a long JSON string. The head of a data URL is left out, since some dialects send the image without it.
_LONG_STRING = regex(
    rb'"(?<!\\")(?:data:[^,"\\]{1,100},)?+((?:[^"\\]|\\.){%d}(?:[^"\\]++|\\.)*+)' % _LONG,
)


class Stretch(NamedTuple):
    """Some bytes of the pool, or of a joined text."""

    source: int
    """0 for the pool, and otherwise the number of the joined text."""
    start: int
    size: int

    def part(self, start: int, size: int) -> "Stretch":
        return Stretch(self.source, self.start + start, size)


class PackedList(NamedTuple):
    """Items with a separator between them, as one text."""

    text: Stretch
    items: list[Stretch]
    separator: Stretch


class TextPack:
    """Takes texts, and gives for each a `Stretch` by which the page finds it again.

    New bytes go at the end of one pool. A text that repeats anything is joined from stretches of the pool and of
    earlier joined texts. Long JSON strings are shared by their content, so a message or an image is held once although
    it stands in the provider's JSON and in wiretape's. Only the compressed pool and a few recent texts stay in memory.
    """

    def __init__(self) -> None:
        self._blocks: list[str] = []
        self._pending = bytearray()
        self._joined: list[list[int]] = []
        self._known: dict[bytes, Stretch] = {}
        self._recent: RecentBodies[Stretch] = RecentBodies()

    def add(self, data: bytes) -> Stretch:
        """Equal texts give the very same object."""
        return self._once(data, lambda data: self.join(map(self._piece, _cut_at_long_strings(data))))

    def add_resent(self, data: bytes) -> Stretch:
        """As `add`, and quicker for a text that may be mostly a copy of a recent one."""
        if len(data) < _WORTH_COMPARING:
            return self.add(data)
        return self._once(data, lambda data: self._like_recent(data, self.add))

    def add_list(self, items: list[Stretch], separator: bytes, earlier: PackedList | None) -> PackedList:
        """Put a separator between texts from `add`. A run of items that the earlier list has too takes one stretch."""
        between = self.add(separator)
        pieces = _runs(items, earlier) if earlier and earlier.separator is between else items
        return PackedList(self.join([each for piece in pieces for each in (between, piece)][1:]), items, between)

    def join(self, stretches: Iterable[Stretch]) -> Stretch:
        merged: list[Stretch] = []
        for stretch in stretches:
            last = merged[-1] if merged else None
            if last and (last.source, last.start + last.size) == (stretch.source, stretch.start):
                merged[-1] = last.part(0, last.size + stretch.size)
            elif stretch.size:
                merged.append(stretch)
        if len(merged) < 2:
            return merged[0] if merged else Stretch(_POOL, 0, 0)
        self._joined.append([number for stretch in merged for number in stretch])
        return Stretch(len(self._joined), 0, sum(stretch.size for stretch in merged))

    def finish(self, index: object) -> dict[str, object]:
        """The whole pack, as JSON for the page. `index` is what the page reads first: it leads to the texts."""
        contents = self._append(json.dumps({"index": index, "joined": self._joined}, separators=(",", ":")).encode())
        packed: dict[str, object] = {"contents": list(contents), "blockSize": _BLOCK, "blocks": self._blocks}
        if not self._blocks and len(self._pending) < _WORTH_COMPRESSING and _is_utf8(self._pending):
            return packed | {"plain": self._pending.decode()}
        self._compress(self._pending)
        return packed

    def _once(self, data: bytes, pack: Callable[[bytes], Stretch]) -> Stretch:
        key = sha256(data).digest()
        if key not in self._known:
            self._known[key] = pack(data)
        return self._known[key]

    def _piece(self, data: bytes) -> Stretch:
        if len(data) < _WORTH_SHARING:
            return self._append(data)
        # A system prompt may differ from the last in one word. An image, which has no spaces, is alike or is not.
        if len(data) >= _WORTH_COMPARING and b" " in data:
            return self._once(data, lambda data: self._like_recent(data, self._append))
        return self._once(data, self._append)

    def _like_recent(self, data: bytes, add_rest: Callable[[bytes], Stretch]) -> Stretch:
        """Take what a text shares with the most similar recent one from there."""
        pieces, done = [], 0
        if nearest := self._recent.nearest(data):
            for match in find_matches(data, {0: nearest.data}):
                if match.size >= _LONG:
                    pieces += [add_rest(data[done : match.start]), nearest.notes.part(match.offset, match.size)]
                    done = match.start + match.size
        text = self.join([*pieces, add_rest(data[done:])])
        self._recent.add(data, text, nearest)
        return text

    def _append(self, data: bytes) -> Stretch:
        start = len(self._blocks) * _BLOCK + len(self._pending)
        self._pending += data
        while len(self._pending) > _BLOCK:
            self._compress(self._pending[:_BLOCK])
            del self._pending[:_BLOCK]
        return Stretch(_POOL, start, len(data))

    def _compress(self, block: bytearray) -> None:
        self._blocks.append(base64.b64encode(zlib.compress(block)).decode())


def _cut_at_long_strings(data: bytes) -> Iterator[bytes]:
    done = 0
    for match in _LONG_STRING.finditer(data):
        yield data[done : match.start(1)]
        yield match[1]
        done = match.end()
    yield data[done:]


def _runs(items: list[Stretch], earlier: PackedList) -> Iterator[Stretch]:
    """The items, with each run of them that stands in the earlier list as one stretch of that."""
    old, gap = earlier.items, earlier.separator.size
    sizes_before = list(accumulate(map(attrgetter("size"), old), initial=0))
    positions = dict(zip(old, count(), strict=False))
    index = expected = 0
    while index < len(items):
        first = expected if old[expected : expected + 1] == [items[index]] else positions.get(items[index])
        if first is None:  # It most likely stands in for the expected one.
            yield items[index]
            index, expected = index + 1, expected + 1
            continue
        differences = map(is_not, islice(items, index + 1, None), islice(old, first + 1, None))
        length = next(compress(count(1), differences), min(len(items) - index, len(old) - first))
        size = sizes_before[first + length] - sizes_before[first] + gap * (length - 1)
        yield earlier.text.part(sizes_before[first] + gap * first, size)
        index, expected = index + length, first + length


def _is_utf8(data: bytearray) -> bool:
    return data.decode(errors="replace").encode() == data
