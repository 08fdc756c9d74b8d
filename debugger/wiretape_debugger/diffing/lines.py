"""A difference as the lines that changed, and the part of a request that they are in.

One edit of a shared prompt shows in many requests, at other indexes and beside other text. In these terms it is the
same in all of them, so `wiretape changes` and a suite's summary can each report it once.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import orjson

from wiretape_debugger.diffing.words import SpanKind, word_diff
from wiretape_protocols.patterns import regex
from wiretape_protocols.sequences import gaps, shared
from wiretape_protocols.wire.loose import parse
from wiretape_replay.matching.difference import ABSENT, Difference
from wiretape_store.errors import Damage
from wiretape_store.format.run import Run

_SYSTEM = regex(r"\$(?:\.request)?\.(?:system|instructions|system_?[iI]nstruction|preamble)\b")
_TOOLS = regex(r"\$(?:\.request)?\.(?:tools|functions|toolConfig)\b")
_MESSAGE = regex(r"\$\.(messages|input|contents)\[(\d+)\].")
_WORD = regex(r"\w+")
_BY_ROLE = {"system": "the system prompt", "developer": "the system prompt", "tool": "a tool result"}
_LONG_VALUE = 100
_LOOK_AHEAD = 8


class ChangedLine(NamedTuple):
    """A line as it was and as it is. One that was added or removed has None beside it."""

    old: str | None
    new: str | None

    @property
    def words(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """What was removed and what was added. These stay the same where a template fills the line differently."""
        spans = word_diff(self.old or "", self.new or "")
        removed, added = (tuple(text for kind, text in spans if kind is own) for own in list(SpanKind)[1:])
        return removed, added


def changed_lines(difference: Difference) -> list[ChangedLine]:
    """In their order. Lines before a difference's `parting` differ only in what is tolerated, and are left out."""
    old, new = (
        _lines(text[text.rfind("\n", 0, at) + 1 :], is_text=difference.in_text)
        for text, at in zip((difference.recorded, difference.received), difference.parting or (0, 0), strict=True)
    )
    hunks = gaps(shared(old, new), len(old), len(new))
    return [line for i, j, _ in hunks for line in _paired(old[i.start : i.stop], new[j.start : j.stop])]


def place_of(path: str, run: Run, step: int | None) -> str:
    """Words for a path into a step's request, or else the path without its indexes."""
    if _SYSTEM.match(path):
        return "the system prompt"
    if _TOOLS.match(path):
        return "a tool's definition"
    if (message := _MESSAGE.match(path)) and step:
        try:
            role = orjson.loads(run.step(step).request.body.read())[message[1]][int(message[2])]["role"]
            return _BY_ROLE.get(role) or f"the {role}'s message"
        except (Damage, LookupError, TypeError, ValueError):
            pass
    return re.sub(r"\[\d+\]", "[*]", path)


def are_alike(one: str, other: str) -> bool:
    """Whether two lines have half their words in common."""
    ours, theirs = set(_WORD.findall(one)), set(_WORD.findall(other))
    return 4 * len(ours & theirs) >= len(ours) + len(theirs) > 0


def _lines(text: str, *, is_text: bool) -> list[str]:
    if text == ABSENT:
        return []
    if not is_text and len(text) > _LONG_VALUE and (values := parse(f"[{text}]")):
        try:
            text = "\n".join(orjson.dumps(value, option=orjson.OPT_INDENT_2).decode() for value in values)
        except orjson.JSONEncodeError:
            return [text]
    return text.split("\n")


def _paired(old: Sequence[str], new: Sequence[str]) -> Iterator[ChangedLine]:
    """Within one stretch of changed lines, set each beside its new version."""
    links: list[tuple[int, int]] = []
    for i, line in enumerate(old):
        start = links[-1][1] + 1 if links else 0
        near = range(start, min(start + _LOOK_AHEAD, len(new)))
        if (j := next((j for j in near if are_alike(line, new[j])), None)) is not None:
            links.append((i, j))
    for removed, added, link in gaps(links, len(old), len(new)):
        if len(removed) == len(added):
            yield from (ChangedLine(old[i], new[j]) for i, j in zip(removed, added, strict=True))
        else:
            yield from (ChangedLine(old[i], None) for i in removed)
            yield from (ChangedLine(None, new[j]) for j in added)
        if link:
            yield ChangedLine(old[link[0]], new[link[1]])
