"""What `--reuse` keeps, since there the same request comes again and again. Each has a fixed room."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from wiretape_protocols.wire import json_rpc
from wiretape_protocols.wire.headers import header
from wiretape_replay.matching.content import Content, Kind
from wiretape_replay.matching.matcher import Match, Matcher
from wiretape_replay.tap.request import Head
from wiretape_store.bodies.hashing import Hashes

_NO_CONTENT = Content(Kind.BYTES, b"", b"")


class LastAnswers:
    """For requests whose steps are all played. When the same bytes come again, they need no scan and no parse."""

    def __init__(self, matchers: Sequence[Matcher]) -> None:
        self._matchers = matchers
        self._kind_of = lru_cache(maxsize=512)(self._work_out_kind)
        self._kinds: dict[object, int] = {}
        self._room = 1024 + 4 * sum(len(matcher.run.steps) for matcher in matchers)
        self._kept: dict[tuple[str, int], Match] = {}

    def to(self, head: Head, address: str) -> Match | None:
        return self._kept.get((address, self._kind_of(head)))

    def keep(self, head: Head, address: str, match: Match) -> None:
        probe, kind = match.probe, self._kind_of(head)
        if probe and kind and len(self._kept) < self._room and json_rpc.MARK not in probe.body:  # Its id will be new.
            # What the rules took out is all that the answer still has to follow.
            probe = replace(probe, body=b"", content=_NO_CONTENT) if probe.taken else None
            self._kept[address, kind] = match._replace(probe=probe)

    def _work_out_kind(self, head: Head) -> int:
        """A number for all that counts in a head, since that is quicker to look up by. 0 once there is no room."""
        key = (header(head.headers, "content-type"), *[matcher.lens.aim(head) for matcher in self._matchers])
        return (
            self._kinds.setdefault(key, len(self._kinds) + 1)
            if len(self._kinds) < self._room
            else self._kinds.get(key, 0)
        )


class Prepared(dict[object, bytes]):
    """Responses in their wire form."""

    def __init__(self, room: int) -> None:
        self._room = room

    def offer(self, key: object, data: bytes) -> None:
        if len(data) <= self._room:
            self._room -= len(data)
            self[key] = data


class Addresses:
    """Comparing a body with one that was seen before is many times faster than hashing it."""

    def __init__(self, room: int, hashes: Hashes) -> None:
        self._room = room
        self._hashes = hashes
        self._seen: dict[tuple[int, bytes], tuple[bytes, str]] = {}

    def of(self, body: bytes) -> str:
        sample = (len(body), body[:: len(body) // 64 + 1])
        seen = self._seen.get(sample)
        if seen and seen[0] == body:
            return seen[1]
        address = self._hashes.address(body)
        if not seen and len(body) + 256 <= self._room:
            self._room -= len(body) + 256
            self._seen[sample] = body, address
        return address
