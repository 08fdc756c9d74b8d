"""Splitting a JSON object into its members: its fields, and the items of one long list among them.

This is how a conversation is worked on once for each message and not once for each request. A `Splitter` hands each
distinct member to its reader once. What a document has in common with an earlier one is found by comparing bytes, and
is neither parsed nor hashed again.
"""

import json
import math
from collections.abc import Callable
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple

from wiretape_protocols.patterns import regex
from wiretape_protocols.recent import Earlier, RecentBodies

_SPACE = rb"[ \t\r\n]*+"
_OPENING = regex(_SPACE + rb"\{")
_NAME = regex(rb'%b("(?:[^"\\]++|\\.)*+")%b:%b' % (_SPACE, _SPACE, _SPACE))
_AFTER_FIELD = regex(rb"%b(?:(,)|\}%b\Z)" % (_SPACE, _SPACE))
_FIRST_ITEM = regex(_SPACE + rb"(?=\{)")
_NEXT_ITEM = regex(rb"%b,%b(?=\{)" % (_SPACE, _SPACE))
_LIST_END = regex(_SPACE + rb"\]")
_DECODER = json.JSONDecoder()
_WINDOW = 32 * 1024
_LONGEST_NUMBER_TAIL = 2
"""A number that a window cuts after `1e+` reads as `1`."""
_OVERHEAD = 512
"""About what it takes to remember a member, however small."""
_LONGEST_SEQUEL = 16 * 1024


class Member(NamedTuple):
    """A top-level field, or one item of the list."""

    name: str
    """The field's, or the list's."""
    value: bytes
    """Its JSON, as it was spelled."""
    position: int | None
    """For an item, its index, or the splitter's `positions` if that is less. None for a field."""
    digest: bytes
    """The SHA-256 of its value."""

    @classmethod
    def of(cls, name: str, value: bytes, position: int | None = None) -> "Member":
        return cls(name, value, position, sha256(value).digest())

    @property
    def document(self) -> bytes:
        """A JSON object that has this member and no other."""
        form = b"{%b:%b}" if self.position is None else b"{%b:[%b]}"
        return form % (_as_string(self.name), self.value)


class Split[T](NamedTuple):
    """A document, as what the reader made of each of its members."""

    fields: dict[str, T]
    items: list[T] | None
    """None unless the list is there and holds only objects. Any other value under its name is a field."""
    bounds: list[int]
    """The offset after the list's opening bracket, and then that after each item."""
    spans: dict[str, tuple[int, int]]
    """Where the value of each field starts and ends."""


class _Notes[T](NamedTuple):
    split: Split[T]
    digests: list[bytes]
    """Of the items."""


class _Sequel[T](NamedTuple):
    """The item that came after another."""

    spelled: bytes
    """With the comma before it."""
    read: T
    digest: bytes


class Splitter[T]:
    """Splits the documents of one run. Equal members give the very same object, in whichever document they stand.

    An item is the same wherever it stands in the list, except in the first `positions` places.
    """

    def __init__(self, list_name: str, read: Callable[[Member], T], positions: int = 0, room: float = math.inf) -> None:
        """With `room`, it forgets the members that it knows whenever they come to so many bytes."""
        self._room = room
        self._size = 0
        self._list_name = list_name
        self._read = read
        self._positions = positions
        self._known: dict[tuple[str, int | None, bytes], T] = {}
        self._recent: RecentBodies[_Notes[T]] = RecentBodies()
        self._leader: Splitter[T] | None = None
        self._sequels: dict[bytes, _Sequel[T]] | None = None
        """Kept only for a follower: by the digest of an item, the one that came next."""

    def follower(self, read: Callable[[Member], T], room: float) -> "Splitter[T]":
        """A splitter for documents that mostly repeat this one's. It reads only the members that this one has not."""
        follower = Splitter(self._list_name, read, self._positions, room)
        follower._leader, self._sequels = self, {}
        return follower

    def split(self, data: bytes) -> Split[T] | None:
        """None unless it is one JSON object with at least one field, and none twice."""
        walk = _Walk(self, data)
        try:
            notes = walk.document()
        except _NotAnObject:
            return None
        self._recent.add(data, notes, walk.continued())
        return notes.split

    def forget(self, is_affected: Callable[[bytes], object]) -> None:
        """The reader has changed its mind about some text: read the members of such documents afresh."""
        self._known.clear()
        if any(is_affected(earlier.data) for earlier in self._recent):
            self._recent = RecentBodies()

    def _member(self, name: str, value: bytes, index: int | None) -> tuple[T, bytes, bool]:
        """What the reader makes of it, its digest, and whether it is new."""
        position, digest = None if index is None else min(index, self._positions), sha256(value).digest()
        key = (name, position, digest)
        if key in self._known:
            return self._known[key], digest, False
        self._size += len(value) + _OVERHEAD
        if self._size > self._room:
            self._known, self._size = {}, 0
        if self._leader and key in self._leader._known:
            read = self._leader._known[key]
        else:
            read = self._read(Member(name, value, position, digest))
        self._known[key] = read
        return read, digest, True


class _NotAnObject(Exception):
    pass


class _Walk[T]:
    """One pass over a document, beside the earlier one that it most resembles."""

    def __init__(self, splitter: Splitter[T], data: bytes) -> None:
        self._splitter = splitter
        self._data = data
        self._earlier = splitter._recent.nearest(data) or Earlier(0, b"", _Notes(Split({}, None, [], {}), []), 0)
        self._reused = 0
        """How many bytes were found in earlier documents."""
        self._text = ""
        self._text_start = 0

    def continued(self) -> Earlier[_Notes[T]] | None:
        """The earlier document that the walk ended beside."""
        return Earlier(*self._earlier[:3], self._reused) if self._reused else None

    def document(self) -> _Notes[T]:
        data = self._data
        fields: dict[str, T] = {}
        spans: dict[str, tuple[int, int]] = {}
        listed = None
        names = set()
        before = _OPENING.match(data)
        while before and (key := _NAME.match(data, before.end())):
            name, start = _text_of(key[1]), key.end()
            if name in names:
                break
            names.add(name)
            if name == self._splitter._list_name and (listed := self._list(start)):
                end = listed[0]
            else:
                fields[name], end = self._field(name, start)
                spans[name] = start, end
            before = _AFTER_FIELD.match(data, end)
            if before and not before[1]:
                _, items, bounds, digests = listed or (0, None, [], [])
                return _Notes(Split(fields, items, bounds, spans), digests)
        raise _NotAnObject

    def _field(self, name: str, start: int) -> tuple[T, int]:
        earlier = self._earlier
        if span := earlier.notes.split.spans.get(name):
            end = start + span[1] - span[0]
            same = self._data.startswith(memoryview(earlier.data)[span[0] : span[1]], start)
            if same and _AFTER_FIELD.match(self._data, end):
                self._reused += end - start
                return earlier.notes.split.fields[name], end
        end = self._end_of_value(start)
        return self._splitter._member(name, self._data[start:end], None)[0], end

    def _list(self, start: int) -> tuple[int, list[T], list[int], list[bytes]] | None:
        """Its end, and its items with their bounds and digests. None if it is not a list of objects."""
        data, splitter = self._data, self._splitter
        if not data.startswith(b"[", start):
            return None
        items: list[T] = []
        bounds, digests = [start + 1], list[bytes]()
        expected = 0  # The item of the earlier list that should come next.
        while True:
            if count := self._alike(len(items), bounds[-1], expected):
                old, first, expected = self._earlier.notes, expected, expected + count
                items += (old.split.items or [])[first:expected]
                digests += old.digests[first:expected]
                ends, shift = old.split.bounds[first + 1 : expected + 1], bounds[-1] - old.split.bounds[first]
                self._reused += ends[-1] + shift - bounds[-1]
                bounds += map(shift.__add__, ends) if shift else ends
            if not (item := (_NEXT_ITEM if items else _FIRST_ITEM).match(data, bounds[-1])):
                closing = _LIST_END.match(data, bounds[-1])
                return (closing.end(), items, bounds, digests) if closing else None
            end = self._end_of_value(item.end())
            read, digest, new = splitter._member(splitter._list_name, data[item.end() : end], len(items))
            has_free_place = len(items) >= max(1, splitter._positions)
            if splitter._sequels is not None and has_free_place and end - bounds[-1] <= _LONGEST_SEQUEL:
                splitter._sequels[digests[-1]] = _Sequel(data[bounds[-1] : end], read, digest)
            items.append(read)
            bounds.append(end)
            digests.append(digest)
            # A new item most likely stands in for the expected one. A known one shows where to pick up again.
            expected = (expected if new else self._pick_up(digest, expected)) + 1
            if new and len(items) >= splitter._positions:
                expected += self._follow(items, bounds, digests, expected)

    def _follow(self, items: list[T], bounds: list[int], digests: list[bytes], expected: int) -> int:
        """Add the items that go on as the leader's did, until the earlier list can take over. Gives their number."""
        leader, count, end = self._splitter._leader, 0, bounds[-1]
        sequels, ahead = leader._sequels if leader else None, self._earlier.notes.digests[expected:]
        while sequels and (sequel := sequels.get(digests[-1])) and self._data.startswith(sequel.spelled, end):
            if count < len(ahead) and ahead[count] == sequel.digest:
                break
            items.append(sequel.read)
            bounds.append(end := end + len(sequel.spelled))
            digests.append(sequel.digest)
            count += 1
        return count

    def _pick_up(self, digest: bytes, expected: int) -> int:
        """Where an earlier list has this item. If another document's has, the walk goes on beside that one."""
        if digest in (ahead := self._earlier.notes.digests[expected:]):
            return expected + ahead.index(digest)
        for earlier in self._splitter._recent:
            if digest in earlier.notes.digests:
                self._earlier = earlier
                return earlier.notes.digests.index(digest)
        return expected

    def _alike(self, index: int, offset: int, expected: int) -> int:
        """How many items in a row, from this one on, are those of the earlier list from the expected one on."""
        bounds = self._earlier.notes.split.bounds
        if expected >= len(bounds) - 1:
            return 0
        # A first item has no comma before it.
        if index != expected and min(index, expected) < max(1, self._splitter._positions):
            return 0
        old, shift = memoryview(self._earlier.data), offset - bounds[expected]
        if not self._data.startswith(old[bounds[expected] : bounds[expected + 1]], offset):
            return 0
        # Most likely all the rest are, so that is tried first. No byte that was found equal is compared again.
        same, differs = expected + 1, len(bounds)
        tried = differs - 1
        while same < tried:
            if self._data.startswith(old[bounds[same] : bounds[tried]], bounds[same] + shift):
                same = tried
            else:
                differs = tried
            tried = (same + differs) // 2
        return same - expected

    def _end_of_value(self, start: int) -> int:
        """The parser takes text, so a window of the bytes is decoded: as Latin-1, which keeps each offset."""
        size = _WINDOW
        while True:
            if 0 <= (at := start - self._text_start) < len(self._text):
                is_all = self._text_start + len(self._text) == len(self._data)
                try:
                    end: int = _DECODER.raw_decode(self._text, at)[1]
                    if is_all or end + _LONGEST_NUMBER_TAIL < len(self._text):
                        return self._text_start + end
                except (ValueError, RecursionError):
                    if is_all:
                        raise _NotAnObject from None
            elif start == len(self._data):
                raise _NotAnObject
            self._text, self._text_start = self._data[start : start + size].decode("latin-1"), start
            size *= 16


@lru_cache(maxsize=256)
def _text_of(string: bytes) -> str:
    try:
        return str(json.loads(string.decode()))
    except ValueError:
        raise _NotAnObject from None


@lru_cache(maxsize=256)
def _as_string(name: str) -> bytes:
    return json.dumps(name, ensure_ascii=False).encode(errors="backslashreplace")
