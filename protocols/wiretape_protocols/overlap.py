"""Finding the stretches that two byte strings share, with the work done by memcmp and find."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

_NEAR = 128
"""So few bytes are compared as two numbers, whose exclusive or shows where they part."""
_PROBE = 24
_MIN_MATCH = 40
_NEARBY = 32 * 1024
_MAX_FRUITLESS = 64


class CommonStretch(NamedTuple):
    start: int
    size: int
    source: int
    offset: int


def common_prefix(a: bytes, b: bytes, at_a: int = 0, at_b: int = 0) -> int:
    view, most = memoryview(b), min(len(a) - at_a, len(b) - at_b)
    size, stride = 0, _NEAR
    while size + stride <= most and a.startswith(view[at_b + size : at_b + size + stride], at_a + size):
        size, stride = size + stride, stride * 8
    most = min(most, size + stride)
    while (half := (most - size) // 2) > _NEAR // 2:
        if a.startswith(view[at_b + size : at_b + size + half], at_a + size):
            size += half
        else:
            most = size + half
    apart = int.from_bytes(a[at_a + size : at_a + most]) ^ int.from_bytes(b[at_b + size : at_b + most])
    return max(0, most - (apart.bit_length() + 7) // 8)


def common_text(a: str, b: str, at_a: int = 0, at_b: int = 0) -> int:
    """`common_prefix` for text, in characters."""
    size, stride = 0, _NEAR // 4
    while (piece := b[at_b + size : at_b + size + stride]) and a.startswith(piece, at_a + size):
        size, stride = size + len(piece), stride * 2
    ours, theirs = (
        text.encode("utf-32-le", "surrogatepass") for text in (a[at_a + size : at_a + size + stride], piece)
    )
    return size + common_prefix(ours, theirs) // 4


def common_suffix(a: bytes, b: bytes, end_a: int, end_b: int, most: int) -> int:
    view, most = memoryview(b), min(most, end_a, end_b)
    size, stride = 0, _NEAR
    while size + stride <= most and a.endswith(view[end_b - size - stride : end_b - size], 0, end_a - size):
        size, stride = size + stride, stride * 8
    most = min(most, size + stride)
    while (half := (most - size) // 2) > _NEAR // 2:
        if a.endswith(view[end_b - size - half : end_b - size], 0, end_a - size):
            size += half
        else:
            most = size + half
    ours, theirs = a[end_a - most : end_a - size], b[end_b - most : end_b - size]
    return max(0, most - ((int.from_bytes(ours, "little") ^ int.from_bytes(theirs, "little")).bit_length() + 7) // 8)


def longest_beginning[K](data: bytes, candidates: Iterable[tuple[K, bytes]]) -> tuple[K | None, int]:
    """The first candidate that shares the longest prefix with the data, and the size of that."""
    best, size, longer = None, -1, memoryview(b"")
    for key, content in candidates:
        if size < len(data) and content.startswith(longer):
            best, size = key, common_prefix(data, content)
            longer = memoryview(data)[: size + 1]
    return best, max(size, 0)


def find_matches(data: bytes, sources: Mapping[int, bytes]) -> list[CommonStretch]:
    """Stretches of `data` that stand in a source, in order. The first source is the likeliest.

    New content is probed at growing strides, and a hit is extended both ways, so a long match is
    found whole after few probes. Probes that find nothing are rationed, which keeps this linear.
    """
    matches: list[CommonStretch] = []
    expected = dict.fromkeys(sources, 0)
    done = probe = 0
    credit = _MAX_FRUITLESS
    while probe + _PROBE <= len(data) and credit > 0:
        credit -= 1
        match = _longest(data, probe, done, sources, expected)
        if match:
            matches.append(match)
            done = probe = match.start + match.size
            expected[match.source] = match.offset + match.size
            credit = min(_MAX_FRUITLESS, credit + match.size // 16)
        else:
            probe += _PROBE // 2 + (probe - done) // 2
    for source, content in sources.items():
        size = common_suffix(data, content, len(data), len(content), len(data) - done)
        if size >= _MIN_MATCH:
            return [*matches, CommonStretch(len(data) - size, size, source, len(content) - size)]
    return matches


def _longest(
    data: bytes, probe: int, done: int, sources: Mapping[int, bytes], expected: Mapping[int, int]
) -> CommonStretch | None:
    needle = data[probe : probe + _PROBE]
    best = None
    for source, content in sources.items():
        near = expected[source]
        start, end = max(0, near - 64), near + _NEARBY + 4 * (probe - done)
        found = content.find(needle, start, end)
        if found < 0 and (len(content) <= _NEARBY or probe - done >= len(content) // 64):
            found = content.find(needle, 0, start + _PROBE) if start else -1
            found = content.find(needle, end - _PROBE) if found < 0 and end < len(content) else found
        if found >= 0:
            before = common_suffix(data, content, probe, found, probe - done)
            size = before + common_prefix(data, content, probe, found)
            if size >= _MIN_MATCH and (best is None or size > best.size):
                best = CommonStretch(probe - before, size, source, found - before)
    return best
