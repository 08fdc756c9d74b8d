"""What can be told of a step without parsing its lines: enough to find it by its request, and to place it in time.

It relies on the way wiretape spells a line. A line that is spelled in any other way is simply parsed.
"""

from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

from wiretape_protocols.patterns import regex
from wiretape_store.step import Ending, Step

EMPTY = sha256().hexdigest()

START = regex(
    rb'\{"kind":"(step|begin|data|end)","step":([1-9]\d{0,17}),'
    rb'(?:"at":(\d{1,18}),)?(?:"origin":"[a-z]+",)?(?:"took":(\d{1,18}),"ending":"complete",)?'
)
"""The kind and the step; and the times, if it is the line that begins or completes one."""

# A quote inside a string is escaped, so none of these can stand in recorded text.
_HASH = b'"sha256":"'
_RESPONSE = b'"response":{'
_WHOLE = b'"took":'
_BODY = b'"body":'


class Outline(NamedTuple):
    """A step's number, times and request hash, which replay needs of every step before it has parsed any."""

    number: int
    started: int
    last_seen: int
    request_hash: str | None
    """The SHA-256 of the request's body, if the request was whole and the exchange complete."""

    @staticmethod
    def of(step: Step) -> "Outline":
        plain = step.request.ended is not None and step.ending is Ending.COMPLETE
        return Outline(step.number, step.started, step.last_seen, step.request.body.sha256 if plain else None)


def request_hash_in(first_line: bytes, start: int) -> str | None:
    """Of the request that stands from `start` on, if all of it is there."""
    end = first_line.find(_RESPONSE, start)
    end = len(first_line) if end < 0 else end
    if first_line.find(_WHOLE, start, end) < 0:
        return None
    if (at := first_line.rfind(_HASH, start, end)) >= 0:
        return first_line[at + len(_HASH) : at + len(_HASH) + 64].decode("latin-1")
    return EMPTY if first_line.find(_BODY, start, end) < 0 else None


def crowded(outlines: Sequence[Outline]) -> set[int]:
    """The steps that were under way at the same time as some other."""
    found: set[int] = set()
    longest, until = 0, -1
    for number, started, last_seen, _ in sorted(outlines, key=_started):
        if started <= until:
            found.update((number, longest))
        if last_seen > until:
            longest, until = number, last_seen
    return found


def _started(outline: Outline) -> int:
    return outline[1]
