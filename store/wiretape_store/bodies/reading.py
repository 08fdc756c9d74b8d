"""Turning a body's pieces back into its bytes."""

import hashlib
import threading
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from wiretape_protocols.limits import IN_MEMORY, MIB
from wiretape_store.bodies.hashing import ResumableHash
from wiretape_store.bodies.objects import Objects
from wiretape_store.bodies.pieces import NOWHERE, REPEAT_WINDOW, Layout, ObjectPiece, Piece, Range, Repeat, size_of
from wiretape_store.errors import Damage

_LEAST_ROOM, _MOST_ROOM = 2 * MIB, 2 * IN_MEMORY
_WORTH_ROOM = 16 * 1024
_BLOCK = 256 * 1024
_MAPPED_FROM = 64 * 1024
"""Half the size from which glibc maps a block, so that its threshold is raised in good time."""


class _Leap(NamedTuple):
    """A body begins with the same `size` bytes as `body`, which is `links` ranges away."""

    body: int
    size: int
    links: int


class Bodies:
    """Reads the bodies of one run.

    A body is known by its step's number, negated for a response. It is stored as pieces, most of them ranges of
    earlier bodies. The bodies that were read last are kept, each with its hash, so the next request of a conversation
    costs one copy of its bytes and the hashing of what is new in it. Any other body is put together by following
    ranges back to literal text and objects. Any thread may read.
    """

    def __init__(self, objects: Objects, where: str, written: Callable[[int], Layout]) -> None:
        """`written` gives a body's pieces as its lines have them."""
        self.objects = objects
        self._where = where
        self._written = written
        self._layouts: dict[int, Layout] = {}
        self._leaps: dict[int, _Leap | None] = {}
        self._cache: dict[int | str | Range, bytes] = {}
        self._cached_size = 0
        self._room = _LEAST_ROOM
        """It grows only once it has proved too small, since filling fresh memory costs more than a body's copy."""
        self._dropped: set[int | str | Range] = set()
        self._hashes: dict[int | str | Range, ResumableHash] = {}
        """Of those bodies in the cache that have been checked."""
        self._lock = threading.Lock()

    def layout(self, body: int) -> Layout:
        """Each of its ranges points to bytes that were written before it, so following them comes to an end."""
        if (layout := self._layouts.get(body)) is None:
            layout, done = self._written(body), 0
            for place, count in layout.written:
                for piece in layout.pieces[done:count]:
                    if type(piece) is Range and not self._is_sound(piece, body, place):
                        raise Damage(f"{self._where} is damaged at step {abs(body)}: {NOWHERE}")
                done = count
            self._layouts[body] = layout
        return layout

    def blocks(self, body: int, digest: str | None) -> Iterator[bytes]:
        """A body that fits in memory is checked before any of it is given out."""
        layout = self.layout(body)
        if layout.size > IN_MEMORY:
            running = hashlib.sha256()
            for block in self._assemble(layout):
                running.update(block)
                yield block
            self._check(body, digest, running.hexdigest())
        elif layout.size:
            content, hashed = self._hashed(body, layout)
            self._check(body, digest, hashed.digest)
            yield content

    def part(self, body: int, start: int, end: int) -> bytes:
        """A stretch of a body. Its lines and objects are checked, but not the hash of the whole."""
        layout = self.layout(body)
        if start >= (end := min(end, layout.size)):
            return b""
        if layout.size <= IN_MEMORY and (layout.repeats or end - start == layout.size):
            return self._whole(body, layout)[start:end]
        if layout.repeats:
            return b"".join(self._assemble(layout))[start:end]
        for piece, _, _ in layout.overlap(start, end - start):
            # What follows the conversation in each request is a range of a range, as deep as the run is long.
            if isinstance(piece, Range) and piece.size <= _BLOCK and piece not in self._cache:
                self._remember(piece, b"".join(self._parts(piece)))
        return b"".join(self._parts(Range(body, start, end - start)))

    def _leap_from(self, body: int) -> _Leap | None:
        """Two leaps of equal length join, so early bytes of a conversation are a logarithmic number of leaps away."""
        chain, source = [], body
        while source not in self._leaps:
            beginning = next(iter(self.layout(source).pieces), None)
            if isinstance(beginning, Range) and not beginning.offset:
                chain.append((source, beginning))
                source = beginning.body
            else:
                self._leaps[source] = None
        for source, beginning in reversed(chain):
            leap, first = _Leap(beginning.body, beginning.size, 1), self._leaps[beginning.body]
            if first and (second := self._leaps[first.body]) and first.links == second.links:
                leap = _Leap(second.body, min(leap.size, first.size, second.size), 2 * first.links + 1)
            self._leaps[source] = leap
        return self._leaps[body]

    def _is_sound(self, piece: Range, body: int, place: int) -> bool:
        source = self._written(piece.body)
        fits = piece.offset + piece.size <= source.size_before(place) and source.size <= IN_MEMORY
        return fits and piece.body != body and not source.repeats

    def _check(self, body: int, expected: str | None, found: str) -> None:
        if expected not in (None, found):
            side = "request" if body > 0 else "response"
            raise Damage(f"{self._where} is damaged: the {side} of step {abs(body)} does not match its hash")

    def _whole(self, body: int, layout: Layout) -> bytes:
        if content := self._cache.get(body):
            return content
        if layout.size > _MAPPED_FROM:
            _reuse_freed_memory()
        if type(longest := max(layout.pieces, key=size_of)) is Range:
            self._make_room(longest.size, longest.body)
        if layout.repeats:
            return self._remember(body, b"".join(self._assemble(layout)))
        content = b"".join([part for piece in layout.pieces for part in self._parts(piece)])
        self._keep_sources(layout.pieces[1:])
        return self._remember(body, content)

    def _hashed(self, body: int, layout: Layout) -> tuple[bytes, ResumableHash]:
        """A body and the hash that it has in fact, which the caller compares with the one that it should have."""
        first = layout.pieces[0]
        earlier = self._hashes.get(first.body) if isinstance(first, Range) and not first.offset else None
        content = self._whole(body, layout)
        hashed = self._hashes.get(body) or ResumableHash.of(content, earlier, size_of(first))
        with self._lock:
            if body in self._cache:
                self._hashes[body] = hashed
        return content, hashed

    def _assemble(self, layout: Layout) -> Iterator[bytes]:
        """In blocks, for a body that is too large to hold or that repeats its own bytes."""
        held = bytearray()
        kept = REPEAT_WINDOW if layout.repeats else 0
        for piece in layout.pieces:
            if isinstance(piece, Repeat):
                start = len(held) - piece.distance
                held += held[start : start + piece.size]
            else:
                for part in self._parts(piece):
                    held += part
            if len(held) >= _BLOCK + kept:
                yield bytes(held[: len(held) - kept])
                del held[: len(held) - kept]
        yield bytes(held)

    def _parts(self, first: Piece) -> Iterator[memoryview]:
        """Follows ranges with a stack of its own: a long conversation nests deeper than Python's."""
        stack = [(first, 0, size_of(first))]
        followed: dict[Range, list[tuple[Piece, int, int]]] = {}
        while stack:
            piece, offset, size = stack.pop()
            if isinstance(piece, Range):
                content = self._cache.get(piece)
                if content is None:
                    offset += piece.offset
                    content = self._cache.get(piece.body)
                if content is None:
                    stack += reversed(self._under(Range(piece.body, offset, size), followed))
                    continue
            elif isinstance(piece, ObjectPiece):
                content = self._object(piece)
            elif isinstance(piece, bytes):
                content = piece
            else:
                raise Damage(f"{self._where} is damaged: a range points into a stream")
            yield memoryview(content)[offset : offset + size]

    def _under(
        self, wanted: Range, followed: dict[Range, list[tuple[Piece, int, int]]]
    ) -> list[tuple[Piece, int, int]]:
        """The pieces that a range comes to. Every turn of a conversation ends alike, so a chain is followed once."""
        passed = []
        while (found := followed.get(wanted)) is None:
            passed.append(wanted)
            body, offset, size = wanted
            if (leap := self._leap_from(body)) and offset + size <= leap.size:
                wanted = Range(leap.body, offset, size)
                continue
            found = list(self.layout(body).overlap(offset, size))
            piece, skipped, _ = found[0]
            if found[1:] or not isinstance(piece, Range) or piece in self._cache or piece.body in self._cache:
                break
            wanted = Range(piece.body, piece.offset + skipped, size)
        followed.update(dict.fromkeys(passed, found))
        return found

    def _object(self, piece: ObjectPiece) -> bytes:
        content = self._cache.get(piece.digest) or self._remember(piece.digest, self.objects.get(piece.digest))
        if len(content) != piece.size:
            raise Damage(f"{self._where} is damaged: object {piece.digest} has another size than it says")
        return content

    def _make_room(self, size: int, wanted: int | str | Range) -> None:
        """So many bytes of something are needed, which may have been dropped for lack of room."""
        is_missed = size >= _WORTH_ROOM and wanted in self._dropped
        self._room = min(_MOST_ROOM, max(2 * self._room if is_missed else self._room, 4 * size))

    def _keep_sources(self, pieces: list[Piece]) -> None:
        """What follows the conversation in a request comes from one old body or object, turn after turn."""
        with self._lock:
            for piece in pieces:
                key = piece.body if type(piece) is Range else piece.digest if type(piece) is ObjectPiece else None
                if key is not None and key in self._cache:
                    self._cache[key] = self._cache.pop(key)

    def _remember(self, key: int | str | Range, content: bytes) -> bytes:
        self._make_room(len(content), key)
        with self._lock:
            if key not in self._cache:
                self._cache[key] = content
                self._cached_size += len(content)
            while self._cached_size > self._room:
                self._dropped.add(oldest := next(iter(self._cache)))
                self._cached_size -= len(self._cache.pop(oldest))
                self._hashes.pop(oldest, None)
        return content


@cache
def _reuse_freed_memory() -> None:
    """Have glibc serve large bodies from its heap.

    It maps fresh pages for any block that is larger than the largest it has freed, and each request of a conversation
    is the largest yet. Faulting those pages in takes four times as long as filling them. Freeing one untouched block
    raises that threshold (M_MMAP_THRESHOLD in mallopt(3)), and does nothing under another allocator.
    """
    bytes(IN_MEMORY)
