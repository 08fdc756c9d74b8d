"""Comparing runs under the configured rules."""

from wiretape.settings import Settings
from wiretape_debugger.diffing import DiffOptions


def diff_options(settings: Settings, *, structure: bool = False, arguments: bool = False) -> DiffOptions:
    counting, ignored = frozenset(settings.match_header), frozenset(settings.ignore_header)
    return DiffOptions(settings.rules, counting, ignored, structure, arguments)
