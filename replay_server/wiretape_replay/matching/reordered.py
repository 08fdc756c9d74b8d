"""Telling that two lists hold the same items in another order, so that a miss says that and not that each differs."""

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Any

from wiretape_protocols.patterns import regex
from wiretape_protocols.providers import TURNS_FIELDS
from wiretape_protocols.providers.call import Place
from wiretape_protocols.wire import exact_json

_SEQUENCES = frozenset({*TURNS_FIELDS, "content", "parts"})
"""What is said in these is said in turn, and the first item that differs is what a reader wants to see."""
_WITH_A_DIGIT = regex(r"\b[A-Za-z_]*+\d\w*+")


def other_order(recorded: Sequence[Any], received: Sequence[Any], place: Place) -> list[int] | None:
    """For each recorded item, the index of today's. None if they are other items, or are in the same order.

    Items are known by their values; or else by their names, or without their numbers, since they may have changed too.
    """
    if len(recorded) != len(received) or len(recorded) < 2 or (place and place[-1] in _SEQUENCES):
        return None
    for identity in (_in_any_order, _roughly):
        ours, theirs = list(map(identity, recorded)), list(map(identity, received))
        if sorted(ours) == sorted(theirs):
            places: defaultdict[str, deque[int]] = defaultdict(deque)
            for index, item in enumerate(theirs):
                places[item].append(index)
            return None if ours == theirs else [places[item].popleft() for item in ours]
    return None


def _in_any_order(value: Any) -> str:
    """One spelling for a value, whatever the order of the lists in it."""
    if isinstance(value, dict):
        return f"{{{','.join(f'{key!r}:{_in_any_order(item)}' for key, item in sorted(value.items()))}}}"
    if isinstance(value, list):
        return f"[{','.join(sorted(map(_in_any_order, value)))}]"
    return exact_json.dumps(value).decode()


def _roughly(item: Any) -> str:
    """A tool's name stands in it, or one level down."""
    for holder in (item, *item.values()) if isinstance(item, dict) else ():
        if isinstance(holder, dict) and isinstance(name := holder.get("name"), str):
            return name
    return _WITH_A_DIGIT.sub("", _in_any_order(item))
