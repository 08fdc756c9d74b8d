"""Comparing two runs: step by step, or by the tools that they called."""

from wiretape_debugger.diffing.comparing import compare
from wiretape_debugger.diffing.comparison import Change, Comparison, DiffOptions, Pair, State, Subject
from wiretape_debugger.diffing.words import Span, SpanKind, word_diff

__all__ = [
    "Change",
    "Comparison",
    "DiffOptions",
    "Pair",
    "Span",
    "SpanKind",
    "State",
    "Subject",
    "compare",
    "word_diff",
]
