"""Printing a review, for a terminal or as Markdown. In both, whatever comes from a run stays text."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import click

from wiretape_debugger.diffing import SpanKind, word_diff
from wiretape_debugger.diffing.lines import ChangedLine
from wiretape_debugger.reviewing.review import Review, SharedChange
from wiretape_protocols.printable import counted, printable

_WHOLE_LINE = 200
_CONTEXT = 60
_LONGEST_LINE = 1000
_FOLDED_FROM = 6
_MORE = "wiretape changes --json has all"
_ACCEPTED = "Accepted, so the model has not seen the new requests"
_COLOURS = {"-": "red", "+": "green"}


class _Section(NamedTuple):
    title: str
    changes: list[SharedChange]
    most_lines: int
    """Of one change."""
    most_changes: int


def print_review(review: Review, revision: str, *, markdown: bool) -> None:
    for line in _as_markdown(review, revision) if markdown else _as_text(review, revision):
        click.echo(line, color=False if os.environ.get("NO_COLOR") else None)  # Unless this is a terminal.


def _as_text(review: Review, revision: str) -> Iterator[str]:
    yield _headline(review, printable(revision))
    for section in _sections(review):
        yield click.style(f"\n{section.title}", bold=True)
        for change in section.changes[: section.most_changes]:
            yield f"\n  {printable(change.place)}, in {counted(len(change.runs), 'run')}"
            yield from (click.style(f"    {line}", fg=_COLOURS.get(line[0])) for line in _diff(change, section))
            yield from (printable(f"      {name}{_at(step)}") for name, step in change.runs.items())
        yield from (f"\n  {line}" for line in _left_out(section))
    for title, rows in _lists(review):
        yield click.style(f"\n{title}", bold=True)
        yield from (printable(f"  {between.join(row)}") for between, row in rows)


def _as_markdown(review: Review, revision: str) -> Iterator[str]:
    yield f"### {_headline(review, _code(revision))}"
    for section in _sections(review):
        yield f"\n#### {section.title}"
        for change in section.changes[: section.most_changes]:
            lines = list(_diff(change, section))
            fence = "`" * max(3, _most_backticks("\n".join(lines)) + 1)
            yield f"\nIn {counted(len(change.runs), 'run')}, {_code(change.place)}:\n"
            yield from (f"{fence}diff", *lines, fence)
            yield from _bullets([f"{_code(name)}{_at(step)}" for name, step in change.runs.items()])
        yield from (f"\n{line}" for line in _left_out(section))
    for title, rows in _lists(review):
        yield f"\n#### {title}"
        yield from _bullets([between.join(map(_code, row)) for between, row in rows])


def _headline(review: Review, revision: str) -> str:
    counts = {
        kind: len(getattr(review, kind))
        for kind in ("changed", "added", "removed", "renamed", "rewritten", "unreadable")
    }
    if said := ", ".join(f"{count} {kind}" for kind, count in counts.items() if count):
        return f"Runs since {revision}: {said}"
    return f"No run has changed since {revision}"


def _sections(review: Review) -> list[_Section]:
    sections = (
        _Section("Requests that changed", review.requests, 60, 200),
        _Section("Steps and runs", review.others, 20, 200),
        _Section("Answers that changed", review.answers, 8, 200),
    )
    return [section for section in sections if section.changes]


def _left_out(section: _Section) -> Iterator[str]:
    if (more := len(section.changes) - section.most_changes) > 0:
        yield f"And {counted(more, 'more change')}: {_MORE}."


def _lists(review: Review) -> Iterator[tuple[str, list[tuple[str, tuple[str, ...]]]]]:
    """Each row is what stands between its texts, and those."""
    lists: dict[str, list[tuple[str, tuple[str, ...]]]] = {
        _ACCEPTED: [("", (name,)) for name in review.accepted],
        "Added": [("", (name,)) for name in review.added],
        "Removed": [("", (name,)) for name in review.removed],
        "Renamed": [(" -> ", (old, new)) for new, old in review.renamed.items()],
        "Rewritten, with no difference that counts": [("", (name,)) for name in review.rewritten],
        "Unreadable": [(": ", row) for row in review.unreadable.items()],
    }
    return ((title, rows) for title, rows in lists.items() if rows)


def _diff(change: SharedChange, section: _Section) -> Iterator[str]:
    for line in change.lines[: section.most_lines]:
        yield from (f"{sign} {printable(text)}" for sign, text in _shortened(line))
    if (more := len(change.lines) - section.most_lines) > 0:
        yield f"… and {counted(more, 'more line')}: {_MORE}"
    if change.like_it:
        yield f"… and the same words in {counted(len(change.like_it), 'line')} like it"


def _shortened(line: ChangedLine) -> Iterator[tuple[str, str]]:
    """A long line keeps every change, and loses the middle of what lies between them."""
    spans = word_diff(line.old or "", line.new or "")
    for sign, text, own in (("-", line.old, SpanKind.REMOVED), ("+", line.new, SpanKind.ADDED)):
        if text is not None and len(text) > _WHOLE_LINE:
            text = "".join(part if kind is own else _ends(part) for kind, part in spans if kind in (own, SpanKind.SAME))
        if text is not None:
            yield sign, text if len(text) <= _LONGEST_LINE else f"{text[:_LONGEST_LINE]}… ({_MORE})"


def _ends(text: str) -> str:
    return text if len(text) <= 2 * _CONTEXT + 3 else f"{text[:_CONTEXT]} … {text[-_CONTEXT:]}"


def _at(step: int | None) -> str:
    return f", step {step}" if step else ""


def _bullets(items: list[str]) -> Iterable[str]:
    bullets = ["", *(f"- {item}" for item in items)]
    if len(items) < _FOLDED_FROM:
        return bullets
    return [f"\n<details><summary>{counted(len(items), 'run')}</summary>", *bullets, "\n</details>"]


def _code(text: str) -> str:
    """A code span, which no text can end early."""
    text = printable(text)
    ticks, pad = "`" * (_most_backticks(text) + 1), " " if "`" in text else ""
    return f"{ticks}{pad}{text}{pad}{ticks}"


def _most_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
