"""One machine's offset from UTC against another's."""

import re
from collections.abc import Iterator

from wiretape_protocols.patterns import regex
from wiretape_replay.matching.tolerance.drift import DriftKind, Stretch

_SIGN = r"(?P<sign>[-+\u2212]|%2[Bb])"
_COLON = r"(?::|%3[Aa])"
_NAMED = regex(
    rf"(?<![A-Za-z])(?P<base>GMT|UTC)(?:{_SIGN}(?P<hours>\d\d?)(?:{_COLON}?(?P<minutes>\d\d))?)?(?![\w+-])"
    r"(?: \((?:[A-Z][\w.&'-]* ){1,5}Time\))?"  # JavaScript adds the zone's name in words.
)
_BARE = regex(rf"(?:{_SIGN}(?P<hours>\d\d)(?:{_COLON}?(?P<minutes>\d\d))?|Z)(?!\w|[.,:]\d)")
_CLOCK_BEFORE = regex(rf"(?:\d{_COLON}\d\d|T\d{{6}})(?:[.,]\d{{1,9}})?\Z")
_NEAR = regex(r"[-+\u2212Z]|%2[Bb]|GMT|UTC")
_REACH = len("UTC%2B01%3A00")


def explain_offsets(
    ours: set[int], theirs: set[int], recorded: str, i: int, received: str, j: int
) -> Iterator[Stretch]:
    """`ours` and `theirs` are the offsets of the two machines, in minutes."""
    for near in _NEAR.finditer(recorded, max(i - min(_REACH, j), 0), i + 3):
        start = near.start()
        if start > i or not received.startswith(recorded[start:i], there := j - (i - start)):
            continue
        for pattern in (_NAMED, _BARE):
            old, new = pattern.match(recorded, start), pattern.match(received, there)
            if not (old and new and old[0] != new[0] and old.end() >= i and new.end() >= j):
                continue
            is_offset = old["base"] == new["base"] if pattern is _NAMED else _are_offsets(old, new)
            if is_offset and _minutes(old) in ours and _minutes(new) in theirs:
                yield Stretch(DriftKind.TIME_ZONE, old.span(), new.span())


def _are_offsets(old: re.Match[str], new: re.Match[str]) -> bool:
    """`Z` and `+01` are offsets only straight after a time of day, and `555-0800` holds none."""
    if old["minutes"] and new["minutes"] and (":" in old[0]) != (":" in new[0]):
        return False
    text, start = old.string, old.start()
    if _CLOCK_BEFORE.search(text, max(start - 20, 0), start):
        return True
    return bool(old["minutes"] and new["minutes"]) and not text[start - 1 : start].isalnum()


def _minutes(match: re.Match[str]) -> int:
    minutes = int(match["hours"] or 0) * 60 + int(match["minutes"] or 0)
    return -minutes if match["sign"] in ("-", "\u2212") else minutes
