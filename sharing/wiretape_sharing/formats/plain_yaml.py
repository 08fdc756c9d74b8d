"""YAML as plain data, within bounds.

Values are built from the parser's events, so no tag can construct anything, and depth and aliases are counted
before they cost anything. An unquoted scalar stays text until `typed` is asked: a header `1.10` is not `1.1`.
"""

import base64
import re
from collections.abc import Iterator
from typing import Any

import yaml

from wiretape_sharing.formats.errors import Unreadable

MAX_DEPTH = 200
MAX_GROWTH = 20
"""How many times its own size a document may become through aliases."""
_ANY_DOCUMENT_MAY_REACH = 4 * 1024 * 1024
_COST_OF_A_VALUE = 8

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


def load(text: str) -> Any:
    events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    builder = _Builder(events, max(_ANY_DOCUMENT_MAY_REACH, MAX_GROWTH * len(text)))
    try:
        found = [builder.value(next(events), 0) for event in events if isinstance(event, yaml.DocumentStartEvent)]
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise Unreadable(f"it is not valid YAML: {line}{error.problem}") from None
    except (yaml.YAMLError, ValueError):
        raise Unreadable("it is not valid YAML: it holds a character that YAML forbids") from None
    found = [document for document in found if document is not None]
    if len(found) > 1:
        raise Unreadable(f"it holds {len(found)} YAML documents, and a cassette is one")
    return found[0] if found else None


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
    def __init__(self, events: Iterator[Any], budget: int) -> None:
        self._events = events
        self._budget = budget
        self._size = self._deepest = 0
        self._anchors: dict[str, tuple[Any, int, int]] = {}

    def value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise _refusal(event, "an alias refers to itself or to nothing")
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
        if isinstance(start, yaml.SequenceStartEvent):
            return items
        mapping = _mapping(start, items)
        if tag == _UPLOAD and isinstance(state := mapping.get("state"), list) and state:
            return state[0]
        return mapping

    def _charge(self, event: Any, size: int, depth: int) -> None:
        self._size += size
        self._deepest = max(self._deepest, depth)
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
