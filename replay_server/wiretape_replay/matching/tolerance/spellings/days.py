"""The day of one run against the day of another.

A date is read whole on each side before it is judged. So `December 25` is not taken for the day of recording where
`, 1999` follows, nor `2026` for its year in `2026-03-01`.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cache
from typing import NamedTuple

from wiretape_protocols.patterns import regex
from wiretape_replay.matching.tolerance.drift import DriftKind, Stretch
from wiretape_replay.matching.tolerance.spellings import ESCAPE
from wiretape_replay.matching.tolerance.spellings.languages import Name, months, weekdays

_REACH = 56
"""No date is longer."""

# Dates are looked for in an outline of the text, which has the same length. There a month's name is a run of M, and
# a weekday's of W. One of S is a foreign weekday's abbreviation, which may be an English word, and one of X is that or
# a month. Other words are in small letters. An escape is the character that it stands for, and then tildes.
_WORD = r"星期.|周[一二三四五六日]|.曜日|.요일|[A-Za-zÀ-ÖØ-öø-žЀ-џ]+(?:-feira)?"
_OUTLINED = regex(rf"({ESCAPE}|\\/)|{_WORD}")
_A_MONTH = regex(r"[MX]")
_FIELD = regex(r"[0-9]+|[MWSX]+")
_AT_PARTING = regex(rf"(?:{ESCAPE})|([0-9]+|{_WORD})")

_GAP = r"[ ,.+/_~\xa0-]{1,7}(?:(?:of|del?|the|den)[ +~]{1,3})?"
_MARK = r"[-/._]~{0,2}"
_MONTH = r"[MX]+"
_DAY = r"\d\d?(?:st|nd|rd|th|er|º)?(?![\da-z]|:\d\d\b(?!:))"
_YEAR = r"(?:1[6-9]|2[01])\d\d(?!\d)"
_CLOCK = r",?\ (?:at\ )?\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:\ [ap]m)?(?:\ [a-zMSX]{2,5}|\ [-+]\d{2,4})?(?=\ )"
_THEN_YEAR = rf"(?:(?P<clock>{_CLOCK})?{_GAP}{_YEAR}|{_MARK}\d\d(?![\d:]))?"
_DATE = regex(
    rf"""(?<![\dA-Za-z])(?=(?P<date>
        (?:(?:W+{_GAP}|[SX]+{_GAP}(?=\d\d?\D))?(?:
            \d{{4}}\ ?[年년]\ ?\d\d?\ ?[月월](?:\ ?\d\d?\ ?[日일])? | \d\d?\ ?[月월]\ ?\d\d?\ ?[日일]
          | (?<!\d[./])(?:\d{{4}}{_MARK}\d\d?{_MARK}\d\d? | \d\d?{_MARK}\d\d?{_MARK}(?:\d{{4}}|\d\d))(?!\d|\.\d)
          | \d{{4}}\.\ \d\d?\.\ \d\d?(?!\d) | \d\d?\.\ \d\d?\.\ {_YEAR}
          | (?<!\d\.)(?P<compact>\d{{8}})(?=(?:\d{{4}}|\d{{6}})?(?!\d|\.\d))
          | {_YEAR}(?:{_MARK}{_MONTH}{_MARK}|\ {_MONTH}\ )\d\d?(?!\d)
          | \d\d{_MONTH}(?:{_YEAR}|\d\d(?!\d))
          | (?:{_DAY}{_GAP}{_MONTH}|{_MONTH}{_GAP}{_DAY}){_THEN_YEAR}
        )(?:,?\ ?[(\uff08]?W+)?)
      | W+{_GAP}(?:\d\d?[/.]\d\d?(?![./]?\d)|\d\d?(?:st|nd|rd|th))
      | {_MONTH}{_GAP}{_YEAR}
      | (?<![\d][-/.,:])(?<![$€£\#])(?:{_YEAR}(?:[-/]\d\d|年)?|\d\d?/{_YEAR})(?![-/.,:]?\d)
      | (?P<relative>(?:next|last|every)\ )?W+
    )(?:(?<=[日일月월年])|(?![A-Za-z])|(?=t\d)))""",
    re.VERBOSE | re.ASCII,
)
_ORDERS = {3: ("ymd", "dmy", "mdy"), 2: ("md", "dm", "my", "ym"), 1: ("y", "d"), 0: ("",)}
"""In which order the fields other than the weekday can stand, by their number."""
_NOT_SPELLING = regex(r"(?<=#)(?:er|º)|(?<= ) +")
_ORDINAL = regex(r"#(?:st|nd|rd)")


class _Date(NamedTuple):
    """A date as it stands in a text."""

    span: tuple[int, int]
    """If a clock stands inside it, of the part on one side of that."""
    frame: str
    """What stands around its fields."""
    fields: tuple[str, ...]
    weekdays: tuple[str, ...]

    def is_one_of(self, days: set[date], order: str) -> bool:
        return any(
            all(day.weekday() in _numbers(weekdays(), word) for word in self.weekdays)
            and all(_says(field, part, day, len(order)) for field, part in zip(self.fields, order, strict=True))
            for day in days
        )

    def is_spelled_like(self, other: "_Date") -> bool:
        return (
            self.frame == other.frame
            and all(_alike(a, b, months()) for a, b in zip(self.fields, other.fields, strict=False))
            and all(_alike(a, b, weekdays()) for a, b in zip(self.weekdays, other.weekdays, strict=False))
            and (len(self.fields), len(self.weekdays)) == (len(other.fields), len(other.weekdays))
        )


class Days:
    """The days of two runs. `clocks` has a set for each run by UTC, and again by each machine's own clock."""

    def __init__(self, clocks: Sequence[tuple[set[date], set[date]]]) -> None:
        self._clocks = [(ours, theirs) for ours, theirs in clocks if len(ours | theirs) > 1]
        days = {day for pair in self._clocks for days in pair for day in days}
        self._numbers = {number for day in days for number in (day.day, day.month, day.year, day.year % 100)}
        self._years = {str(day.year) for day in days}

    def explain(self, recorded: str, i: int, received: str, j: int) -> Iterator[Stretch]:
        if not (self._clocks and self._may_be_at(recorded, i) and self._may_be_at(received, j)):
            return
        for old in _dates_at(recorded, i):
            for new in _dates_at(received, j):
                lead = i - old.span[0]
                if (
                    lead == j - new.span[0]
                    and recorded[slice(*old.span)] != received[slice(*new.span)]
                    and recorded[i - lead : i] == received[j - lead : j]
                    and old.is_spelled_like(new)
                    and self._are_the_days(old, new)
                ):
                    yield Stretch(DriftKind.DAY, old.span, new.span)

    def _are_the_days(self, old: _Date, new: _Date) -> bool:
        return any(
            old.is_one_of(ours, order) and new.is_one_of(theirs, order)
            for order in _ORDERS.get(len(old.fields), ())
            for ours, theirs in self._clocks
        )

    def _may_be_at(self, text: str, at: int) -> bool:
        """Whether a field of one of the days touches that place. Most places fail here, at little cost."""
        for match in _AT_PARTING.finditer(text, max(at - 14, 0), at + 15):
            if match.start() > at + 1:
                break
            if match.end() >= at and (word := match[1]):
                if not word.isdecimal():
                    if word.lower() in _outlines():
                        return True
                elif int(word) in self._numbers or word[:4] in self._years or word[4:] in self._years:
                    return True
        return False


def _dates_at(text: str, at: int) -> Iterator[_Date]:
    """The dates that hold that place or end at it, without those that are part of a longer one."""
    base = max(at - 2 * _REACH, 0)
    window, at = text[base : at + _REACH], at - base
    outline = _OUTLINED.sub(_outline, window)
    done = -1
    for start in range(max(at - _REACH, 0), at + 1):
        if outline[start : start + 1] in " ~" or not (match := _DATE.match(outline, start)):
            continue
        end = match.end("date")
        if end > done:
            done = end
            if end >= at and not match["relative"] and (found := _read(match, window, at)):
                yield found._replace(span=(base + found.span[0], base + found.span[1]))


def _read(match: re.Match[str], window: str, at: int) -> _Date | None:
    outline, (start, end) = match.string, match.span("date")
    parts = [(start, match.start("clock")), (match.end("clock"), end)] if match["clock"] else [(start, end)]
    fields: list[str] = []
    days: list[str] = []
    for part in parts:
        for field in _FIELD.finditer(outline, *part):
            word, letter = window[field.start() : field.end()], field[0][0]
            if letter in "WS" or (letter == "X" and _A_MONTH.search(outline, field.end(), part[1])):
                days.append(word)
            elif match["compact"]:
                word = word[:8]
                is_year_first = word[:2] in ("19", "20") and word[4:6] <= "12"
                fields += (word[:4], word[4:6], word[6:]) if is_year_first else (word[:2], word[2:4], word[4:])
            else:
                fields.append(word)
    frame = _FIELD.sub("#", "@".join(outline[slice(*part)] for part in parts))
    frame = _ORDINAL.sub("#th", _NOT_SPELLING.sub("", frame))
    span = next((part for part in parts if part[0] <= at <= part[1]), None)
    return span and _Date(span, frame, tuple(fields), tuple(days))


def _outline(match: re.Match[str]) -> str:
    word = match[0]
    if match[1]:
        meant = chr(int(word[1:], 16)) if word[0] == "%" else "/" if word == "\\/" else "\n"
        return meant.lower().ljust(len(word), "~")
    small = word.lower()
    if letter := _outlines().get(small):
        return letter * len(word)
    return small if word.isascii() else "z" * len(word)


@cache
def _outlines() -> dict[str, str]:
    letters = dict.fromkeys(months(), "M")
    for word, names in weekdays().items():
        is_sure = any(name.language == "en" or not name.is_short for name in names)
        letters[word] = "X" if word in letters else "W" if is_sure else "S"
    return letters


def _numbers(table: dict[str, set[Name]], word: str) -> set[int]:
    return {name.number for name in table.get(word.lower(), ())}


def _says(field: str, part: str, day: date, count: int) -> bool:
    if not field.isdecimal():
        return part == "m" and day.month in _numbers(months(), field)
    if part == "y":
        return field == str(day.year) or (count == 3 and field == f"{day.year % 100:02}")
    return len(field) <= 2 and int(field) == (day.month if part == "m" else day.day)


def _alike(ours: str, theirs: str, table: dict[str, set[Name]]) -> bool:
    """Whether two fields are numbers of one sort, or names in one language, length and case."""
    if ours.isdecimal() or theirs.isdecimal():
        return ours.isdecimal() == theirs.isdecimal() and (len(ours) > 2) == (len(theirs) > 2)
    old, new = ({name[1:] for name in table.get(word.lower(), ())} for word in (ours, theirs))
    return bool(old & new) and (ours.islower(), ours.isupper()) == (theirs.islower(), theirs.isupper())
