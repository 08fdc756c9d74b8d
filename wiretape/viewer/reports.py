"""The file that `replay --report` writes, in the shape of a comparison."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from wiretape.settings.toml_files import read_text
from wiretape.viewer.comparisons import change_of
from wiretape.viewer.entries import LINE, TimelineRow
from wiretape_protocols.errors import UsageError
from wiretape_protocols.printable import counted
from wiretape_protocols.wire.loose import Json, count, items, parse, text
from wiretape_replay.matching.difference import Difference

_MOST_BYTES = 64 << 20
_VALUES = ("recorded  ", "received  ", "It also differs")


def read_report(file: Path) -> Json:
    if file.is_file() and file.stat().st_size > _MOST_BYTES:
        raise UsageError(f"{file} is over 64 MiB, which no report is")
    report = parse(read_text(file))
    if not isinstance(report, dict) or not all(isinstance(report.get(key), list) for key in ("runs", "misses")):
        raise UsageError(f"{file} is not a replay's report. Make one: wiretape replay NAME --report FILE -- COMMAND")
    return report


def report_page(report: Json, runs: list[Json], find: Callable[[str, int], TimelineRow | None]) -> Json:
    """`find` looks a step up in the store, which may no longer have it."""
    misses, played = items(report, "misses"), [(text(hit, 0), count(hit, 1)) for hit in items(report, "played")]
    hits = [_line("hit", run, step, f"step {step}", "", "It was answered from the run.") for run, step in played]
    missed = [_miss(miss, is_first=not index) for index, miss in enumerate(misses)]
    nearest = {(line["run"], line["a"]) for line in missed}
    unplayed = [
        _line("unplayed", *place, _request(step), "", "The agent never asked for this step.")
        for step in items(report, "unplayed")
        if (place := (text(step, "run"), count(step, "step"))) not in nearest
    ]
    for line in (*hits, *missed, *unplayed):
        if row := find(line["run"], line["a"]):
            name, said = row.label
            line |= {"kind": row.kind, "label": name[:LINE], "summary": line["summary"] or said[:LINE]}
    total = count(report, "miss_count") or len(misses)
    figures = f"{counted(count(report, 'hits'), 'hit')}, {total} {'miss' if total == 1 else 'misses'}"
    diverged = report.get("diverged") is True or bool(misses)
    return {
        "report": True,
        "runs": runs,
        "same": not diverged,
        "verdict": "The replay diverged" if diverged else "The replay matched",
        "detail": f"{figures}, {counted(len(items(report, 'unplayed')), 'step')} unplayed",
        "notes": [str(damage) for damage in items(report, "damage")],
        "opening": len(hits) if missed or unplayed else 0,
        "pairs": [*hits, *missed, *unplayed],
    }


def _line(state: str, run: str, step: int, label: str, summary: str, note: str) -> Json:
    line = {"state": state, "run": run, "a": step or None, "label": label, "summary": summary, "note": note}
    return line | {"kind": "http", "changes": []}


def _request(value: Any) -> str:
    return f"{text(value, 'method')} {text(value, 'url').removeprefix('https://')}"


def _miss(miss: Any, *, is_first: bool) -> Json:
    explanation, *rest = [line.strip() for line in text(miss, "message").splitlines()[1:]] or [""]
    cause = text(miss, "cause")
    summary = f"{cause} at {text(miss, 'path')}" if text(miss, "path") else cause
    note = f"{cause.capitalize()}: {explanation}" + ("" if is_first else ". It may follow from the first miss")
    found = (
        Difference(text(each, "path"), text(each, "recorded"), text(each, "received"))
        for each in items(miss, "differences")
    )
    changes = [
        change_of(f"the request differs {each.place}", each, is_first and not at) for at, each in enumerate(found)
    ]
    advice = "\n".join(line for line in rest if not line.startswith(_VALUES))
    line = _line("miss", text(miss, "run"), count(miss, "step"), _request(miss), summary, note)
    return line | {"changes": changes, "advice": advice}
