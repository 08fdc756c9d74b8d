"""Where two bodies differ. It aligns lists, so that a new item does not shift those after it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress, count
from operator import attrgetter, ne
from typing import Any, NamedTuple, Protocol

from wiretape_protocols.sequences import gaps, shared
from wiretape_protocols.wire.exact_json import dumps
from wiretape_protocols.wire.json_paths import path_text
from wiretape_replay.matching.content import BodyKind, Content
from wiretape_replay.matching.difference import ABSENT, Difference, content_differences, value_differences
from wiretape_replay.matching.list_alignment import versions


class Keyed(Protocol):
    """An item of a list, with a key that is equal for equal values."""

    @property
    def key(self) -> bytes: ...

    @property
    def value(self) -> Any: ...


class _ListItem(NamedTuple):
    key: bytes
    value: Any


def body_differences(a: Content, b: Content) -> Iterator[Difference]:
    if a.kind is not b.kind or a.kind is BodyKind.BYTES:
        yield from content_differences(a, b)
    elif a.canonical != b.canonical:
        yield from differences(a.value, b.value)


def differences(a: Any, b: Any, path: str = "$") -> Iterator[Difference]:
    if isinstance(a, dict) and isinstance(b, dict):
        for key in a | b:
            ours, theirs = (dumps(side[key]).decode() if key in side else ABSENT for side in (a, b))
            if ABSENT in (ours, theirs):
                yield Difference(path_text([key], path), ours, theirs, in_text=False)
            elif ours != theirs:
                yield from differences(a[key], b[key], path_text([key], path))
    elif isinstance(a, list) and isinstance(b, list):
        old, new = ([_ListItem(dumps(item), item) for item in side] for side in (a, b))
        yield from list_differences(old, new, path, lambda x, y, place: differences(x.value, y.value, place))
    else:
        yield from value_differences(a, b, path)


def list_differences[T: Keyed](
    a: Sequence[T], b: Sequence[T], path: str, between: Callable[[T, T, str], Iterable[Difference]]
) -> Iterator[Difference]:
    """Align two lists by their keys. `between` compares two items that are versions of each other."""
    ours, theirs = (list(map(attrgetter("key"), side)) for side in (a, b))
    start = _equal_run(ours, theirs)
    end = _equal_run(ours[start:][::-1], theirs[start:][::-1])
    ours, theirs = ours[start : len(a) - end], theirs[start : len(b) - end]
    for left, right, _ in gaps(shared(ours, theirs), len(ours), len(theirs)):
        if not (left or right):
            continue
        i, j = start + left.start, start + right.start
        old, new = a[i : i + len(left)], b[j : j + len(right)]
        # One item beside one needs no value, which may have to be worked out.
        is_single = len(old) == len(new) == 1
        links = [(0, 0)] if is_single else versions([item.value for item in old], [item.value for item in new])
        for removed, added, link in gaps(links, len(old), len(new)):
            if removed:
                yield Difference(f"{path}[{i + removed[0]}]", _listed(old[n] for n in removed), ABSENT, in_text=False)
            if added:
                yield Difference(f"{path}[{j + added[0]}]", ABSENT, _listed(new[n] for n in added), in_text=False)
            if link:
                yield from between(old[link[0]], new[link[1]], f"{path}[{i + link[0]}]")


def _equal_run(a: Sequence[bytes], b: Sequence[bytes]) -> int:
    """How many keys, from the first, are equal."""
    return next(compress(count(), map(ne, a, b)), min(len(a), len(b)))


def _listed(items: Iterable[Keyed]) -> str:
    return b", ".join(dumps(item.value) for item in items).decode()
