"""Where two requests first differ, and what each says there."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from wiretape_protocols.overlap import common_text
from wiretape_protocols.wire import exact_json
from wiretape_protocols.wire.json_paths import path_text
from wiretape_replay.matching.content import BodyKind, Content
from wiretape_replay.matching.target import Target

ABSENT = "(absent)"

_BEFORE = 28
_AFTER = 44
_NOTHING = object()


@dataclass(frozen=True, slots=True)
class Difference:
    """One place at which a request differs from a recorded one."""

    path: str
    """A JSONPath into the body, or words such as `header anthropic-beta`."""
    recorded: str
    received: str
    in_text: bool = True
    """Both values are strings."""
    parting: tuple[int, int] | None = None
    """Where in each the difference that counts begins, if one that is tolerated may come before it."""
    is_reordered: bool = False
    """Both values are lists, with the same items in another order."""
    unmasked: tuple[str, str] | None = field(default=None, compare=False)
    """Both values as they were, if what changes by itself has been masked in them for the sake of an excerpt."""

    @property
    def place(self) -> str:
        return f"{'in' if self.path.startswith('the ') else 'at'} {self.path}"

    @property
    def is_one_sided(self) -> bool:
        """It is an item that only one of two lists has."""
        return self.path.endswith("]") and ABSENT in (self.recorded, self.received)

    def excerpts(self, whole_up_to: int = 0) -> tuple[str, str]:
        """Both values, cut down to the stretch around the first character that differs, unless they are short."""
        if max(len(self.recorded), len(self.received)) < whole_up_to:
            return self.recorded, self.received
        i, j = self.parting or 2 * (common_text(self.recorded, self.received),)
        return _excerpt(self.recorded, i), _excerpt(self.received, j)


def target_differences(recorded: Target, received: Target) -> Iterator[Difference]:
    for name in ("method", "origin", "path"):
        if (old := getattr(recorded, name)) != (new := getattr(received, name)):
            yield Difference(f"the {name}", old, new)
    ours, theirs = recorded.as_value(), received.as_value()
    for part in ours:
        for name in ours[part] | theirs[part]:
            if (old := ours[part].get(name, _NOTHING)) != (new := theirs[part].get(name, _NOTHING)):
                yield Difference(f"{part} {name}", _text(old), _text(new))


def content_differences(recorded: Content, received: Content) -> Iterator[Difference]:
    if recorded.key == received.key:
        return
    if recorded.kind is received.kind is not BodyKind.BYTES:
        yield from value_differences(recorded.value, received.value)
    elif recorded.canonical == received.canonical:
        yield Difference("the type of the body", recorded.kind, received.kind)
    else:
        old, new = (side.canonical.decode(errors="backslashreplace") for side in (recorded, received))
        yield Difference("the body", old or ABSENT, new or ABSENT)


def value_differences(old: Any, new: Any, path: str = "$") -> Iterator[Difference]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from value_differences(old.get(key, _NOTHING), new.get(key, _NOTHING), path_text([key], path))
    elif isinstance(old, list) and isinstance(new, list):
        for index in range(max(len(old), len(new))):
            ours, theirs = (side[index] if index < len(side) else _NOTHING for side in (old, new))
            yield from value_differences(ours, theirs, f"{path}[{index}]")
    elif isinstance(old, str) and isinstance(new, str):
        if old != new:
            yield Difference(path, old, new)
    elif (ours := _json(old)) != (theirs := _json(new)):
        yield Difference(path, ours, theirs, in_text=False)


def _json(value: Any) -> str:
    return ABSENT if value is _NOTHING else exact_json.dumps(value).decode()


def _text(value: Any) -> str:
    return ABSENT if value is _NOTHING else str(value)


def _excerpt(text: str, at: int) -> str:
    start, end = max(0, at - _BEFORE), at + _AFTER
    if start and (space := text.find(" ", start, at - 8)) >= 0:
        start = space + 1
    if end < len(text) and (space := text.rfind(" ", at + 16, end)) >= 0:
        end = space
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "") or '""'
