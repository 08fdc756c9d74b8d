"""The second figure: what redaction replaces in ordinary source."""

from collections.abc import Iterator
from dataclasses import dataclass

from redaction_study.sources import Source
from redaction_study.traffic import JSON, tool_result
from wiretape_store.redaction import Level, Policy, Redactor

_CONTEXT = 60


@dataclass(frozen=True)
class Replacement:
    """One edit, with the line around it as it was sent, and «marks» around what was replaced."""

    path: str
    new: str
    line: str


def replacements(source: Source) -> Iterator[Replacement]:
    """A new redactor reads each file, so that the count does not depend on their order."""
    body = tool_result(source.text).request.encode()
    for edit in Redactor(Policy(Level.SECRETS)).body_edits(body, JSON):
        before = body[max(edit.start - _CONTEXT, 0) : edit.start].rpartition(rb"\n")[2]
        after = body[edit.end : edit.end + _CONTEXT].partition(rb"\n")[0]
        before, old, after = (part.decode(errors="replace") for part in (before, body[edit.start : edit.end], after))
        yield Replacement(source.path, edit.new.decode(), f"{before.lstrip()}«{old[:_CONTEXT]}»{after}")
