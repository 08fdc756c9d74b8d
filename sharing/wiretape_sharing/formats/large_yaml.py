"""Loading YAML so that a fault in a large document is found before all of it is built.

Building runs at a few megabytes a second, and libyaml alone at some tens. But a large recording is one long list of
items that are much alike, and a fault makes an item unlike the others. So these are looked at first: the two ends, the
syntax of each item that differs from an earlier one by more than its digits, and one item of each outline. None of that
shows a document to be sound, and it is built whole afterwards.
"""

import re
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from wiretape_protocols.errors import WiretapeError
from wiretape_sharing.formats import plain_yaml
from wiretape_sharing.formats.errors import Unreadable
from wiretape_sharing.formats.plain_yaml import Unclosed, UnknownAnchor

_LARGE = 256 * 1024
"""In characters. A smaller document is built in less than a second, whatever it holds."""
_VALUES_AT_THE_START = 2000
_MOST_VALUES = 100_000
"""In all the items that are looked at for their outlines."""
_BLOCK = 1 << 20
_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")
# The keys of an item's upper levels, each with the kind of its value, and the first signs of anything deeper.
_KIND = r"!\S{0,40}|\{.{0,10}|[\[*]|\w{1,5}(?=\r?\n)"
_UPPER_KEY = re.compile(rf"\n[ -]{{1,12}}[\w\"'-]{{1,40}}:(?: (?:{_KIND})|(?=\r?\n))?")
_TOP_KEY = re.compile(r"\n[\w\"']")
_RARE = ("!!python/object", "!!python/name", "!ruby/object", "[" * 8, "- " * 8, " " * 100)
# Causes that the parser's own words do not name.
_UNSEEN = {
    r"^ *\t": "indent with spaces, not tabs",
    ":\xa0|^ *\xa0": "there is a no-break space here or on the line before",
    r"^(?:```|~~~)": "take out the Markdown fence",
    r"^\s*(?://|/\*)": "neither JSON nor YAML has comments of this kind",
}


class Excerpt(NamedTuple):
    """A document with only some of the items of its long list."""

    value: Any
    source: str
    """Each line of the excerpt has the number here that it has in the whole."""
    skipped: int
    """How many items come before its first."""
    is_cut: bool = False
    """It ends inside an item, so what that one lacks is no fault."""


class _Item(NamedTuple):
    number: int
    start: int
    end: int


def load(text: str, key: str, check: Callable[[Excerpt], object]) -> Any:
    """`key` is a pattern for the top-level key of the long list. `check` raises if an excerpt shows a fault."""
    try:
        return _load(text, key, check)
    except Unreadable as error:
        if not (found := re.match(r"it is not valid YAML: line (\d+): ", str(error))):
            raise
        near = [text[:200].partition("\n")[0], *_lines_up_to(text, int(found[1]))]
        hints = (hint for mark, hint in _UNSEEN.items() if any(re.search(mark, line) for line in near))
        raise Unreadable(found[0] + next(hints, str(error)[found.end() :])) from None


def _lines_up_to(text: str, number: int) -> list[str]:
    """That line and the one before it, without splitting all of a large text."""
    before, start = 0, 0
    while (inside := text.count("\n", start, start + _BLOCK)) + before < number - 2 and start < len(text):
        before, start = before + inside, start + _BLOCK
    return text[start : start + 2 * _BLOCK].split("\n")[max(0, number - 2 - before) : number - before]


def _load(text: str, key: str, check: Callable[[Excerpt], object]) -> Any:
    if len(text) > _LARGE:
        start = plain_yaml.build(text, len(text), _VALUES_AT_THE_START)
        check(Excerpt(start.value, text, 0, start.is_cut))
        if found := re.search(rf"(?m)^{key}: *\r?(\n *- )", text[: _LARGE // 4]):
            _LongList(text, found.start(1), found[1], check).look_over()
        else:
            plain_yaml.check_syntax(_blocks(text, 0, len(text)))
    return plain_yaml.load(text)


class _LongList:
    """The items of a list in block style, found by the dash at their indentation and not by parsing."""

    def __init__(self, text: str, start: int, marker: str, check: Callable[[Excerpt], object]) -> None:
        self._text, self._start, self._marker, self._check = text, start, marker, check
        self._distinct: list[_Item] = []
        # Another list may follow under the next key, with the same dashes.
        next_key = _TOP_KEY.search(text, start + 1)
        self._end = next_key.start() if next_key else len(text)

    def look_over(self) -> None:
        text = self._text
        last = text.rfind(self._marker, 0, self._end)
        if len(text) - last < _LARGE // 4:
            self._check_item(_Item(text.count(self._marker, self._start, last), last, len(text)), _MOST_VALUES)
        plain_yaml.check_syntax(unread := self._without_repeats())
        deque(unread, maxlen=0)  # A check that was given up has not come to every item.
        outlines = [self._outline(item) for item in self._distinct]
        counts, firsts = Counter(outlines), dict(zip(reversed(outlines), reversed(self._distinct), strict=True))
        room = _MOST_VALUES
        for outline in sorted(firsts, key=lambda each: (counts[each], firsts[each].number)):
            if (room := room - self._check_item(firsts[outline], room)) <= 0:
                return

    def _without_repeats(self) -> Iterator[str]:
        """The text with empty lines in place of each item that repeats an earlier one but for its digits."""
        text, start, number = self._text, self._start, 0
        seen: set[int] = set()
        parts, size, was_new = [text[:start]], 0, False
        while start < len(text):
            end = found if (found := text.find(self._marker, start + 1, self._end)) > 0 else len(text)
            item = text[start:end] if end - start <= _BLOCK else ""
            key = hash(item.encode(errors="replace").translate(_TO_ZERO))
            if is_new := not item or key not in seen:
                seen.add(key)
                self._distinct.append(_Item(number, start, end))
            # A parser may meet an item's fault only in the next one.
            parts.append(item if is_new or was_new else "\n" * item.count("\n"))
            size += end - start
            if size > _BLOCK or end == len(text):
                yield "".join(parts)
                yield from () if item else _blocks(text, start, end)
                parts, size = [], 0
            start, number, was_new = end, number + 1, is_new

    def _outline(self, item: _Item) -> int:
        text = self._text[item.start : min(item.end, item.start + _BLOCK)]
        keys = _UPPER_KEY.findall(text)
        in_flow_style = re.findall(r"\w+: ?[\[{!]?", text[:2000]) if len(keys) < 2 else ()
        return hash((*keys, *in_flow_style, *map(text.__contains__, _RARE), item.end - item.start > _LARGE))

    def _check_item(self, item: _Item, most_values: int) -> int:
        """Returns how many values that took."""
        text = self._text
        head, own = text[: self._start], text[item.start : item.end]
        try:
            return self._check_source(head + own, item, most_values)
        except UnknownAnchor:  # Its anchor is in an item that was left out.
            return own.count("\n")
        except WiretapeError:
            # Counting the lines before it takes a while, so it is left until there is a fault to name.
            lines = "\n" * text.count("\n", self._start, item.start)
            with suppress(Unclosed):  # The dash that seemed to end it may stand inside a quoted text.
                self._check_source(head + lines + own, item, most_values)
            return most_values

    def _check_source(self, source: str, item: _Item, most_values: int) -> int:
        built = plain_yaml.build(source, len(self._text), min(most_values, _VALUES_AT_THE_START))
        self._check(Excerpt(built.value, source, item.number, built.is_cut))
        return built.values


def _blocks(text: str, start: int, end: int) -> Iterator[str]:
    return (text[at : min(at + _BLOCK, end)] for at in range(start, end, _BLOCK))
