"""A comparison as the page shows it: a line for each pair of steps, and a pair's words when they are asked for."""

from collections.abc import Sequence

from wiretape.viewer.changes import change_of
from wiretape.viewer.entries import LINE, TimelineRow
from wiretape_debugger.diffing import Comparison, Pair, State
from wiretape_debugger.diffing.files import described_patches
from wiretape_protocols.errors import UsageError
from wiretape_protocols.printable import counted
from wiretape_protocols.wire.loose import Json, encodable
from wiretape_store.workspace.patches import with_renames

_MOST_CHANGES = 50


def comparison_page(comparison: Comparison, runs: list[Json], rows: Sequence[list[TimelineRow]]) -> Json:
    ours, theirs = ({row.entry.step: row for row in side if row.step} for side in rows)
    first, pairs = comparison.first, comparison.pairs
    files = len(with_renames(change.file for change in comparison.end if change.file))
    ends = [change.description for change in comparison.end if change is not first and not change.file]
    return {
        "a": comparison.a,
        "b": comparison.b,
        "runs": runs,
        "same": comparison.same,
        "verdict": counted(len(comparison.changes), "difference") if first else "The runs are the same",
        "detail": f"the first is {'at ' if first.step else ''}{first.description}" if first else "",
        "notes": [*ends, *comparison.notes],
        "opening": _opening(comparison),
        "files": {"count": files} if comparison.has_files else None,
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


def files_page(comparison: Comparison) -> Json:
    files = [change for change in comparison.end if change.file]
    patches = described_patches(change.file for change in files if change.file)
    patched = {patch.get(key) for patch in patches for key in ("path", "old_path")}
    return {
        "count": len(with_renames(change.file for change in files if change.file)),
        "patches": patches,
        "others": [change.summary for change in files if change.file and encodable(change.file.path) not in patched],
        "notes": [],
        "nothing": "The final files are the same",
    }


def _opening(comparison: Comparison) -> int | str:
    """The index of the pair with the first difference, or the name of its tab."""
    first, pairs = comparison.first, comparison.pairs
    if not first:
        return 0
    holding = (at for at, pair in enumerate(pairs) if any(change is first for change in pair.changes))
    return next(holding, "files" if first.file else len(pairs) - 1)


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
