"""What a version of the rules has to say, and the terms in which it does."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from wiretape_protocols.patterns import compile_bytes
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


compiled = cache(compile_bytes)
# A lead's pattern may look far ahead before it settles on a short match, and one lead may begin inside another that
# came to nothing. These bounds keep the search linear.
_WINDOW = 4096
_OVERLAP = 256


class Hit(NamedTuple):
    """A value's place in a text, and what it is taken for."""

    start: int
    end: int
    verdict: Verdict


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

    def hits(self, text: bytes) -> Iterator[Hit]:
        position, pattern = 0, compiled(self.pattern)
        while match := pattern.search(text, position):
            start, position = match.span(pattern.groups)
            if verdict := self.judge(text, start, position):
                yield Hit(start, position, verdict)
            elif self.rule == "credit_card" and not match[0].isdigit():
                position = start + 4  # A true card may begin inside a false one, as it does after a year.


class Lead(NamedTuple):
    """Values that are known by what leads up to them: a pattern finds that, and `read` goes on from there.

    `read` takes a text and the span of a match. It looks only a fixed distance ahead, so the time stays linear.
    """

    rule: str
    level: Level
    pattern: str
    read: Callable[[bytes, int, int], Iterable[Hit]]
    trigger: str

    def hits(self, text: bytes) -> Iterator[Hit]:
        position, pattern = 0, compiled(self.pattern)
        while position < len(text):
            match = pattern.search(text, position, limit := position + _WINDOW)
            start, end = match.span() if match else (limit - _OVERLAP, limit)
            if not match or (end == limit and start > position):
                position = start
                continue
            position = max(start + 1, end - _OVERLAP)
            for hit in self.read(text, start, end):
                position = max(position, hit.end)
                if hit.verdict:
                    yield hit


class Rulebook(ABC):
    """One version of the built-in rules. It only judges: `Detector` walks text for it, and `credentials` heads."""

    shapes: Sequence[Shape | Lead]
    """Of two that cover the same bytes, the earlier wins."""
    credential_fields: str
    """An RE2 pattern, of any case, for the endings of names that say that a field holds a credential."""
    doubtful_fields: str
    """The same for names that may."""
    has_wide_triggers = False
    """A trigger may reach from a name to its value, across the strings of JSON, and all of it is worth a look.

    These are telling enough to choose the patterns to try, so none is compiled before its trigger has been met.
    """
    reads_lists_as_commands = False
    """In a list, the item after `--password` is taken for one."""

    def sign_of(self, shape: Shape | Lead) -> str:
        """A pattern that a text holds if the shape is worth trying on it."""
        # In a set, the counted repeat before an address's @ costs seconds for each megabyte of base64.
        by_trigger = shape.rule == "email" or self.has_wide_triggers
        return (by_trigger and shape.trigger) or shape.pattern

    def takes_for_json(self, text: bytes) -> bool:
        """For a text that begins as JSON does."""
        return True

    @property
    def quoted_fields(self) -> str:
        """The endings of the names to look for in JSON or a dict that prose quotes, with its escapes still on."""
        return f"{self.credential_fields}|{self.doubtful_fields}"

    @property
    def field_trigger(self) -> str:
        """Matches up to the end of such a name, in a field's own place or in that of the field beside it."""
        return field_trigger(self.credential_fields, self.doubtful_fields)

    @abstractmethod
    def field_rank(self, name: str) -> int:
        """2 if the name says that its value is a credential, 1 if it may, 0 if not."""

    @abstractmethod
    def field(self, rank: int, name: str, value: bytes) -> Verdict:
        """For a field of JSON, of a form or of a dict whose rank is not 0."""

    def quoted_field(self, rank: int, name: str, value: bytes) -> Verdict:
        """For such a field in prose or in code."""
        return self.field(rank, name, value)

    def field_beside(self, name: str, value: bytes) -> str:
        """A later field of the same object that this one shows to be a credential, if there is one."""
        return ""

    def strings_by_context(self, document: bytes, start: int) -> Collection[int]:
        """Where the strings of a JSON document begin that the rest of it shows to be credentials."""
        return ()

    @abstractmethod
    def header(self, name: str, value: str) -> Verdict:
        """The name is in lower case, and the value is without its scheme."""

    @abstractmethod
    def parameter(self, name: str, value: str, url: str) -> Verdict:
        """For a parameter of a query or a fragment, decoded."""

    def in_paths(self, text: bytes) -> Iterable[Hit]:
        """The secrets in the paths of a text's URLs, in order."""
        return ()

    def in_command(self, line: bytes) -> Iterable[Hit]:
        """The secrets in a command line, beyond those that `credentials` knows for every version."""
        return ()

    def is_plain_cookie(self, name: str, value: str) -> bool:
        """No other cookie's value is stored."""
        return False

    @abstractmethod
    def is_telling_cookie(self, name: str, value: str) -> bool:
        """One of these is also taken out wherever else it turns up."""


def field_trigger(strong: str, doubtful: str) -> str:
    return rf"(?i:{strong}|{doubtful})\\*[\"'](?:\s|\\+[nt])*:|(?i:{strong})\\*\""
