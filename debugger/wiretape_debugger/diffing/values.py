"""Where two bodies differ. Unlike a miss, it aligns lists, so that a new item does not shift those after it."""

from collections.abc import Hashable, Iterator
from typing import Any

from wiretape_debugger.diffing.sequences import gaps, shared
from wiretape_protocols.wire.exact_json import dumps
from wiretape_protocols.wire.json_paths import path_text
from wiretape_replay.matching.content import Content, Kind
from wiretape_replay.matching.difference import ABSENT, Difference, content_differences, value_differences


def body_differences(a: Content, b: Content) -> Iterator[Difference]:
    if a.kind is not b.kind or a.kind is Kind.BYTES:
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
        yield from _in_lists(a, b, path)
    else:
        yield from value_differences(a, b, path)


def _in_lists(a: list[Any], b: list[Any], path: str) -> Iterator[Difference]:
    ours, theirs = [dumps(item) for item in a], [dumps(item) for item in b]
    for left, right, _ in gaps(shared(ours, theirs), len(a), len(b)):
        if not (left or right):
            continue
        if len(left) == len(right):
            links = [(n, n) for n in range(len(left))]
        else:
            links = shared([_sort_of(a[i]) for i in left], [_sort_of(b[j]) for j in right])
        for removed, added, link in gaps(links, len(left), len(right)):
            if removed:
                items = b", ".join(ours[left[n]] for n in removed).decode()
                yield Difference(f"{path}[{left[removed[0]]}]", items, ABSENT, in_text=False)
            if added:
                items = b", ".join(theirs[right[n]] for n in added).decode()
                yield Difference(f"{path}[{right[added[0]]}]", ABSENT, items, in_text=False)
            if link:
                yield from differences(a[left[link[0]]], b[right[link[1]]], f"{path}[{left[link[0]]}]")


def _sort_of(item: Any) -> Hashable:
    """Items of one sort may be versions of each other."""
    return dumps([sorted(item), item.get("role"), item.get("type")]) if isinstance(item, dict) else type(item).__name__
