"""Why a test missed, in terms that other tests which missed for the same reason share."""

import hashlib
import re
from difflib import SequenceMatcher
from typing import NamedTuple

import orjson

from wiretape_protocols.printable import printable
from wiretape_replay.matching.difference import Difference
from wiretape_replay.matching.miss import Cause, Miss
from wiretape_store.errors import Damage
from wiretape_store.format.run import Run

_SYSTEM = re.compile(r"\$(?:\.request)?\.(?:system|instructions|system_?[iI]nstruction|preamble)\b")
_TOOLS = re.compile(r"\$(?:\.request)?\.(?:tools|functions|toolConfig)\b")
_MESSAGE = re.compile(r"\$\.(messages|input|contents)\[(\d+)\].")
_BY_ROLE = {"system": "the system prompt", "developer": "the system prompt", "tool": "a tool result"}
_WHOLE_LINE = 120
_MOST_WORDS = 2000


class SharedCause(NamedTuple):
    """What went wrong, as a heading and an example. Tests are grouped by `key`."""

    key: str
    heading: str
    recorded: str = ""
    received: str = ""


def cause_of(miss: Miss, run: Run) -> SharedCause:
    if miss.cause is not Cause.CHANGED or not miss.differences:
        request = printable(miss.request.partition("?")[0])
        what = {Cause.USED_UP: "is asked more often than it was recorded", Cause.NEVER_RECORDED: "was never recorded"}
        heading = f"{request} {what.get(miss.cause, 'cannot be replayed')}"
        return SharedCause(heading, heading)
    first = miss.differences[0]
    place = printable(_place(first.path, run, miss.step))
    old, new = _changed_lines(first) if first.in_text else (first.recorded, first.received)
    # By the words alone, since a template puts each test's own values on the same line.
    key = hashlib.sha256(ascii((place, _changed_words(old, new))).encode()).hexdigest()[:16]
    is_prose = first.in_text and first.path.startswith("$") and " " in (first.recorded + first.received).strip()
    heading = f"this line of {place} changed" if is_prose else f"{place} changed"
    return SharedCause(key, heading, *map(printable, Difference("", old, new).excerpts(_WHOLE_LINE)))


def _place(path: str, run: Run, step: int | None) -> str:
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


def _changed_lines(difference: Difference) -> tuple[str, str]:
    """The first line that differs, on each side. One that was added or removed has nothing beside it."""
    texts = difference.recorded, difference.received
    starts = (text.rfind("\n", 0, at) + 1 for text, at in zip(texts, difference.parting or (0, 0), strict=True))
    old, new = (text[start:].split("\n") for text, start in zip(texts, starts, strict=True))
    for kind, i, i_end, j, j_end in SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            return "".join(old[i:i_end][:1]), "".join(new[j:j_end][:1])
    return texts


def _changed_words(old: str, new: str) -> tuple[list[str], list[str]]:
    ours, theirs = (re.findall(r"\w+|\W", text) for text in (old, new))
    if len(ours) + len(theirs) > _MOST_WORDS:
        ours, theirs = (re.findall(r"\w+|\W", text) for text in Difference("", old, new).excerpts())
    changes = [each for each in SequenceMatcher(None, ours, theirs, False).get_opcodes() if each[0] != "equal"]
    return ["".join(ours[i:j]) for _, i, j, _, _ in changes], ["".join(theirs[i:j]) for *_, i, j in changes]
