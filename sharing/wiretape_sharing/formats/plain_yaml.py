"""YAML as plain data, within bounds.

Values are built from the parser's events, so no tag can construct anything, and depth and aliases are counted
before they cost anything. An unquoted scalar stays text until `typed` is asked: a header `1.10` is not `1.1`.
"""

import base64
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import yaml

from wiretape_sharing.formats.errors import Unreadable

MAX_DEPTH = 200
MAX_GROWTH = 20
"""How many times its own size a document may become through aliases."""
_ANY_DOCUMENT_MAY_REACH = 4 * 1024 * 1024
_COST_OF_A_VALUE = 8
_MAX_DOCUMENTS = 100
_DEEP, _MOST_DEEP_VALUES = 50, 10_000
"""Deep values are slow to parse, and no recording has many."""
_SLOWEST_PER_SECOND = 8 * 1024 * 1024
_LOADER: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)

_STANDARD = "tag:yaml.org,2002:"
_BINARY = re.compile(r"!?binary|python/bytes")
_TEXT = re.compile(r"!|str|timestamp|python/(?:str|unicode)|!ruby/(?:string|sym)\S*|!str")
_TYPED = re.compile(r"(?:python/)?(?:int|long|float|bool|null|none)")
_COLLECTION = re.compile(r"!|map|seq|python/(?:tuple|list|dict)|!ruby/(?:hash|array)\S*")
# How vcrpy writes a file that was uploaded. The bytes are the first item of its `state`.
_UPLOAD = "python/object/new:_io.BytesIO"
_NULLS = ("", "~", "null", "Null", "NULL")


class Unquoted(str):
    """A scalar that had no quotes, and so may have been meant as a number or a boolean."""

    __slots__ = ()


class Built(NamedTuple):
    """A document, or as much of it as was asked for."""

    value: Any
    values: int
    """How many values it has."""
    is_cut: bool
    """It ends inside an item of its long list."""


class UnknownAnchor(Unreadable):
    """In an excerpt, the anchor may be in the part that was left out."""


class Unclosed(Unreadable):
    """The text ends inside quotes. In an excerpt, they may be closed in the part that was left out."""


def load(text: str) -> Any:
    """Raises Unreadable."""
    return build(text, len(text)).value


def build(text: str, size: int, enough: int | None = None) -> Built:
    """`size` is that of the whole document. After `enough` values, it ends with the item that it is in, if it can.

    Raises Unreadable.
    """
    events = yaml.parse(_Blocks(iter([text])), _LOADER)
    builder, found = _Builder(events, max(_ANY_DOCUMENT_MAY_REACH, MAX_GROWTH * size), enough), []
    with _as_unreadable():
        starts = (event for event in events if isinstance(event, yaml.DocumentStartEvent))
        for number, start in enumerate(starts):
            if number > _MAX_DOCUMENTS:
                raise _refusal(start, f"it holds over {_MAX_DOCUMENTS} YAML documents, and a cassette is one")
            if (document := builder.value(next(events), 0)) is not None:
                found.append(document)
            if builder.has_enough:
                break
    if len(found) > 1:
        raise Unreadable(f"it holds {len(found)} YAML documents, and a cassette is one")
    return Built(found[0] if found else None, builder.values, builder.is_cut)


def check_syntax(blocks: Iterator[str]) -> None:
    """libyaml alone is twenty times as fast as building the values."""
    if hasattr(_LOADER, "raw_parse"):
        with _as_unreadable(), suppress(_TooLong):
            _LOADER(_Blocks(blocks, timed=True)).raw_parse()


@contextmanager
def _as_unreadable() -> Iterator[None]:
    try:
        yield
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        kind = Unclosed if "quoted scalar" in str(error.context) and "end of" in str(error.problem) else Unreadable
        raise kind(f"it is not valid YAML: {line}{error.problem}") from None
    except (yaml.YAMLError, ValueError):
        raise Unreadable("it is not valid YAML: it holds a character that YAML forbids") from None


class _TooLong(Exception):
    """A quick look is given up. The document is neither sound nor unsound for it."""


class _Blocks:
    """A text as a file, so that the parser makes no copy of it.

    Some releases of libyaml slow down without bound in deep brackets. A `timed` reading is given up then, and leaves
    the document to the builder, which counts the depth.
    """

    def __init__(self, blocks: Iterator[str], *, timed: bool = False) -> None:
        self._blocks, self._text, self._at = filter(None, blocks), "", 0
        self._size = self._waited = 0.0
        self._began = time.thread_time() if timed else None

    def read(self, size: int) -> str:
        now = time.thread_time()
        if self._began is not None and now - self._began - self._waited > 0.2 + self._size / _SLOWEST_PER_SECOND:
            raise _TooLong
        if self._at >= len(self._text):
            self._text, self._at = next(self._blocks, ""), 0
            self._waited += time.thread_time() - now
        self._size += min(size, len(self._text) - self._at)
        self._at += size
        return self._text[self._at - size : self._at]


def typed(value: Any) -> Any:
    """With the numbers and booleans that PyYAML meant. Raises ValueError."""
    if isinstance(value, dict):
        return {key: typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [typed(item) for item in value]
    if isinstance(value, Unquoted):
        if re.fullmatch(r"[-+]?(?:0|[1-9][0-9]*)", value):
            return int(value)
        if re.fullmatch(r"[-+]?[0-9]+\.[0-9]*(?:[eE][-+][0-9]+)?", value):
            return float(value)
        return {"true": True, "false": False}.get(value.lower(), value)
    return value


class _Builder:
    def __init__(self, events: Iterator[Any], budget: int, enough: int | None) -> None:
        self.has_enough = self.is_cut = False
        self.values = self._deep_values = 0
        self._enough = enough
        self._events = events
        self._budget = budget
        self._size = self._deepest = 0
        self._anchors: dict[str, tuple[Any, int, int]] = {}

    def value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise UnknownAnchor(str(_refusal(event, "an alias refers to itself or to nothing")))
            value, size, height = self._anchors[event.anchor]
            self._charge(event, size, depth + height)
            return value
        size, deepest, self._deepest = self._size, self._deepest, depth
        self._charge(event, _COST_OF_A_VALUE + len(getattr(event, "value", "")), depth)
        tag = (event.tag or "").removeprefix(_STANDARD)
        value = _scalar(event, tag) if isinstance(event, yaml.ScalarEvent) else self._collection(event, tag, depth)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._size - size, self._deepest - depth)
        self._deepest = max(deepest, self._deepest)
        return value

    def _collection(self, start: Any, tag: str, depth: int) -> Any:
        if tag and tag != _UPLOAD and not _COLLECTION.fullmatch(tag):
            raise _foreign(start, tag)
        items = []
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            items.append(self.value(event, depth + 1))
            if self._enough and self._stops(self._enough, is_between_items=depth <= 1 and len(items) % 2 == 0):
                break
        if isinstance(start, yaml.SequenceStartEvent):
            return items
        mapping = _mapping(start, items[: len(items) // 2 * 2])  # One that is cut may end with a key.
        if tag == _UPLOAD and isinstance(state := mapping.get("state"), list) and state:
            return state[0]
        return mapping

    def _stops(self, enough: int, *, is_between_items: bool) -> bool:
        self.is_cut |= not self.has_enough and self.values > 10 * enough
        self.has_enough |= self.is_cut or (is_between_items and self.values > enough)
        return self.has_enough

    def _charge(self, event: Any, size: int, depth: int) -> None:
        self._size += size
        self.values += 1
        self._deepest = max(self._deepest, depth)
        self._deep_values += depth > _DEEP
        if self._deep_values > _MOST_DEEP_VALUES:
            raise _refusal(event, f"over {_MOST_DEEP_VALUES:,} of its values nest deeper than {_DEEP} levels")
        if depth > MAX_DEPTH:
            raise _refusal(event, f"it nests deeper than {MAX_DEPTH} levels")
        if self._size > self._budget:
            raise _refusal(event, f"aliases make it over {MAX_GROWTH} times as large")


def _mapping(start: Any, items: list[Any]) -> dict[str, Any]:
    own: dict[str, Any] = {}
    merged: dict[str, Any] = {}
    for key, value in zip(items[::2], items[1::2], strict=True):
        if isinstance(key, list | dict):
            raise _refusal(start, "a key is not text")
        if isinstance(key, Unquoted) and key == "<<":
            for other in reversed(value) if isinstance(value, list) else [value]:
                if not isinstance(other, dict):
                    raise _refusal(start, "<< merges something that is not a mapping")
                merged |= other
            continue
        name = key.decode("latin-1") if isinstance(key, bytes) else "null" if key is None else str(key)
        if name in own:
            raise _refusal(start, f"the mapping that begins here has the key {name[:40]!r} twice")
        own[name] = value
    return merged | own


def _scalar(event: Any, tag: str) -> Any:
    if _BINARY.fullmatch(tag):
        try:
            return base64.b64decode("".join(event.value.split()), validate=True)
        except ValueError:
            raise _refusal(event, "a binary value is not base64") from None
    if _TEXT.fullmatch(tag) or (not tag and event.style):
        return event.value
    if tag and not _TYPED.fullmatch(tag):
        raise _foreign(event, tag)
    return None if event.value in _NULLS else Unquoted(event.value)


def _foreign(event: Any, tag: str) -> Unreadable:
    return _refusal(event, f"the tag {tag[:80]} asks for an object, and wiretape reads only plain data")


def _refusal(event: Any, why: str) -> Unreadable:
    return Unreadable(f"line {event.start_mark.line + 1}: {why}")
