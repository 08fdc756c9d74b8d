"""What a version of the rules has to say, and the terms in which it does."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

from wiretape_store.redaction.policy import Level


class Verdict(IntEnum):
    """What a value is taken for. That decides its placeholder, and so whether it counts in matching."""

    ORDINARY = 0
    """It stays in the run."""
    CREDENTIAL = 1
    """Plainly one. It does not count, since a replay has a dummy in its place."""
    PRIVATE = 2
    """Personal data, or what is only likely to be a secret. It counts, by a tag."""
    GUESSABLE = 3
    """As `PRIVATE`, but one of so few values that a whole tag would give it away. It counts by 12 bits of one."""


type Check = Callable[[bytes, int, int], bool]
type Judge = Callable[[bytes, int, int], Verdict]
"""Both take a text and the span of a match."""


def when(check: Check, verdict: Verdict = Verdict.CREDENTIAL) -> Judge:
    return lambda text, start, end: verdict if check(text, start, end) else Verdict.ORDINARY


class Shape(NamedTuple):
    """One kind of value that is known by its form: a pattern finds candidates, and `judge` decides on each.

    The pattern is RE2, over bytes. Its last group, if it has one, is the part to replace. RE2 has no look-behind, so
    the judge looks at what stands around a match.
    """

    rule: str
    level: Level
    pattern: str
    judge: Judge
    trigger: str = ""
    """Something short that every match holds even when it is escaped. By default, the pattern."""


class Rulebook(ABC):
    """One version of the built-in rules. It only judges: `Detector` walks text for it, and `credentials` heads."""

    shapes: Sequence[Shape]
    """Of two that cover the same bytes, the earlier wins."""
    credential_fields: str
    """An RE2 pattern, of any case, for the endings of names that say that a field holds a credential."""
    doubtful_fields: str
    """The same for names that may."""

    @abstractmethod
    def field_rank(self, name: str) -> int:
        """2 if the name says that its value is a credential, 1 if it may, 0 if not."""

    @abstractmethod
    def field(self, rank: int, name: str, value: bytes) -> Verdict:
        """For a field of JSON, of a form or of a dict whose rank is not 0."""

    @abstractmethod
    def header(self, name: str, value: str) -> Verdict:
        """The name is in lower case, and the value is without its scheme."""

    @abstractmethod
    def parameter(self, name: str, value: str, url: str) -> Verdict:
        """For a parameter of a query or a fragment, decoded."""

    @abstractmethod
    def is_telling_cookie(self, name: str, value: str) -> bool:
        """No cookie's value is stored. One of these is also taken out wherever else it turns up."""
