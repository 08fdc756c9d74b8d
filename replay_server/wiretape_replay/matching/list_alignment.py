"""Which items of two JSON lists are versions of each other, so that a new item does not shift those after it.

This only explains a difference. It never decides whether two requests match.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import chain, groupby, product
from typing import Any

from wiretape_protocols.patterns import regex
from wiretape_protocols.sequences import IndexPair, gaps, shared
from wiretape_protocols.wire.exact_json import dumps

type Partners = tuple[int | None, int | None]
"""An item's index in each list. None in the list that lacks it."""

_WORD = regex(rb"\w+")
_SAMPLE = 4096
_MOST_WEIGHED = 400
_SAME_SORT = 0.1
_ALIKE = 0.6


def partners_in(
    old: Sequence[Any], new: Sequence[Any], call_ids: Sequence[Callable[[int], str]] = ()
) -> Iterator[Partners]:
    """Every item of two lists. `call_ids` gives for each the id of the call that an item answers, if it is a result."""
    ids = [list(map(id_at, range(len(side)))) for id_at, side in zip(call_ids, (old, new), strict=False)]
    ours, theirs = _by_call_id(*ids) if ids else (range(len(old)), range(len(new)))
    equal = shared([dumps(old[i]) for i in ours], [dumps(new[j]) for j in theirs])
    for left, right, same in gaps(equal, len(old), len(new)):
        a, b = ours[left.start : left.stop], theirs[right.start : right.stop]
        for removed, added, link in gaps(versions([old[i] for i in a], [new[j] for j in b]), len(a), len(b)):
            yield from ((a[n], None) for n in removed)
            yield from ((None, b[n]) for n in added)
            if link:
                yield a[link[0]], b[link[1]]
        if same:
            yield ours[same[0]], theirs[same[1]]


def versions(old: Sequence[Any], new: Sequence[Any]) -> list[IndexPair]:
    """Pair the items of two stretches that lie between the same equal items."""
    if not (old and new):
        return []
    ours, theirs = list(map(_sort_of, old)), list(map(_sort_of, new))
    if ours == theirs or len(old) == len(new) == 1:
        return [(n, n) for n in range(len(old))]
    found = _most_alike(old, new, ours, theirs) if len(old) * len(new) <= _MOST_WEIGHED else shared(ours, theirs)
    links: list[IndexPair] = []
    for left, right, link in gaps(found, len(old), len(new)):
        if len(old) == len(new) and len(left) == len(right):
            links += zip(left, right, strict=True)
        if link:
            links.append(link)
    return links


def _most_alike(
    old: Sequence[Any], new: Sequence[Any], ours: list[Hashable], theirs: list[Hashable]
) -> list[IndexPair]:
    """The links that do not cross and have the most words in common. `ours` and `theirs` are the items' sorts."""
    a, b = ([frozenset(_WORD.findall(dumps(item)[:_SAMPLE])) for item in side] for side in (old, new))
    nothing: tuple[float, list[IndexPair]] = (0, [])
    best: dict[IndexPair, tuple[float, list[IndexPair]]] = {}
    for i, j in product(range(len(old)), range(len(new))):
        choices = [best.get((i - 1, j), nothing), best.get((i, j - 1), nothing)]
        likeness, is_same_sort = len(a[i] & b[j]) / (len(a[i] | b[j]) or 1), ours[i] == theirs[j]
        if is_same_sort or likeness > _ALIKE:
            score, links = best.get((i - 1, j - 1), nothing)
            choices.append((score + likeness + (_SAME_SORT if is_same_sort else 0), [*links, (i, j)]))
        best[i, j] = max(choices, key=lambda choice: choice[0])
    return best[len(old) - 1, len(new) - 1][1]


def _sort_of(item: Any) -> Hashable:
    """Items of one sort may be versions of each other."""
    return dumps([sorted(item), item.get("role"), item.get("type")]) if isinstance(item, dict) else type(item).__name__


def _by_call_id(ours: list[str], theirs: list[str]) -> tuple[Sequence[int], Sequence[int]]:
    """The indexes of each list, with neighbouring results in one order. Tools may finish in any."""
    common = set(ours) & set(theirs)

    def in_order(ids: list[str]) -> list[int]:
        runs = (run for _, run in groupby(range(len(ids)), key=lambda at: bool(ids[at])))
        return list(chain(*(sorted(run, key=lambda at: ids[at] if ids[at] in common else "") for run in runs)))

    return in_order(ours), in_order(theirs)
