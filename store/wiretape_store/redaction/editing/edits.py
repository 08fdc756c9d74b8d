"""Edits to a string of bytes."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from wiretape_store.step import Chunk

A_NUMBER = " (a number)"
"""Ends the place of a value that became `0`, and so has no placeholder to be noticed by."""


class Found(NamedTuple):
    """What an edit takes out. It lives in memory only."""

    rule: str
    value: bytes
    place: str = ""
    """A JSON path, or the name of a field or header."""
    tagged: bool = False
    """Its placeholder still tells it from other values."""


class Edit(NamedTuple):
    """Puts `new` in place of the bytes from `start` up to `end`. `apply` carries a list of them out."""

    start: int
    end: int
    new: bytes
    found: tuple[Found, ...] = ()

    def moved(self, by: int) -> "Edit":
        return Edit(self.start + by, self.end + by, self.new, self.found)

    def within(self, place: str) -> "Edit":
        """A path inside a string is written on from the path of that string."""
        found = tuple(item._replace(place=place + item.place.removeprefix("$")) for item in self.found)
        return self._replace(found=found)


def apply(data: bytes, edits: Sequence[Edit]) -> bytes:
    """The edits are in order and do not overlap."""
    if not edits:
        return data
    view = memoryview(data)
    parts: list[bytes | memoryview] = []
    done = 0
    for edit in edits:
        parts += (view[done : edit.start], edit.new)
        done = edit.end
    return b"".join([*parts, view[done:]])


def apply_to_chunks(chunks: Iterable[Chunk], edits: Sequence[Edit]) -> list[Chunk]:
    """The same chunks after the edits. New text goes to the chunk in which the old began."""
    result = []
    end = shift = done = index = 0
    for chunk in chunks:
        end += chunk.size
        while index < len(edits) and (edits[index].start < end or edits[index].end == end):
            shift += len(edits[index].new) - (edits[index].end - edits[index].start)
            index += 1
        new_end = max(end, edits[index - 1].end if index else 0) + shift
        if new_end > done or chunk.frame:
            result.append(chunk._replace(size=new_end - done))
        done = new_end
    return result


def found_in(edits: Iterable[Edit]) -> tuple[Found, ...]:
    return tuple(found for edit in edits for found in edit.found)
