"""Typed netstrings, `SIZE:DATA` and a type's mark, which mitmproxy saves flows in."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from wiretape_sharing.formats.errors import Unreadable

_MAX_DEPTH = 50
_SIZE = re.compile(rb"([0-9]{1,12}):")
_SCALARS: dict[bytes, Callable[[bytes], Any]] = {
    b",": bytes,
    b";": lambda data: data.decode(errors="replace"),
    b"#": int,
    b"^": float,
    b"!": lambda data: data == b"true",
    b"~": lambda _: None,
}


def load(data: bytes) -> list[Any]:
    # The flows' sizes alone show a file that is cut short, and take next to no time to follow.
    for at, _, end in _spans(data, 0, len(data)):
        if data[end] != ord("}"):
            raise _damaged(at)
    return list(_values(data, 0, len(data), 0))


def _spans(data: bytes, at: int, limit: int) -> Iterator[tuple[int, int, int]]:
    """Where each value begins, where its data does, and where its mark is."""
    while at < limit:
        size = _SIZE.match(data, at, limit)
        if not size or (end := size.end() + int(size[1])) >= limit:
            raise Unreadable(f"the flow file is cut short or damaged at byte {at}")
        yield at, size.end(), end
        at = end + 1


def _values(data: bytes, first: int, limit: int, depth: int) -> Iterator[Any]:
    for at, start, end in _spans(data, first, limit):
        try:
            yield _value(data, start, end, depth)
        except (KeyError, ValueError):
            raise _damaged(at) from None


def _damaged(at: int) -> Unreadable:
    return Unreadable(f"the flow file is damaged at byte {at}")


def _value(data: bytes, start: int, end: int, depth: int) -> Any:
    mark = data[end : end + 1]
    if mark not in b"]}" or depth >= _MAX_DEPTH:
        return _SCALARS[mark](data[start:end])
    items = list(_values(data, start, end, depth + 1))
    if mark == b"]":
        return items
    keys = [key.decode() if isinstance(key, bytes) else str(key) for key in items[::2]]
    return dict(zip(keys, items[1::2], strict=True))
