"""Giving the items of two runs their counterparts: the equal ones first, then the most alike."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Hashable, Sequence

from wiretape_protocols.sequences import IndexPair, in_turn, rising, shared

type AlignedRow = tuple[int | None, int | None]
type Period = tuple[int, int]

_NEAR = 8
"""How many pairs a changed item may stand from its counterpart, and how many candidates it has on either hand."""


class Alignment[T]:
    """Pairs the items of two lists.

    Call `pair_equal` with ever looser keys, and then `pair_alike`. Each call pairs only items that are still free.
    `rows` gives the result.
    """

    def __init__(self, a: Sequence[T], b: Sequence[T]) -> None:
        self.links: dict[int, int] = {}
        self._a, self._b = a, b

    def pair_equal(self, key: Callable[[T], Hashable], *, anywhere: bool = True) -> None:
        """Keeps the order as far as it can. An item whose key is None is passed over."""
        for find in (shared, in_turn) if anywhere else (shared,):
            free_a, free_b = self._free()
            if not (free_a and free_b):
                return
            ours = [(i, found) for i in free_a if (found := key(self._a[i])) is not None]
            theirs = [(j, found) for j in free_b if (found := key(self._b[j])) is not None]
            links = find([found for _, found in ours], [found for _, found in theirs])
            self.links |= {ours[x][0]: theirs[y][0] for x, y in links}

    def pair_alike(self, likeness: Callable[[T, T], float]) -> None:
        """A likeness of 0 rules a pair out."""
        free_a, free_b = self._free()
        spine = [(-1, -1), *self._spine()]
        spine_a, spine_b = [i for i, _ in spine], [j for _, j in spine]
        candidates = []
        for i in free_a:
            gap = bisect_left(spine_a, i)
            expected = spine_b[gap - 1] + i - spine_a[gap - 1]
            middle = bisect_left(free_b, expected)
            for j in free_b[max(0, middle - _NEAR) : middle + _NEAR]:
                apart = abs(bisect_left(spine_b, j) - gap)
                if apart <= _NEAR and (score := likeness(self._a[i], self._b[j])):
                    candidates.append((-score / (1 + apart / _NEAR), abs(j - expected), i, j))
        taken = set()
        for _, _, i, j in sorted(candidates):
            if i not in self.links and j not in taken:
                self.links[i] = j
                taken.add(j)

    def rows(self) -> list[AlignedRow]:
        """In A's order. What only B has stands before the pair that follows it there."""
        spine, added = dict(self._spine()), self._free()[1][::-1]
        rows: list[AlignedRow] = []
        for i in range(len(self._a)):
            while added and added[-1] < spine.get(i, -1):
                rows.append((None, added.pop()))
            rows.append((i, self.links.get(i)))
        return rows + [(None, j) for j in reversed(added)]

    @property
    def crosses(self) -> bool:
        return len(self._spine()) < len(self.links)

    def _spine(self) -> list[IndexPair]:
        return rising(sorted(self.links.items()))

    def _free(self) -> tuple[list[int], list[int]]:
        taken = set(self.links.values())
        return [i for i in range(len(self._a)) if i not in self.links], [
            j for j in range(len(self._b)) if j not in taken
        ]


def moved(links: Collection[IndexPair], periods: Callable[[], tuple[Sequence[Period], Sequence[Period]]]) -> set[int]:
    """Of two items, one moved if it ended before the other began in A, and began after the other ended in B."""
    spine = set(rising(sorted(links)))
    if len(spine) == len(links):
        return set()
    a, b = periods()
    unended = sorted(links, key=lambda link: -a[link[0]][1])
    latest: IndexPair | None = None
    found = set()
    for i, j in sorted(links, key=lambda link: a[link[0]][0]):
        while unended and a[unended[-1][0]][1] < a[i][0]:
            link = unended.pop()
            latest = link if latest is None or b[link[1]][0] > b[latest[1]][0] else latest
        if latest and b[latest[1]][0] > b[j][1]:
            found.add(latest[0] if (i, j) in spine else i)
    return found
