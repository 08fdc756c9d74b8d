"""Matching a request that holds something unrecognisable where the run holds a redacted secret.

A dummy key has no vendor's prefix, and a value that was scrubbed because a later header showed it to be
a credential cannot be known for one when it first comes. Nothing but that one place is disregarded.
"""

import re
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import NamedTuple, Self
from urllib.parse import quote, unquote_to_bytes

from wiretape_protocols.patterns import regex
from wiretape_replay.matching.target import Target
from wiretape_store.format.run import Run
from wiretape_store.redaction import placeholders
from wiretape_store.redaction.credentials import PLACEHOLDER
from wiretape_store.redaction.known import MIN_SIZE
from wiretape_store.redaction.rules.names import DOUBTFUL_PARAMETERS
from wiretape_store.step import Step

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


class StandIns:
    """Lets a long token stand where a run has a credential with no shape of its own, in a URL or in a body.

    Replay cannot tell that token from the name of some other thing. So the steps that needed one are kept, and the
    summary names them.
    """

    def __init__(self, run: Run) -> None:
        self.guessed: set[int] = set()
        """The numbers of the steps that a request has fitted in this way."""
        self._run = run

    def values_in(self, url: str) -> list[bytes]:
        """What one of today's URLs, redacted, has in the place of a step's credentials."""
        for start in filter(url.startswith, self._urls):
            for rest, numbers in self._urls[start].items():
                if match := re.fullmatch("".join(_IN_URL + re.escape(text) for text in rest), url[len(start) :]):
                    values = [unquote_to_bytes(value) for value in match.groups() if "redacted" not in value]
                    self.guessed.update(numbers if values else ())
                    return values
        return []

    def fit(
        self, step: Step, recorded: bytes, rules: list[bytes], received: bytes, credentials: Collection[bytes]
    ) -> bool:
        """As `stands_in`, for a step's body or a part of it."""
        fits = stands_in(recorded, rules, received, credentials)
        if fits and not stands_in(recorded, [], received, credentials):
            self.guessed.add(step.number)
        return fits

    @cached_property
    def _urls(self) -> dict[str, dict[tuple[str, ...], list[int]]]:
        """The steps whose URL has a credential: by what comes before the first, and then by what follows each."""
        spelled = quote(PLACEHOLDER, safe="")
        urls: dict[str, dict[tuple[str, ...], list[int]]] = {}
        for step in self._run.steps:
            start, *rest = placeholders.without_numbers(step.request.url).split(spelled)
            if rest:
                urls.setdefault(start, {}).setdefault(tuple(rest), []).append(step.number)
        return urls

    @property
    def in_urls(self) -> bool:
        return bool(self._urls)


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
