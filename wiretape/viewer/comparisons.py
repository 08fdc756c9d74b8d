"""A comparison as the page shows it: a line for each pair of steps, and a pair's words when they are asked for."""

from collections.abc import Sequence

from wiretape.viewer.entries import LINE, TimelineRow
from wiretape_debugger.diffing import Comparison, Pair, State, word_diff
from wiretape_protocols.errors import UsageError
from wiretape_protocols.printable import counted
from wiretape_protocols.wire.loose import Json
from wiretape_replay.matching.difference import ABSENT, Difference

_MOST_CHANGES = 50


def comparison_page(comparison: Comparison, runs: list[Json], rows: Sequence[list[TimelineRow]]) -> Json:
    ours, theirs = ({row.entry.step: row for row in side} for side in rows)
    first, pairs = comparison.first, comparison.pairs
    opening = next((at for at, pair in enumerate(pairs) if any(change is first for change in pair.changes)), None)
    ends = [change.description for change in comparison.end if change is not first]
    return {
        "a": comparison.a,
        "b": comparison.b,
        "runs": runs,
        "same": comparison.same,
        "verdict": counted(len(comparison.changes), "difference") if first else "The runs are the same",
        "detail": f"the first is {'at ' if first.step else ''}{first.description}" if first else "",
        "notes": [*ends, *comparison.notes],
        "opening": opening if opening is not None else len(pairs) - 1 if first else 0,
        "pairs": [
            _line(pair, ours[pair.a.number] if pair.a else theirs[pair.b.number if pair.b else 0]) for pair in pairs
        ],
    }


def pair_page(comparison: Comparison, index: int) -> Json:
    if not 0 <= index < len(comparison.pairs):
        raise UsageError(f"these runs have {counted(len(comparison.pairs), 'pair')} of steps")
    changes = comparison.pairs[index].changes
    shown = [change_of(each.summary, each.difference, each is comparison.first) for each in changes[:_MOST_CHANGES]]
    return {"changes": shown, "more": len(changes) - len(shown)}


def change_of(summary: str, difference: Difference, is_first: bool) -> Json:
    values = (difference.recorded, difference.received)
    return {
        "summary": summary,
        "path": difference.path,
        "spans": [tuple(span) for span in word_diff(*("" if value == ABSENT else value for value in values))],
        "absent": [value == ABSENT for value in values],
        "is_text": difference.in_text,
        "is_first": is_first,
    }


def _line(pair: Pair, row: TimelineRow) -> Json:
    (label, summary), note = row.label, ""
    if pair.changes and pair.a and pair.b:
        first, *more = pair.changes
        summary = f"{first.summary}, and {len(more)} more" if more else first.summary
    elif pair.inherits:
        summary = f"differs only as step {pair.inherits[0].step} did"
        note = f"Nothing new differs here. This step repeats the difference at {pair.inherits[0].description}."
    elif pair.state is State.SAME:
        note = "The request and the answer are the same in both runs."
    steps = {"a": pair.a and pair.a.number, "b": pair.b and pair.b.number}
    return steps | {
        "label": label[:LINE],
        "kind": row.kind,
        "state": pair.state,
        "summary": summary[:LINE],
        "note": note,
    }
