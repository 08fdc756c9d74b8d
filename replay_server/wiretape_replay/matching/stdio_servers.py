"""Which of a run's stdio servers a call is for, where several have one name and differ only in their folders.

Folders are not the same on another machine. So they count only to choose between servers that were recorded, and
then from the innermost outward.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import takewhile

from wiretape_protocols.wire.headers import header, without
from wiretape_replay.matching.matcher import Matcher
from wiretape_replay.tap.hosts import FOLDERS_HEADER
from wiretape_replay.tap.request import Head
from wiretape_store.errors import Damage


def with_recorded_folders(head: Head, matchers: Sequence[Matcher]) -> Head:
    """The head as the server that it is for had it. Where that is in doubt it stays as it is, and misses."""
    try:
        recorded = {folders for matcher in matchers for folders in _recorded(head, matcher)}
    except Damage:  # The player meets it again, where it can be told to the client.
        return head
    chosen = nearest(header(head.headers, FOLDERS_HEADER), recorded)
    others = without(head.headers, frozenset({FOLDERS_HEADER}))
    return replace(head, headers=(*others, (FOLDERS_HEADER, chosen)) if chosen else others)


def nearest(folders: str, recorded: Collection[str]) -> str:
    """The one that shares more with these than any other does; or else these themselves."""
    shared = {other: _shared(folders, other) for other in recorded}
    best = [other for other in recorded if shared[other] == max(shared.values())]
    return best[0] if len(best) == 1 and folders not in recorded else folders


def _recorded(head: Head, matcher: Matcher) -> set[str]:
    wanted = matcher.normaliser.target(head).target
    return {
        header(target.headers, FOLDERS_HEADER)
        for target in matcher.indexes
        if (target.origin, target.path, target.query) == (wanted.origin, wanted.path, wanted.query)
    }


def _shared(one: str, other: str) -> int:
    ours, theirs = one.split(), other.split()
    return sum(map(_shared_innermost, ours, theirs)) if len(ours) == len(theirs) else 0


def _shared_innermost(one: str, other: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, reversed(one.split("/")), reversed(other.split("/")))))
