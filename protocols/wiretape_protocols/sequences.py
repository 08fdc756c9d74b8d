"""What two sequences share, in bounded time. difflib alone is cubic at worst, so it gets only short stretches."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher

type IndexPair = tuple[int, int]

_SHORT = 10_000
_WORK = 2_000_000


def shared(a: Sequence[Hashable], b: Sequence[Hashable]) -> list[IndexPair]:
    """The places of equal items, rising on both sides. Once the work is used up, some go unfound."""
    links: list[IndexPair] = []
    stretches, work = [(0, len(a), 0, len(b))], _WORK
    while stretches:
        i, end_a, j, end_b = stretches.pop()
        while i < end_a and j < end_b and a[i] == b[j]:
            links.append((i, j))
            i, j = i + 1, j + 1
        while i < end_a and j < end_b and a[end_a - 1] == b[end_b - 1]:
            end_a, end_b = end_a - 1, end_b - 1
            links.append((end_a, end_b))
        area = (end_a - i) * (end_b - j)
        if not area or work < 0:
            continue
        ours, theirs = a[i:end_a], b[j:end_b]
        if area <= _SHORT:
            work -= area
            blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
            links += [(i + x + n, j + y + n) for x, y, size in blocks for n in range(size)]
            continue
        work -= len(ours) + len(theirs)
        if anchors := _anchors(ours, theirs):
            links += [(i + x, j + y) for x, y in anchors]
            between = gaps(anchors, len(ours), len(theirs))
            stretches += [(i + x.start, i + x.stop, j + y.start, j + y.stop) for x, y, _ in between if x and y]
    return sorted(links)


def gaps(links: Sequence[IndexPair], size_a: int, size_b: int) -> Iterator[tuple[range, range, IndexPair | None]]:
    """What lies before each link, and after the last."""
    i = j = 0
    for x, y in links:
        yield range(i, x), range(j, y), (x, y)
        i, j = x + 1, y + 1
    yield range(i, size_a), range(j, size_b), None


def rising(links: Sequence[IndexPair]) -> list[IndexPair]:
    """The most links that do not cross. They come sorted."""
    ends: list[int] = []
    lengths = []
    for _, j in links:
        lengths.append(length := bisect_left(ends, j))
        ends[length : length + 1] = [j]
    kept: list[IndexPair] = []
    for link, length in zip(reversed(links), reversed(lengths), strict=True):
        if length == len(ends) - len(kept) - 1:
            kept.append(link)
    return kept[::-1]


def in_turn(a: Sequence[Hashable], b: Sequence[Hashable]) -> list[IndexPair]:
    """Each item's first time with its first on the other side, and so on, wherever they stand."""
    waiting: dict[Hashable, list[int]] = {}
    for j in reversed(range(len(b))):
        waiting.setdefault(b[j], []).append(j)
    return [(i, waiting[item].pop()) for i, item in enumerate(a) if waiting.get(item)]


def _anchors(a: Sequence[Hashable], b: Sequence[Hashable]) -> list[IndexPair]:
    """An item that is as frequent on one side as on the other is unlikely to be paired wrongly."""
    ours, theirs, links = Counter(a), Counter(b), in_turn(a, b)
    return rising([(i, j) for i, j in links if ours[a[i]] == theirs[a[i]]] or links)
