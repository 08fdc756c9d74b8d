"""Where the values of a JSON text lie, so that one can be cut out or replaced and every other byte left as it is."""

import json
from collections.abc import Iterable, Iterator
from re import DOTALL
from typing import NamedTuple

from wiretape_protocols.patterns import regex

_BETWEEN_VALUES = regex(rb"(?:[ \t\r\n,:]|\xef\xbb\xbf)*+")
_BETWEEN_OBJECTS = regex(rb"[\s,\[\]]*+")
_TOKEN = regex(rb'("(?:[^"\\]++|\\.)*+")(\s*+:)?|[{}]|-?\d[\d.eE+-]*+', DOTALL)
_DECODER = json.JSONDecoder()


class ValueSpan(NamedTuple):
    """The offsets of a value's first byte, and of the one after its last."""

    start: int
    end: int


class JsonText:
    """Finds values in bytes that hold JSON, with the standard library's parser. All offsets count bytes.

    Methods raise ValueError where the text is not JSON, or nests too deeply.
    """

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._text = data.decode("latin-1")  # In Latin-1 an offset in the text is an offset in the bytes.
        self._members: dict[int, dict[str | int, ValueSpan]] = {}

    def end_of_value(self, start: int) -> int:
        try:
            return _DECODER.raw_decode(self._text, start)[1]
        except RecursionError:
            raise ValueError("nested too deeply") from None

    def document(self) -> ValueSpan:
        """The one value that the text consists of."""
        start = self._skip(0)
        end = self.end_of_value(start)
        if self._skip(end) < len(self._data):
            raise ValueError("there is more after the value")
        return ValueSpan(start, end)

    def members(self, opening: int) -> dict[str | int, ValueSpan]:
        """The values of the object or list that opens at an offset. Of two equal keys the later counts."""
        if opening not in self._members:
            self._members[opening] = dict(self._each_member(opening))
        return self._members[opening]

    def find(self, within: ValueSpan, path: Iterable[str | int]) -> ValueSpan:
        """Raises KeyError if there is no such path."""
        for key in path:
            within = self.members(within.start)[key]
        return within

    def objects_in_a_row(self) -> Iterator[ValueSpan]:
        """JSON lines, or the items of a list that may never have been closed. Stops at the first broken one."""
        end = 0
        while (gap := _BETWEEN_OBJECTS.match(self._data, end)) and self._data.startswith(b"{", gap.end()):
            try:
                end = self.end_of_value(gap.end())
            except ValueError:
                return
            yield ValueSpan(gap.end(), end)

    def _each_member(self, opening: int) -> Iterator[tuple[str | int, ValueSpan]]:
        if not self._text.startswith(("{", "["), opening):
            return
        at, index = self._skip(opening + 1), 0
        while not self._text.startswith(("}", "]"), at):
            key: str | int = index
            if self._text[opening] == "{":
                end = self.end_of_value(at)
                key, at = _key(self._data[at:end]), self._skip(end)
            end = self.end_of_value(at)
            yield key, ValueSpan(at, end)
            at, index = self._skip(end), index + 1

    def _skip(self, at: int) -> int:
        return gap.end() if (gap := _BETWEEN_VALUES.match(self._data, at)) else at


def shallow_values(data: bytes, depth: int) -> Iterator[dict[tuple[str, ...], ValueSpan]]:
    """For each outermost object, its strings and numbers down to a depth, by the keys that lead to them.

    This only counts braces, so it passes over whatever stands between tokens: the `data:` of each line of an event,
    say, or the brackets of a batch. It never fails.
    """
    path: list[str] = []
    values: dict[tuple[str, ...], ValueSpan] = {}
    for token in _TOKEN.finditer(data, max(0, data.find(b"{"))):
        if token[0] == b"{":
            path.append("")
        elif token[0] == b"}":
            del path[-1:]
            if not path:
                yield values
                values = {}
        elif 0 < len(path) <= depth:
            if token[2]:
                path[-1] = _key(token[1])
            else:
                values[tuple(path)] = ValueSpan(*token.span())


def _key(string: bytes) -> str:
    text = string.decode(errors="surrogateescape")
    try:
        return str(_DECODER.decode(text))
    except ValueError:
        return text
