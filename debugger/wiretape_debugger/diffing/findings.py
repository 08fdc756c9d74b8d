"""Putting differences into words."""

from dataclasses import replace
from typing import Literal

from wiretape_debugger.diffing.comparison import Change, Pair, State, Subject
from wiretape_replay.matching.difference import ABSENT, Difference
from wiretape_store.step import Step


def differs(subject: Subject, step: Step, difference: Difference, noun: str = "") -> Change:
    verb = "differs"
    if difference.path.endswith("]") and ABSENT in (difference.recorded, difference.received):
        verb = f"has more in {'B' if difference.recorded == ABSENT else 'A'}"
    return Change(subject, step.number, "a", f"the {noun or subject} {verb} {difference.place}", difference)


def only_in(side: Literal["a", "b"], step: Step, label: str, subject: Subject) -> Pair:
    values = (label, ABSENT) if side == "a" else (ABSENT, label)
    summary = f"only {side.upper()} {'calls' if subject is Subject.TOOL else 'sends'} {label}"
    changes = (Change(subject, step.number, side, summary, Difference(f"the {subject}", *values)),)
    if side == "a":
        return Pair(step, None, label, State.REMOVED, changes)
    return Pair(None, step, label, State.ADDED, changes)


def as_moved(pair: Pair) -> Pair:
    assert pair.a
    assert pair.b
    difference = Difference("the order", f"step {pair.a.number}", f"step {pair.b.number}")
    change = Change(Subject.ORDER, pair.a.number, "a", f"{pair.label} comes at another point in B", difference)
    return replace(pair, state=State.MOVED, changes=(change, *pair.changes))


def ended(what: str, a: str, b: str) -> list[Change]:
    if a == b:
        return []
    return [Change(Subject.END, None, "a", f"{what}: {a} in A, {b} in B", Difference(what, a, b))]
