"""Pinned reads as lines of a run."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from wiretape_store.format.lines import Note

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")

# A value that fails its test was redacted or mangled. It keeps its place in the queue, and is read afresh.
_SOURCES: dict[str, Callable[[Any], bool]] = {
    "clock": lambda value: type(value) is int and 0 <= value < 2**53,
    "random": lambda value: type(value) is int,
    "fraction": lambda value: type(value) in (int, float) and 0 <= value < 1,
    "uuid": lambda value: type(value) is str and bool(_UUID.fullmatch(value)),
}


@dataclass(slots=True)
class SiteReads:
    """The values that one line of code read from one source, in order, each with a hint at which call read it."""

    values: list[Any] = field(default_factory=list)
    hints: list[int] = field(default_factory=list)


@dataclass(slots=True)
class ProcessReads:
    """The pinned reads of one process of the command."""

    number: int
    program: str
    hint: int
    queues: dict[tuple[str, str], SiteReads] = field(default_factory=dict)
    """By source and site."""

    def to_fields(self, part: int) -> dict[str, Any]:
        queues = [
            {"source": source, "site": site, "values": queue.values}
            | ({"hints": queue.hints} if any(queue.hints) else {})
            for (source, site), queue in self.queues.items()
        ]
        return {"part": part, "process": self.number, "program": self.program, "hint": self.hint, "queues": queues}


def from_notes(notes: Iterable[Note]) -> tuple[list[ProcessReads], int]:
    """The processes and the last part's number. Raises KeyError, TypeError or ValueError on a malformed line."""
    processes: dict[int, ProcessReads] = {}
    part = 0
    for note in sorted((note.fields for note in notes), key=lambda note: _whole(note["part"])):
        part, number = note["part"], _whole(note["process"])
        process = processes.setdefault(number, ProcessReads(number, str(note["program"]), _whole(note["hint"])))
        for entry in note["queues"]:
            if is_sound := _SOURCES.get(entry["source"]):
                queue = process.queues.setdefault((entry["source"], str(entry["site"])), SiteReads())
                values = entry["values"]
                for value, hint in zip(values, entry.get("hints") or [0] * len(values), strict=True):
                    queue.values.append(value if is_sound(value) else None)
                    queue.hints.append(_whole(hint))
    return sorted(processes.values(), key=lambda process: process.number), part


def _whole(value: Any) -> int:
    if type(value) is not int or not 0 <= value < 2**31:
        raise ValueError("not a whole number")
    return value
