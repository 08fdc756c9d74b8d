"""The JSONPath of a rule, and whether it can be applied to one message of a request at a time.

Nearly every such path is plain: names, wildcards and indices. Those are followed here, since importing the library
would add half to replay's start. Any other path goes to the library.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from wiretape_protocols.patterns import regex
from wiretape_protocols.wire.json_paths import selector

type Location = tuple[str | int, ...]

_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_SEGMENT = regex(rf"(\.\.?)({_NAME})|\.\*|\[\*\]|\[(0|[1-9][0-9]{{0,8}})\]")
_FIRST_NAME = regex(rf"\$\.({_NAME})(\[[^$]*|\.[^$]*)", re.DOTALL)


class _Segment(NamedTuple):
    key: str | int | None
    """A name or an index; None is a wildcard."""
    at_any_depth: bool = False


class Reach(NamedTuple):
    """How a path bears on a request's list of turns."""

    spans_turns: bool = False
    """What it selects in one turn may depend on others, so it needs the whole body."""
    removes_turns: bool = False
    turn: int | None = None
    """The index of the one turn that it applies to."""


class IgnorePath:
    """A JSONPath that selects what a match disregards. Raises UsageError on text that is none."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._segments = _plain_segments(text)
        self._library = selector(text) if self._segments is None else None

    def select(self, document: Any, position: int | None = None) -> list[Location]:
        """With `position`, the document's list of turns holds just the turn that stands there in the request."""
        if (segments := self._segments) is None:
            assert self._library
            return self._library(document)
        index = segments[1].key if len(segments) > 1 and not segments[0].at_any_depth else None
        if position is not None and isinstance(index, int):
            if index != position:
                return []
            segments = (segments[0], _Segment(0), *segments[2:])
        found: list[tuple[Location, Any]] = [((), document)]
        for segment in segments:
            found = [each for location, value in found for each in _children(segment, location, value)]
        return [location for location, _ in found]

    def reach(self, turns_field: str) -> Reach:
        if (segments := self._segments) is None:
            return _reach_of_text(self._text, turns_field)
        if not segments or segments[0].key is None:
            return Reach(spans_turns=True)
        if segments[0].key != turns_field:
            return Reach()
        if segments[0].at_any_depth or len(segments) == 1:
            return Reach(spans_turns=True)
        key = segments[1].key
        removes = len(segments) == 2 and not isinstance(key, str)
        return Reach(removes_turns=removes, turn=key if isinstance(key, int) else None)


def _plain_segments(text: str) -> tuple[_Segment, ...] | None:
    segments, position = [], 1
    while match := _SEGMENT.match(text, position):
        segments.append(_Segment(int(match[3]) if match[3] else match[2], at_any_depth=match[1] == ".."))
        position = match.end()
    return tuple(segments) if text.startswith("$") and position == len(text) else None


def _children(segment: _Segment, location: Location, value: Any) -> Iterator[tuple[Location, Any]]:
    key = segment.key
    if isinstance(value, dict):
        children: Any = value.items()
        if isinstance(key, str) and key in value:
            yield (*location, key), value[key]
    elif isinstance(value, list):
        children = enumerate(value)
        if isinstance(key, int) and key < len(value):
            yield (*location, key), value[key]
    else:
        return
    if key is None:
        yield from (((*location, name), child) for name, child in children)
    elif segment.at_any_depth:
        for name, child in children:
            if isinstance(child, dict | list):
                yield from _children(segment, (*location, name), child)


def _reach_of_text(text: str, turns_field: str) -> Reach:
    """A path that begins with a name, and never refers to the root again, stays within that field."""
    match = _FIRST_NAME.fullmatch(text)
    if match and match[1] != turns_field:
        return Reach()
    # A comma may add an index to a filter.
    if match and (match[2].startswith("[*]") or (match[2].startswith("[?") and "," not in text)):
        return Reach(removes_turns=True)
    return Reach(spans_turns=True)
