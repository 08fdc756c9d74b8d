"""The pieces that a body is stored as, and where each lies in it."""

import binascii
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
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


class Layout:
    """One body's pieces, and the offset at which each starts."""

    __slots__ = ("pieces", "repeats", "size", "starts", "written")

    def __init__(self) -> None:
        self.pieces: list[Piece] = []
        self.starts: list[int] = []
        self.size = 0
        self.repeats = False
        self.written: list[tuple[int, int]] = []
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
            self.add(item.encode() if type(item) is str else self._piece(item))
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
        self.size += len(piece) if isinstance(piece, bytes) else piece.size

    def overlap(self, offset: int, size: int) -> Iterator[tuple[Piece, int, int]]:
        """The pieces under a stretch of the body, each with the offset and size of the part used."""
        index = bisect_right(self.starts, offset) - 1
        while size:
            piece, skipped = self.pieces[index], offset - self.starts[index]
            taken = min(size, size_of(piece) - skipped)
            yield piece, skipped, taken
            offset, size, index = offset + taken, size - taken, index + 1

    def _piece(self, item: Any) -> Piece:
        """A piece that is not plain text. A run has thousands of the first two, and `int()` patterns are slow."""
        match item:
            case [source, offset, size] if type(source) is type(offset) is type(size) is int:
                if 0 <= offset < offset + size <= IN_MEMORY:
                    return Range(source, offset, size)
            case [distance, size] if type(distance) is type(size) is int:
                if 0 < size <= distance <= self.size and distance <= REPEAT_WINDOW:
                    self.repeats = True
                    return Repeat(distance, size)
            case {"object": str(digest), "size": int(size)} if _DIGEST.fullmatch(digest) and size > 0:
                return ObjectPiece(digest, size)
            case {"base64": str(text)}:
                return binascii.a2b_base64(text, strict_mode=True)
        raise ValueError(NOWHERE)
