"""One rule, and what it took out of a request."""

import shlex
from enum import StrEnum
from typing import NamedTuple

from wiretape_protocols.wire.urls import Url
from wiretape_replay.tap.hosts import place_matches


class RuleKind(StrEnum):
    """What a rule disregards. Each value is a flag, and a key in the configuration."""

    IGNORE = "ignore"
    MASK = "mask"
    UNORDERED = "unordered"
    IGNORE_QUERY = "ignore-query"


class Rule(NamedTuple):
    """Something that a match disregards, as the user gave it."""

    kind: RuleKind
    text: str
    """A JSONPath; the name of a preset, or a pattern; or the name of a query parameter."""
    place: str = ""
    """`HOST` or `HOST/PATH`, as globs. Empty for everywhere."""

    def covers(self, url: Url) -> bool:
        return not self.place or place_matches(self.place, url)

    def __str__(self) -> str:
        return f"--{self.kind} {shlex.quote(self.text)}"


SECRET = "a secret"
"""The `rule` of a `Taken` that is a secret's placeholder."""


class Taken(NamedTuple):
    """One thing that a rule took out of a request."""

    rule: str
    value: str
    masked: bool = False
    echoes: bool = False
    """The agent made it up, so an answer that repeats it should repeat today's."""
    ties: tuple[tuple[int, int], ...] = ()
    """Set where items of an unordered list begin that masks make alike: how many, and how many values each has."""
