"""Header lists as a run holds them: a pair is spelled out once and then referred to."""

from collections.abc import Callable, Sequence
from typing import Any

from wiretape_protocols.wire.headers import Headers

_MAX_REMEMBERED = 4096


class HeaderPacker:
    """Remembers where each pair was spelled out in one run, so that later messages can refer to it."""

    def __init__(self) -> None:
        self._places: dict[tuple[str, str], tuple[int, int]] = {}

    def pack(self, headers: Headers, message: int, spelled: int) -> list[list[Any]]:
        """`spelled` is how many pairs this message has spelled out so far."""
        if len(self._places) > _MAX_REMEMBERED:
            self._places.clear()
        items: list[list[Any]] = []
        following = None
        for pair in headers:
            place = self._places.get(pair)
            if place is None:
                self._places[pair] = message, spelled
                spelled += 1
                items.append(list(pair))
            elif place == following:
                items[-1][2] += 1
            else:
                items.append([*place, 1])
            following = place and (place[0], place[1] + 1)
        return items


def spelled_out(items: Sequence[Sequence[Any]]) -> list[tuple[str, str]]:
    return [(item[0], item[1]) for item in items if len(item) == 2]


def unpack_headers(items: Sequence[Sequence[Any]], pairs_of: Callable[[int], list[tuple[str, str]]]) -> Headers:
    headers: list[tuple[str, str]] = []
    for item in items:
        if len(item) == 2:
            headers.append((item[0], item[1]))
            continue
        message, first, count = item
        pairs = pairs_of(message)
        if not 0 <= first < first + count <= len(pairs):
            raise ValueError("a header refers to one that was not written")
        headers += pairs[first : first + count]
    if not all(type(name) is type(value) is str for name, value in headers):
        raise ValueError("a header is not text")
    return tuple(headers)
