"""Comparing runs under the configured rules, and under those that the runs brought."""

from collections.abc import Iterable
from dataclasses import replace

from wiretape.settings.profiles import profile_of
from wiretape.settings.table import Settings
from wiretape_debugger.diffing import Comparison, DiffOptions, compare
from wiretape_replay.matching.rules import Rule, RuleKind
from wiretape_replay.matching.tolerance.drift import Tolerance
from wiretape_store.format.run import Run
from wiretape_store.sidecars import run_rules
from wiretape_store.sidecars.run_rules import RunRules
from wiretape_store.store import Store


def compare_runs(
    settings: Settings, a: tuple[Store, Run], b: tuple[Store, Run], *, structure: bool = False, arguments: bool = False
) -> Comparison:
    settings = with_rules(settings, [run_rules.read(store, run.header) for store, run in (a, b)])
    counting, ignored = frozenset(settings.match_header), frozenset(settings.ignore_header)
    rules, tolerance = settings.rules, Tolerance(settings.tolerate)
    if tolerance is not Tolerance.NONE:
        rules = tuple(dict.fromkeys((*rules, *profile_of(a[1]), *profile_of(b[1]))))
    return compare(a[1], b[1], DiffOptions(rules, counting, ignored, structure, arguments, tolerance))


def with_rules(settings: Settings, brought: Iterable[RunRules]) -> Settings:
    """A header that the user makes count still counts."""
    counting = {name.lower() for name in settings.match_header}
    for each in brought:
        settings = replace(
            settings,
            rule=(*settings.rule, tuple(Rule(RuleKind(kind), text, place) for kind, text, place in each.rules)),
            match_header=settings.match_header + each.match_header,
            ignore_header=(
                *settings.ignore_header,
                *(own for own in each.ignore_header if own.lower() not in counting),
            ),
        )
    return settings
