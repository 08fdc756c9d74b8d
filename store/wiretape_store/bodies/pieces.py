"""The pieces that a body is stored as, and where each lies in it."""

import binascii
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from wiretape_protocols.limits import IN_MEMORY
from wiretape_protocols.patterns import regex

REPEAT_WINDOW = 65536
NOWHERE = "a piece of a body points nowhere"

_DIGEST = regex(r"[0-9a-f]{64}")


class Range(NamedTuple):
    """Bytes of an earlier body."""

    body: int
    """A step's number for its request, and the negative of it for its response."""
    offset: int
    size: int


class Repeat(NamedTuple):
    """Bytes of the same body, from `distance` back."""

    distance: int
    size: int


class ObjectPiece(NamedTuple):
    """All of one object."""

    digest: str
    size: int


type Piece = bytes | Range | Repeat | ObjectPiece


def size_of(piece: Piece) -> int:
    return len(piece) if isinstance(piece, bytes) else piece.size


@dataclass(slots=True)
class Layout:
    """One body's pieces, and the offset at which each starts."""

    pieces: list[Piece] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)
    size: int = 0
    repeats: bool = False
    written: list[tuple[int, int]] = field(default_factory=list)
    """For each line that added to it: a number that rises through the file, and how many pieces it had then."""

    @staticmethod
    def of(pieces: Iterable[Piece]) -> "Layout":
        layout = Layout()
        for piece in pieces:
            layout.add(piece)
        return layout

    def extend(self, items: list[Any], place: int) -> None:
        """Take in the pieces of one line. Raises ValueError on one that is malformed."""
        for item in items:
            self.add(self._piece(item))
        self.written.append((place, len(self.pieces)))

    def size_before(self, place: int) -> int:
        if self.written and self.written[-1][0] < place:
            return self.size
        lines = bisect_left(self.written, (place, 0))
        count = self.written[lines - 1][1] if lines else 0
        return self.starts[count] if count < len(self.starts) else self.size

    def add(self, piece: Piece) -> None:
        self.pieces.append(piece)
        self.starts.append(self.size)
        self.size += size_of(piece)

    def overlap(self, offset: int, size: int) -> Iterator[tuple[Piece, int, int]]:
        """The pieces under a stretch of the body, each with the offset and size of the part used."""
        index = bisect_right(self.starts, offset) - 1
        while size:
            piece, skipped = self.pieces[index], offset - self.starts[index]
            taken = min(size, size_of(piece) - skipped)
            yield piece, skipped, taken
            offset, size, index = offset + taken, size - taken, index + 1

    def _piece(self, item: Any) -> Piece:
        match item:
            case str():
                return item.encode()
            case [int(source), int(offset), int(size)] if 0 <= offset < offset + size <= IN_MEMORY:
                return Range(source, offset, size)
            case [int(distance), int(size)] if 0 < size <= distance <= min(self.size, REPEAT_WINDOW):
                self.repeats = True
                return Repeat(distance, size)
            case {"object": str(digest), "size": int(size)} if _DIGEST.fullmatch(digest) and size > 0:
                return ObjectPiece(digest, size)
            case {"base64": str(text)}:
                return binascii.a2b_base64(text, strict_mode=True)
        raise ValueError(NOWHERE)
