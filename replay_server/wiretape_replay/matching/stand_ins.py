"""Matching a request that holds something unrecognisable where the run holds a redacted secret.

A dummy key has no vendor's prefix, and a value that was scrubbed because a later header showed it to be
a credential cannot be known for one when it first comes. Nothing but that one place is disregarded.
"""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple, Self
from urllib.parse import quote, unquote_to_bytes

from wiretape_protocols.patterns import regex
from wiretape_replay.matching.target import Target
from wiretape_store.redaction import placeholders
from wiretape_store.redaction.credentials import PLACEHOLDER
from wiretape_store.redaction.known import MIN_SIZE
from wiretape_store.redaction.rules.names import DOUBTFUL_PARAMETERS

_TOKEN = regex(rb"[\w.~+/=:-]{%d,}" % MIN_SIZE)
_IN_URL = rf"([\w.~+=:%-]{{{MIN_SIZE},}})"
_DUMMY = regex(r"(?i).*(?:dummy|fake|placeholder|not.?real|changeme|xxx).*|(?:test|none|unused|x)(?:.?(?:key|token))?")

type Parameters = dict[tuple[str, str], set[str]]
"""The values that a run has for `key` and its kin, by origin and name."""


def recorded_parameters(targets: Iterable[Target]) -> Parameters:
    values: Parameters = {}
    for target in targets:
        for name, value in target.query:
            if name.lower() in DOUBTFUL_PARAMETERS:
                values.setdefault((target.origin, name), set()).add(value)
    return values


def with_dummies_replaced(target: Target, recorded: Parameters) -> Target:
    """Anything may stand for a credential. For a value that was in doubt, only a plain dummy may."""

    def as_recorded(name: str, value: str) -> str:
        known = recorded.get((target.origin, name), {value})
        if value in known:
            return value
        if PLACEHOLDER in known:
            return PLACEHOLDER
        only = min(known)
        return only if len(known) == 1 and only.startswith("[redacted:") and _DUMMY.fullmatch(value) else value

    return target._replace(query=tuple((name, as_recorded(name, value)) for name, value in target.query))


class ScrubbedUrls:
    """The URLs of a run in which a credential was taken out, as patterns that any long token fits."""

    def __init__(self, urls: Iterable[str]) -> None:
        spelled = quote(PLACEHOLDER, safe="")
        recorded = {placeholders.without_numbers(url) for url in urls if "redacted" in url}
        self._by_start: dict[str, list[list[str]]] = {}
        for start, *rest in (url.split(spelled) for url in recorded if spelled in url):
            self._by_start.setdefault(start, []).append(rest)

    def __bool__(self) -> bool:
        return bool(self._by_start)

    def values_in(self, url: str) -> list[bytes]:
        """What one of today's, redacted, has in the place of those credentials."""
        for start in filter(url.startswith, self._by_start):
            for rest in self._by_start[start]:
                if match := re.fullmatch("".join(_IN_URL + re.escape(text) for text in rest), url[len(start) :]):
                    return [unquote_to_bytes(value) for value in match.groups() if "redacted" not in value]
        return []


class SecretEdges(NamedTuple):
    """What comes before a body's first secret and after its last: enough to rule most steps out unread."""

    front: int
    back: int
    check: int

    @classmethod
    def of(cls, canonical: bytes) -> Self | None:
        front = canonical.find(placeholders.SECRET)
        back = len(canonical) - canonical.rfind(placeholders.SECRET) - len(placeholders.SECRET)
        return cls(front, back, _check(canonical, front, back)) if front >= 0 else None

    def fit(self, canonical: bytes) -> bool:
        return _check(canonical, self.front, self.back) == self.check


def _check(data: bytes, front: int, back: int) -> int:
    return hash((data[max(0, front - 256) : front], data[max(0, len(data) - back) :][:256]))


def stands_in(recorded: bytes, rules: list[bytes], received: bytes, credentials: Collection[bytes]) -> bool:
    """Both are canonical. `rules` are those that took out the recorded secrets, and `credentials` are
    the values in the request's own headers and URL, however short.
    """
    first, *rest = recorded.split(placeholders.SECRET)
    if not received.startswith(first):
        return False
    position = len(first)
    for number, literal in enumerate(rest, 1):
        known = (
            value for value in (placeholders.SECRET, *credentials) if received.startswith(value + literal, position)
        )
        if value := next(known, None):
            end = position + len(value)
        else:
            last = number == len(rest)
            end = len(received) - len(literal) if last else received.find(literal, position + MIN_SIZE)
            if b"credential" not in rules or not _TOKEN.fullmatch(received, position, max(end, 0)):
                return False
        if not received.startswith(literal, end):
            return False
        position = end + len(literal)
    return position == len(received)
