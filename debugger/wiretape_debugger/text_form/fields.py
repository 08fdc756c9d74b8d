"""The values of a loaded text, each with its place, so that a fault can name its line.

A message never quotes a value: it may be a key that was pasted in.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from enum import StrEnum
from typing import Any

import yaml

from wiretape_protocols.errors import UsageError
from wiretape_protocols.providers.call import Place
from wiretape_sharing.formats import large_yaml
from wiretape_sharing.formats.errors import Unreadable

_OF_THE_WRONG_KIND = re.compile(r"must be (?:a mapping|a list|text)|is not a known key")


class InvalidText(UsageError):
    """The text is not a run."""


@dataclass(frozen=True, slots=True)
class Field:
    """One value of a run's text, with its place in that text.

    Start from `document`, go down with `keys` and `items`, and take the value as the type that it should be with
    `text`, `number` and the like. Each of them raises an `InvalidText` that names the line.
    """

    value: Any
    source: str
    place: Place = ()

    def fault(self, why: str, lines_down: int = 0) -> InvalidText:
        return InvalidText(f"line {_line_of(self.source, self.place, lines_down)}: {why}")

    def must(self, be: str) -> InvalidText:
        name = next((part for part in reversed(self.place) if isinstance(part, str)), "")
        subject = _shown(name) if name else "the text"
        within = "an item of " if self.place and isinstance(self.place[-1], int) else ""
        return self.fault(f"{within}{subject} must be {be}")

    def pairs(self) -> dict[str, "Field"]:
        if not isinstance(self.value, dict | None):
            raise self.must("a mapping of keys to values")
        return {key: Field(value, self.source, (*self.place, key)) for key, value in (self.value or {}).items()}

    def keys(self, *known: str) -> "FieldMap":
        found = FieldMap(self)
        for key, field in self.pairs().items():
            if (name := key.lower()) not in known:
                nearest = get_close_matches(name[:80], known, n=1, cutoff=0)[0]
                raise field.fault(f"{_shown(key)} is not a known key here. The nearest known one is `{nearest}`")
            if found.setdefault(name, field) is not field:
                raise field.fault(f"`{name}` is given twice")
        return found

    def items(self) -> list["Field"]:
        if not isinstance(self.value, list | None):
            raise self.must("a list")
        return [Field(value, self.source, (*self.place, index)) for index, value in enumerate(self.value or ())]

    def text(self, default: str = "") -> str:
        if not isinstance(self.value, str | None):
            raise self.must("text. Put it in quotes")
        return default if self.value is None else str(self.value)

    def texts(self) -> tuple[str, ...]:
        return tuple(item.text() for item in self.items())

    def number(self, default: int = 0) -> int:
        if self.value is None:
            return default
        if not isinstance(self.value, str) or not re.fullmatch(r"-?[0-9]{1,17}", self.value):
            raise self.must("a whole number")
        return int(self.value)

    def flag(self, default: bool = False) -> bool:
        return self.word(("true", "false"), str(default).lower()) == "true"

    def word(self, known: Iterable[str], default: str = "") -> str:
        if (word := self.text(default).lower()) not in (words := list(known)):
            raise self.must(f"one of: {', '.join(words)}")
        return word

    def member[E: StrEnum](self, default: E) -> E:
        return type(default)(self.word(type(default), default))


class FieldMap(dict[str, Field]):
    """The fields of a mapping, by key. A key that is left out reads as null, at the place of its mapping."""

    def __init__(self, whole: Field) -> None:
        self.whole = whole

    def __missing__(self, key: str) -> Field:
        return Field(None, self.whole.source, (*self.whole.place, key))

    def one_of(self, *names: str) -> str:
        given = [name for name in names if name in self]
        if len(given) > 1:
            raise self[given[1]].fault(f"give `{given[0]}` or `{given[1]}`, not both")
        return given[0] if given else ""


def document(text: str, check: Callable[[Field], object] = lambda _: None) -> Field:
    """`check` is given some steps of a large text, each as a text of its own, before the whole is built."""

    def check_excerpt(excerpt: large_yaml.Excerpt) -> None:
        try:
            check(Field(excerpt.value, excerpt.source))
        except InvalidText as error:
            if not excerpt.is_cut or _OF_THE_WRONG_KIND.search(str(error)):
                raise

    try:
        return Field(large_yaml.load(text, "steps", check_excerpt), text)
    except Unreadable as error:
        why = str(error).replace("a cassette", "a run")
        if found := re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]", text):
            why = f"line {text.count('\n', 0, found.start()) + 1}: a control character must be escaped, in quotes"
        elif found := re.match(r"(it is not valid YAML): line (\d+): (.*)", why):
            why = f"line {found[2]}: {found[1]}: {found[3]}"
        raise InvalidText(why) from None


def _shown(key: str) -> str:
    return f"`{key}`" if re.fullmatch(r"[A-Za-z_ -]{1,24}", key) else "this"


def _line_of(source: str, place: Place, lines_down: int) -> int:
    """The line of the value, or of the nearest one around it that the text has."""
    events = yaml.parse(source, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    event = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
    line: int = event.start_mark.line if event else 0
    for part in place:
        found = next(((start, value) for key, start, value in _children(event, events) if key == part), None)
        if found is None:
            break
        line, event = found[0].start_mark.line, found[1]
    is_block = getattr(event, "style", "") == "|"
    return line + 1 + (lines_down if is_block else 0)


def _children(start: Any, events: Iterator[Any]) -> Iterator[tuple[object, Any, Any]]:
    """Each child's key or index, the event that begins it, and the event that begins its value."""
    index = 0
    while isinstance(start, yaml.CollectionStartEvent):
        if isinstance(first := next(events), yaml.CollectionEndEvent):
            return
        value = next(events) if isinstance(start, yaml.MappingStartEvent) else first
        yield index if value is first else getattr(first, "value", None), first, value
        for _ in _children(value, events):
            pass
        index += 1
