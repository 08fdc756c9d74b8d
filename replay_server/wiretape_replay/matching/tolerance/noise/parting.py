"""A place at which two texts part, and the ways of looking round it. Each looks only a fixed distance."""

import re

from wiretape_protocols.patterns import regex
from wiretape_replay.matching.tolerance.drift import DriftKind, Stretch
from wiretape_replay.matching.tolerance.machines import Machines
from wiretape_replay.matching.tolerance.pairs import Pairs

BLANK = "\x1f"
"""Stands in a plain text for each character that is not shown. It is white space to `re` and to `str`."""
LINE = 240
"""How far a recogniser looks along a line."""

_WORD = regex(r"[A-Za-z0-9]{0,130}")
_WORDS = regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_RANDOM = regex(r"\d[A-Za-z]+\d[A-Za-z\d]*")
"""The letters of an id may spell a word by chance."""
_WRAPPER = regex(r"""(?:^|["'<])(?:std(?:out|err)|\w*[Oo]utput|content|text|result)(?:\x1f?["']: ?\x1f?["']|>|: )""")
"""What an agent puts before a tool's first line."""
_ENDS_FIELD = regex(r"""(?s).*(?:, |,\x1f?["']|[;{|]|=\S+ (?=\S+=))""")
_COLOUR = regex(r"(?:\x1b|\\u001[bB]|\\x1b|\\033)\[[0-9;]{0,24}[mK]")
_WINDOWS_PATH = regex(r':\\(?<=\b[A-Za-z]:\\)(?![\\"n])')
_ESCAPES = (("\\\\", BLANK + "\0"), ("\\r", BLANK + "\r"), ("\\n", BLANK + "\n"), ("\\t", BLANK + "\t"))


def plain(text: str) -> str:
    """The text as it reads, at the same length: without colours, and without the escapes of JSON or of a repr."""
    if "\x1b" not in text and "\\" not in text:
        return text
    text = _COLOUR.sub(lambda colour: BLANK * len(colour[0]), text)
    # In a Windows path that is not quoted, `\t` and `\n` are no escapes.
    if not _WINDOWS_PATH.search(text):
        for escape, meaning in _ESCAPES:
            text = text.replace(escape, meaning)
        text = text.replace('\\"', BLANK + '"').replace(BLANK + "\0", "\\\\")
    return text


def line_start(text: str, at: int) -> int:
    least = max(0, at - LINE)
    return text.rfind("\n", least, at) + 1 or least


def line_end(text: str, at: int) -> int:
    end = text.find("\n", at, at + LINE)
    return min(len(text), at + LINE) if end < 0 else end


def end_of(pattern: re.Pattern[str], text: str, at: int) -> int:
    """Where a match that begins at a place ends. With none, that place."""
    found = pattern.match(text, at)
    return found.end() if found else at


class Parting:
    """Two plain texts that differ at `i` and `j`, and are equal for `reach` characters before that.

    What stands before a value is read from the recorded text alone, since today's has matched so far.
    """

    def __init__(self, old: str, i: int, new: str, j: int, reach: int, pairs: Pairs, machines: Machines | None) -> None:
        self.old, self.i, self.new, self.j = old, i, new, j
        self.reach, self.pairs, self.machines = reach, pairs, machines
        self.line = line_start(old, i)
        """Where the line begins as the tool printed it."""
        if wrapper := _WRAPPER.search(old[self.line : i]):
            self.line += wrapper.end()
        self._behind = old[max(0, i - min(reach, 130)) : i][::-1]
        self.start, self.old_word, self.new_word = self.token(_WORD)
        """The letters and digits in which the texts part, and where they begin in the recorded one."""

    def token(self, characters: re.Pattern[str]) -> tuple[int, str, str]:
        """Where the run of these characters round the parting begins, and that run on each side."""
        back = end_of(characters, self._behind, 0)
        return (
            self.i - back,
            self.old[self.i - back : end_of(characters, self.old, self.i)],
            self.new[self.j - back : end_of(characters, self.new, self.j)],
        )

    def today(self, start: int) -> int:
        """The place in today's text for one that lies just before the parting in the recorded text."""
        return start - self.i + self.j

    def both(self, pattern: re.Pattern[str], start: int) -> tuple[re.Match[str], re.Match[str]] | None:
        """A match on each side that begins at one place, if they take in the parting."""
        if self.i - start <= self.reach and (old := pattern.match(self.old, start)) and old.end() >= self.i:
            new = pattern.match(self.new, self.today(start))
            if new and new.end() >= self.j and (old.end(), new.end()) != (self.i, self.j):
                return old, new
        return None

    def before(self, start: int, most: int = LINE) -> str:
        """The line up to a place."""
        return self.old[max(self.line, start - most) : start]

    def after(self, end: int, most: int = 40) -> str:
        """The line from a place on."""
        return self.old[end : end + most].partition("\n")[0]

    def label(self, start: int, count: int = 3) -> list[str]:
        """The last words of the field or clause before a value, in lower case. `createdAt` is two words."""
        clause = self.before(start, 48)
        clause = clause[end_of(_ENDS_FIELD, clause, 0) :]
        return [word.lower() for word in _WORDS.findall(_RANDOM.sub("", clause))[-count:]]

    def stretch(self, kind: DriftKind, start: int, old: str, new: str, *, echoes: bool = False) -> Stretch:
        today = self.today(start)
        return Stretch(kind, (start, start + len(old)), (today, today + len(new)), echoes)


def vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())


_QUANTITIES = vocabulary(
    "amount balance total subtotal price cost cents count limit quota quantity size length bytes rows items records "
    "tokens percent percentage pct days weeks months years"
)


def is_quantity(label: list[str]) -> bool:
    """Whether a number is an amount or a count, as in `bytes_received`. In `balance_updated_at` it is not."""
    return bool(_QUANTITIES.intersection(label[-2:])) and label[-1] not in ("at", "id", "time", "timestamp", "ts")
