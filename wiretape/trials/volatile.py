"""The narrowest rules for what differs between two replays of the same code.

Such a value changes by itself, whatever it looks like. One that is the same in both replays, and differs only from the
recording, is someone's change and gets no rule here. A pattern has the shape that the values were seen to have, and
is anchored by the words around them.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from wiretape_protocols.patterns import regex
from wiretape_protocols.providers import TURNS_FIELDS
from wiretape_replay.matching.difference import ABSENT, Difference
from wiretape_replay.matching.rules import Rule, RuleKind
from wiretape_replay.matching.suggest import at_any_index, escaped, unordered_at
from wiretape_replay.matching.tolerance.alignment import align
from wiretape_replay.matching.tolerance.pairs import Pairs

# Splitting by this gives words at the even indices. A time, a decimal and an id with hyphens are one word each.
_BETWEEN_WORDS = regex(r"""((?:[\s"'`<>()\[\]{},;=|/\\?&#*]|(?<!\d):|:(?!\d)|[.!](?!\S))+)""")
_PLAIN_WORD = regex(r"[^\W\d]+(?:[.-][^\W\d]+)*")
_PREFIX = regex(r"(?:[A-Za-z]+[-_.])+|tmp|[$@~]")
_SUFFIX = regex(r"(?:\.[a-z]\w*)*%?\Z")
_UNIT = regex(r"[\d.]+([a-zµA-Z]{1,3})")
_IN_A_TURN = regex(rf"\$\.(?:{'|'.join(TURNS_FIELDS)})(?:\[|$)")
_HOLDS_ANYTHING = regex(r"(?:\.(?:content|text|output|result|response|arguments|prompt|input|system|query)|\d\])$")
# An answer refers to the items of these by their positions.
_POSITIONAL = regex(r"(?i)(?:^\$|\.(?:inputs?|documents|texts|passages|requests|instances|prompts?|q|params))$")
_MASKED = "\u2039"
_LONGEST_VALUE = 200
_ANCHOR_WORDS = 2
_FARTHEST_ANCHOR = 6
"""In words."""


class _Stretch(NamedTuple):
    """Where one line differs: the words from `start` up to `end` of the recorded line, and what each replay had."""

    start: int
    end: int
    values: tuple[str, str, str]


def rules_for(first: Difference, second: Difference | None, *, under_noise: bool) -> tuple[Rule, ...]:
    """Takes how two replays differed from the recording at one path. `second` is None if that one did not."""
    path = first.path
    texts = (first.recorded, first.received, second.received if second else first.recorded)
    if texts[1] == texts[2] or path.startswith("header "):
        return ()
    if first.is_reordered:
        return () if _POSITIONAL.search(path) else (unordered_at(path),)
    is_text = first.in_text and ABSENT not in texts
    if is_text and any(len(_words(text)) > 1 for text in texts):
        return _masks(texts, under_noise=under_noise)
    if path.startswith("query "):
        return (Rule(RuleKind.IGNORE_QUERY, path.removeprefix("query ")),)
    if not path.startswith("$") or path == "$":
        return _masks(texts, under_noise=under_noise) if is_text else ()
    if is_text and _IN_A_TURN.match(path) and "{" in _shape(texts)[0]:  # An id, which the model may go on to use.
        return _masks(texts, under_noise=under_noise)
    if not _HOLDS_ANYTHING.search(path):
        return (Rule(RuleKind.IGNORE, at_any_index(path)),)
    # To ignore a list's item that is not always there would take another in its place.
    return (Rule(RuleKind.IGNORE, path),) if ABSENT not in texts and not path.endswith("]") else ()


def _masks(texts: Sequence[str], *, under_noise: bool) -> tuple[Rule, ...]:
    split = [text.split("\n") for text in texts]
    if len(set(map(len, split))) > 1:
        return ()
    patterns: list[str] = []
    differing = [lines for lines in zip(*split, strict=True) if len(set(lines)) > 1]
    for lines in (lines for lines in differing if lines[1] != lines[2]):
        words = list(map(_words, lines))
        stretches = list(_stretches(words))
        if pattern := _any_order(words, stretches):
            patterns.append(pattern)
            continue
        for stretch in stretches:
            _, one, other = stretch.values
            is_usable = all(0 < len(value) <= _LONGEST_VALUE and _MASKED not in value for value in stretch.values)
            # The first is known to count. Should a later one count too, it will be the first in another trial.
            is_first = lines is differing[0] and stretch is stretches[0]
            if one != other and is_usable and (is_first or not under_noise or not _is_noise(words[0], stretch)):
                patterns.append(_pattern(words[0], stretch, stretches, is_alone=len(split[0]) == 1))
    return tuple(Rule(RuleKind.MASK, pattern) for pattern in dict.fromkeys(patterns))


def _words(line: str) -> list[str]:
    return _BETWEEN_WORDS.split(line)


def _stretches(lines: Sequence[list[str]]) -> Iterator[_Stretch]:
    """Each word that differs; or, where the lines are not built alike, all from the first such word to the last."""
    recorded, one, other = lines
    if recorded[1::2] == one[1::2] == other[1::2]:
        columns = enumerate(zip(recorded, one, other, strict=True))
        yield from (_Stretch(at, at + 1, values) for at, values in columns if len(set(values)) > 1)
        return
    shortest = min(map(len, lines))
    start = min(_shared(one, other), shortest - 1)
    tail = min(_shared(one[::-1], other[::-1]), shortest - start - 1)
    first, second, third = (line[start : len(line) - tail] for line in lines)
    # A word that both replays have in there is steady, and must go on counting.
    if not any(set(second[start % 2 :: 2]) & set(third[start % 2 :: 2])):
        yield _Stretch(start, len(recorded) - tail, ("".join(first), "".join(second), "".join(third)))


def _shared(one: Sequence[str], other: Sequence[str]) -> int:
    """How many items, or characters, both begin with."""
    return sum(takewhile(bool, map(eq, one, other)))


def _is_noise(words: list[str], stretch: _Stretch) -> bool:
    before, after = "".join(words[: stretch.start]), "".join(words[stretch.end :])
    one, other = (before + value + after for value in stretch.values[1:])
    return align(one, other, Pairs(), None, is_result=True).mismatch is None


def _any_order(lines: Sequence[list[str]], stretches: list[_Stretch]) -> str:
    """The pattern for a set that was written out: its own words, in any order."""
    recorded = lines[0]
    if len(stretches) < 2 or any(sorted(line) != sorted(recorded) for line in lines):
        return ""
    start, end = stretches[0].start, stretches[-1].end
    joins = {join for join in recorded[start + 1 : end : 2] if join.strip()}
    # An item at either end may have stayed in its place by chance.
    while start and recorded[start - 1] in joins:
        start -= 2
    while end < len(recorded) and recorded[end] in joins:
        end += 2
    items = recorded[start:end:2]
    word = f"(?:{'|'.join(map(escaped, sorted(set(items), key=lambda item: (-len(item), item))))})"
    join = "|".join(map(escaped, sorted(set(recorded[start + 1 : end : 2]))))
    return f"{word}(?:(?:{join}){word}){{{len(items) - 1}}}"


def _pattern(words: list[str], stretch: _Stretch, others: list[_Stretch], *, is_alone: bool) -> str:
    """`is_alone` says that the line is the whole text."""
    varying = {at for other in others for at in range(other.start, other.end)}
    lead, leading_words = _anchor(words, range(stretch.start - 1, -1, -1), varying, _ANCHOR_WORDS)
    value, suffix = _shape(stretch.values)
    # A number or a word could be anything, so what follows it is asked for too.
    wanted = _ANCHOR_WORDS if not leading_words else int("{" not in value and not suffix)
    trail, trailing_words = _anchor(words, range(stretch.end, len(words)), varying, wanted)
    opening = "" if leading_words or len(lead) < stretch.start else "^" if is_alone else "(?m)^"
    if leading_words or trailing_words:
        trail = trail if trailing_words else [r"\b"] if stretch.values[0][-1].isalnum() and "{" in value else []
    elif stretch.end + len(trail) == len(words):
        trail.append("$")
    return f"{opening}{''.join(reversed(lead))}(?P<value>{value}){suffix}{''.join(trail)}"


def _anchor(words: list[str], outward: range, varying: set[int], wanted: int) -> tuple[list[str], int]:
    """Patterns for what stands on one side of a value, nearest first, and how many plain words they hold."""
    parts: list[str] = []
    found = size = 0
    for at in outward[: 2 * _FARTHEST_ANCHOR] if wanted else ():
        is_plain = at not in varying and _PLAIN_WORD.fullmatch(words[at])
        if at % 2 or not words[at]:
            # A table's padding goes with the width of its values.
            parts.append(re.sub(r"[ \t]{2,}|\t", r"\\s+", escaped(words[at])).replace("\r", r"\r"))
        elif is_plain:
            parts.append(escaped(words[at]))
            found, size = found + 1, len(parts)
            if found == wanted:
                break
        elif found:
            break
        else:
            parts.append(r"\S+" if re.search(rf"[\w{_MASKED}]", words[at]) else escaped(words[at]))
    return parts[:size] if found else parts, found


def _shape(values: Sequence[str]) -> tuple[str, str]:
    """A pattern for the values, and one for a unit or an extension that they all end in."""
    alike = min(min(_shared(values[0], value), len(value) - 1) for value in values)
    prefix = match[0] if (match := _PREFIX.match(values[0], 0, alike)) else ""
    units = {match[1] if (match := _UNIT.fullmatch(value)) else "" for value in values}
    endings = {match[0] if (match := _SUFFIX.search(value, len(prefix) + 1)) else "" for value in values}
    suffix = next((ending for found in (units, endings) if len(found) == 1 and (ending := found.pop())), "")
    cores = [value[len(prefix) : len(value) - len(suffix)] for value in values]
    seen, sizes = "".join(cores), set(map(len, cores))
    size = sizes.pop() if len(sizes) == 1 else 0
    if seen.isdecimal() and seen.isascii():
        core = rf"\d{{{size}}}" if size and prefix[:1].isalpha() else r"\d+"  # With a prefix it is an id.
    elif re.fullmatch(r"[0-9.]+", seen):
        core = r"[\d.]+"
    elif size >= 10 or (size >= 6 and (prefix or re.search(r"\d", seen))):
        core = f"[{_characters(seen, is_id=True)}]{{{size}}}"
    else:
        core = f"[{_characters(seen, is_id=False)}]+"
    return escaped(prefix) + core, escaped(suffix)


def _characters(seen: str, *, is_id: bool) -> str:
    """The inside of a character class. Three values show only some of the characters that an id may have."""
    if is_id and re.fullmatch(r"[0-9a-f]+", seen):
        return "0-9a-f"
    ranges = [each for each in ("A-Z", "a-z", "0-9") if re.search(f"[{each}]", seen) or (is_id and each == "0-9")]
    others = set(re.sub(r"[A-Za-z0-9]", "", seen)) | set("_-" if is_id and "a-z" in ranges else "")
    letters = [r"\pL"] if any(char.isalpha() for char in others) else []
    marks = [re.escape(char) if char.isascii() else char for char in sorted(others) if not char.isalpha()]
    return "".join(ranges + letters + marks)
