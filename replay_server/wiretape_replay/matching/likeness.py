"""How alike two bodies are. This only chooses the step that a miss is explained by; it never picks an answer."""

import zlib
from itertools import pairwise

from wiretape_protocols.overlap import common_prefix, common_suffix, find_matches

type Sketch = frozenset[int]

_BOUNDS = [0, *(32 << power for power in range(16))]


def sketch_of(data: bytes) -> Sketch:
    """Checksums of blocks counted from either end, so that one edit leaves most of them as they were."""
    view, size = memoryview(data), len(data)
    blocks = [(start, end) for start, end in pairwise(_BOUNDS) if start < size]
    front = [zlib.crc32(view[start:end]) for start, end in blocks]
    return frozenset(front + [zlib.crc32(view[max(0, size - end) : size - start]) for start, end in blocks])


def distance(recorded: bytes, received: bytes) -> int:
    """About how many bytes one has that the other lacks."""
    front = common_prefix(recorded, received)
    shorter = min(len(recorded), len(received))
    back = common_suffix(recorded, received, len(recorded), len(received), shorter - front)
    old, new = recorded[front : len(recorded) - back], received[front : len(received) - back]
    shared = min(len(old), sum(match.size for match in find_matches(new, {0: old})))
    return len(old) + len(new) - 2 * shared
