"""Which recent body a new one continues.

An agent sends its whole conversation in every request, so most of a body has been seen before. Comparing bytes is many
times faster than anything else that is done with them. Whoever works on bodies therefore keeps the latest few here,
with notes on each, and starts on the next where it parts from the nearest.
"""

from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

from wiretape_protocols.limits import IN_MEMORY
from wiretape_protocols.overlap import common_prefix, longest_beginning

_MOST = 64
_ROOM = 2 * IN_MEMORY
_SUPERSEDED = 0.8
_NEAR_THE_START = 64 * 1024
_DIFFERENCES_PASSED = 3
_LONGEST_DIFFERENCE = 64
_PROBE = 32


class Earlier[T](NamedTuple):
    """A recent body, and how many bytes a new one has in common with it."""

    number: int
    data: bytes
    notes: T
    shared: int


class RecentBodies[T]:
    """The latest body of each conversation, within a fixed room. Ask `nearest` about a body, and then `add` it."""

    def __init__(self) -> None:
        self._kept: dict[int, tuple[bytes, T]] = {}
        self._added = self._size = 0

    def __iter__(self) -> Iterator[Earlier[T]]:
        """The latest first, compared with nothing."""
        return (Earlier(number, *kept, 0) for number, kept in reversed(self._kept.items()))

    def nearest(self, data: bytes) -> Earlier[T] | None:
        """The one that begins as `data` does for longest. Of equals, the latest."""
        bodies = zip(reversed(self._kept), map(itemgetter(0), reversed(self._kept.values())), strict=True)
        number, shared = longest_beginning(data, bodies)
        return None if number is None else Earlier(number, *self._kept[number], shared)

    def past_differences(self, data: bytes, nearest: Earlier[T]) -> Earlier[T]:
        """The one that goes on like `data` for longest after the first few places where all of them differ from it.

        An agent may put the time or a fresh id before its conversation. Then `nearest` cannot tell its threads apart.
        """
        best, reached = nearest, nearest.shared
        for _ in range(_DIFFERENCES_PASSED):
            start = reached + _LONGEST_DIFFERENCE
            if len(probe := data[start : start + _PROBE]) < _PROBE or reached > _NEAR_THE_START:
                break
            for earlier in self:
                at = earlier.data.find(probe, max(0, start - _LONGEST_DIFFERENCE), start + _LONGEST_DIFFERENCE + _PROBE)
                if at >= 0 and (end := start + common_prefix(data, earlier.data, start, at)) > reached:
                    best, reached = earlier, end
            if reached < start:
                break
        return best if best is nearest else best._replace(shared=common_prefix(data, best.data))

    def add(self, data: bytes, notes: T, continued: Earlier[T] | None) -> None:
        """A body takes the place of the one that it continues, if it holds nearly all of that."""
        if continued and continued.shared > _SUPERSEDED * len(continued.data) and continued.number in self._kept:
            self._drop(continued.number)
        self._added += 1
        self._kept[self._added] = data, notes
        self._size += len(data)
        while len(self._kept) > _MOST or self._size > _ROOM:
            self._drop(next(iter(self._kept)))

    def _drop(self, number: int) -> None:
        self._size -= len(self._kept.pop(number)[0])
