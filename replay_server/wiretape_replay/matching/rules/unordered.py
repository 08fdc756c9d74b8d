"""Lists whose order does not count: sorting them, and pairing the masked values of items that masks make alike."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

from wiretape_protocols.patterns import regex
from wiretape_replay.matching.rules.rule import Taken

type Ties = list[tuple[int, int]]
"""The runs of a sorted list's items that have one key: where each begins, and how many it has."""

_MOST_TRIED = 256
_WITH_A_DIGIT = regex(rb"\b[A-Za-z_]*+\d\w*+")


def sort_list(items: list[Any], as_json: Callable[[Any], bytes]) -> tuple[list[int], Ties]:
    """Sort in place. Returns the index that each item had, and the ties, which stay in the order they came in."""
    # Words decide before numbers and ids do, so that noise which is tolerated later does not change the order.
    keys = [(_WITH_A_DIGIT.sub(b"", text), text) for text in map(as_json, items)]
    order = sorted(range(len(items)), key=keys.__getitem__)
    items[:] = [items[index] for index in order]
    ties, start = [], 0
    for _, run in groupby(order, keys.__getitem__):
        if (count := len(list(run))) > 1:
            ties.append((start, count))
        start += count
    return order, ties


def mark_ties(taken: list[Taken], starts: Sequence[int], ties: Ties) -> None:
    """`starts` holds the index in `taken` at which each item's masked values begin, and then where the last's end."""
    for first, count in ties:
        start, width = starts[first], starts[first + 1] - starts[first]
        if width and starts[first + count] - start == count * width:
            taken[start] = taken[start]._replace(ties=((count, width), *taken[start].ties))


def lined_up(
    recorded: Sequence[Taken], received: Sequence[Taken], today: Callable[[str], str | None]
) -> Sequence[Taken]:
    """Today's masked values, with each of a tie's items moved opposite the recorded item that it stands for.

    That is the one whose values it has, or has been paired with: earlier, as `today` tells, or elsewhere in this
    request. Items of which nothing is known keep their order.
    """
    ties = [(start, *tie) for start, item in enumerate(recorded) if item.ties for tie in item.ties]
    if not ties or len(recorded) != len(received):
        return received
    old, new = [item.value for item in recorded], [item.value for item in received]
    # A value has its partner once every tie that it stands in is settled. An outer one comes before those in it.
    open_ties = Counter(index for start, count, width in ties for index in range(start, start + count * width))
    paired = {old[index]: new[index] for index in range(len(old)) if not open_ties[index]}
    for start, count, width in ties:
        blocks = [slice(at, at + width) for at in range(start, start + count * width, width)]
        wanted = [[paired.get(value) or today(value) or value for value in old[block]] for block in blocks]
        items = [new[block] for block in blocks]
        for block, index in zip(blocks, _best_order(wanted, items), strict=True):
            new[block] = items[index]
        open_ties.subtract(indices := range(start, start + count * width))
        for index in indices:
            if not open_ties[index]:
                paired.setdefault(old[index], new[index])
    return [item._replace(value=value) for item, value in zip(received, new, strict=True)]


def _best_order(wanted: list[list[str]], items: list[list[str]]) -> list[int]:
    """For each list of wanted values, the item that has most of them. No item is given twice."""
    holders: dict[str, list[int]] = {}
    for index, item in enumerate(items):
        for value in set(item):
            holders.setdefault(value, []).append(index)
    fits = [
        (-len(set(values) & set(items[index])), -sum(map(str.__eq__, values, items[index])), place, index)
        for place, values in enumerate(wanted)
        for index in {index for value in values for index in holders.get(value, [])[:_MOST_TRIED]}
    ]
    chosen: dict[int, int] = {}
    left = dict.fromkeys(range(len(items)))
    for *_, place, index in sorted(fits):
        if place not in chosen and index in left:
            chosen[place] = index
            del left[index]
    rest = iter(left)
    return [chosen[place] if place in chosen else next(rest) for place in range(len(wanted))]
