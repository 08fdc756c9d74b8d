"""The words by which two texts differ."""

from enum import StrEnum
from itertools import groupby
from typing import NamedTuple

from wiretape_protocols.patterns import regex
from wiretape_protocols.sequences import gaps, shared

_WORD = regex(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+|\s+|.")  # Chinese and Japanese have no spaces between words.
_LINE = regex(r"[^\n]*\n|[^\n]+")
_MOST_CHARACTERS = 400_000
_MOST_LINES = 100_000


class SpanKind(StrEnum):
    """Which of two texts has a stretch of words."""

    SAME = "same"
    REMOVED = "removed"
    ADDED = "added"


class Span(NamedTuple):
    """A stretch of words that both texts have, or only one."""

    kind: SpanKind
    text: str


def word_diff(a: str, b: str) -> list[Span]:
    """Without the added spans this is `a`, and without the removed ones `b`. Huge changes come in coarser spans."""
    start = _same_start(a, b)
    end = _same_start(a[start:][::-1], b[start:][::-1])
    ours, theirs = a[start : len(a) - end], b[start : len(b) - end]
    if len(ours) + len(theirs) <= _MOST_CHARACTERS:
        middle = _spans(_WORD.findall(ours), _WORD.findall(theirs))
    elif ours.count("\n") + theirs.count("\n") <= _MOST_LINES:
        middle = _spans(_LINE.findall(ours), _LINE.findall(theirs))
    else:
        middle = _spans([ours], [theirs])
    spans = [Span(SpanKind.SAME, a[:start]), *middle, Span(SpanKind.SAME, a[len(a) - end :])]
    runs = groupby((span for span in spans if span.text), key=lambda span: span.kind)
    return [Span(kind, "".join(span.text for span in run)) for kind, run in runs]


def _same_start(a: str, b: str) -> int:
    """How much is the same, up to a space."""
    size = 0
    while size < len(a) and a[size : size + 1024] == b[size : size + 1024]:
        size += 1024
    return max(a.rfind(" ", 0, size), a.rfind("\n", 0, size), size - 1024) + 1 if size else 0


def _spans(a: list[str], b: list[str]) -> list[Span]:
    spans = []
    for ours, theirs, link in gaps(shared(a, b), len(a), len(b)):
        if ours or theirs:
            spans.append(Span(SpanKind.REMOVED, "".join(a[ours.start : ours.stop])))
            spans.append(Span(SpanKind.ADDED, "".join(b[theirs.start : theirs.stop])))
        if link:
            spans.append(Span(SpanKind.SAME, a[link[0]]))
    return spans
