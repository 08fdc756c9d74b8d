"""The file that `replay --report` writes, in the shape of a comparison.

The file may be from any release, or edited by hand, so every field is read loosely.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from wiretape.viewer.changes import change_of, change_of_excerpts
from wiretape.viewer.report_rows import ReportRow, rows_of_report, step_of
from wiretape.viewer.report_source import PlayedRun, ReadReport
from wiretape_protocols.errors import UsageError
from wiretape_protocols.printable import counted
from wiretape_protocols.wire.loose import Json, count, fields, get, items, text
from wiretape_replay.matching.difference import ABSENT, Difference
from wiretape_replay.matching.explain import MAX_DIFFERENCES
from wiretape_replay.matching.tolerance.drift import DriftKind, Tolerance
from wiretape_replay.matching.tolerance.values import LONGEST_REPORTED

_NOT_NOISE = (DriftKind.TOOL_RESULT, DriftKind.UNCOMPARED)
_MOST_OF_A_KIND = 200


class ShownReport:
    """A report beside the runs that it played. `page` is the whole view, and `pair` the differences of one row."""

    def __init__(self, read: ReadReport, runs: Mapping[str, PlayedRun]) -> None:
        self.version = " ".join([str(read.written), *(run.digest for run in runs.values())])
        """It changes with the file, and with the recordings that the rows are taken from."""
        self._report = read.report
        self._runs = runs
        self._rows = rows_of_report(read.report, runs)
        self._places = {(row.run, row.step): at for at, row in enumerate(self._rows) if row.state != "miss"}

    def page(self) -> Json:
        report, files = self._report, _final_files(self._report)
        files_differ = bool(files and files["count"])
        verdict, is_good = _verdict(report, files_differ=files_differ)
        return {
            "report": True,
            "version": self.version,
            "runs": [run.line for run in self._runs.values()],
            "same": is_good,
            "verdict": verdict,
            "detail": _figures(report),
            "problems": [str(damage) for damage in items(report, "damage")],
            "notes": [*filter(None, (run.caveat for run in self._runs.values())), *_notes(report)],
            "opening": self._opening(files_differ=files_differ),
            "pairs": [row.to_json() for row in self._rows],
            "drift": self._drift(),
            "files": files,
        }

    def pair(self, index: int) -> Json:
        if not 0 <= index < len(self._rows):
            raise UsageError(f"this report has {counted(len(self._rows), 'row')}")
        row = self._rows[index]
        drift = [each for each in items(self._report, "drift") if self._place_of(each) == index]
        changes = self._changes(row)
        return {"changes": changes, "is_cut": len(changes) >= MAX_DIFFERENCES, "drift": self._by_kind(drift)}

    def _changes(self, row: ReportRow) -> list[Json]:
        if not row.source:
            return []
        report, changes = self._report, []
        aligned = items(report, "details", "aligned", *row.source)
        for at, each in enumerate(aligned or items(report, *row.source, "differences")):
            whole = fields(each, "whole") if aligned else fields(report, "details", *row.source, at)
            sides = ("recorded", "received")
            if whole:
                old, new = (text(report, "details", "values", count(whole, side)) for side in sides)
            else:
                old, new = ("" if text(each, side) == '""' else text(each, side) for side in sides)
            found = Difference(text(each, "path"), old, new, in_text=whole.get("is_text") is not False)
            describe = change_of if whole else change_of_excerpts
            changes.append(describe(_summary(found), found, row.source == ("misses", 0) and not at))
        if (level := text(report, "details", "tolerance")) not in ("", Tolerance.NONE):
            for change in changes:
                if sum(kind == "added" for kind, _ in change["spans"]) > 1 and not change["remark"]:
                    change["remark"] = (
                        f"The marks in this value include any changes that --tolerate {level} lets through."
                    )
        return changes

    def _opening(self, *, files_differ: bool) -> int | str:
        """The index of a row, or the name of a tab."""
        states = [row.state for row in self._rows]
        if "miss" in states:
            return states.index("miss")
        if self._report.get("diverged") is True and "unplayed" in states:
            return states.index("unplayed")
        if files_differ:
            return "files"
        if "accepted" in states:
            return states.index("accepted")
        if items(self._report, "drift"):
            return "drift"
        return next((at for at, row in enumerate(self._rows) if row.placeholders or row.state == "unplayed"), 0)

    def _drift(self) -> Json:
        drift = items(self._report, "drift")
        return {"count": len(drift), "kinds": self._by_kind(drift), "disregarded": _disregarded(self._report)}

    def _by_kind(self, drift: list[Any]) -> list[Json]:
        kinds = defaultdict(list)
        for each in drift:
            kinds[text(each, "kind")].append(each)
        return [
            {
                "kind": kind,
                "is_noise": kind not in _NOT_NOISE,
                "count": len(entries),
                "entries": list(map(self._drift_entry, entries[:_MOST_OF_A_KIND])),
            }
            for kind, entries in kinds.items()
        ]

    def _drift_entry(self, entry: Any) -> Json:
        values = (text(entry, side) for side in ("recorded", "received"))
        old, new = (f"{value}…" if len(value) == LONGEST_REPORTED else value for value in values)
        kind, found = text(entry, "kind"), Difference(text(entry, "path"), old, new)
        where = {"run": text(entry, "run"), "step": step_of(entry), "pair": self._place_of(entry), "path": found.path}
        if kind not in _NOT_NOISE:
            return where | {"recorded": found.recorded, "received": found.received}
        subject = "a tool's result" if kind == DriftKind.TOOL_RESULT else "the request"
        return where | {"change": change_of_excerpts(f"{subject} differs {found.place}", found)}

    def _place_of(self, entry: Any) -> int | None:
        return self._places.get((text(entry, "run"), step_of(entry)))


def _summary(found: Difference) -> str:
    if found.is_one_sided:
        return f"only the {'received' if found.recorded == ABSENT else 'recorded'} request has {found.path}"
    return f"the request differs {found.place}"


def _verdict(report: Json, *, files_differ: bool) -> tuple[str, bool]:
    """A headline, and whether all is well."""
    subject = "The fork" if "fork" in report else "The replay"
    if report.get("diverged", bool(items(report, "misses"))) is True:
        reason = text(report, "divergence")
        return f"{subject} diverged: {reason}" if reason else f"{subject} diverged", False
    if items(report, "damage"):
        return f"{subject} met a damaged run", False
    if "fork" in report:
        origins = (f"{count(report, 'fork', origin)} {origin}" for origin in ("replayed", "edited", "live"))
        return f"The fork's steps: {', '.join(origins)}", True
    if misses := _miss_count(report):
        return f"The replay sent {counted(misses, 'miss', 'misses')} to the provider", False
    if files_differ:
        return "The requests matched, but the final files differ", False
    if accepted := items(report, "accepted"):
        return f"The replay accepted {counted(len(accepted), 'changed request')}", False
    if any(text(each, "kind") in _NOT_NOISE for each in items(report, "drift")):
        return "The replay matched, with drift that is not noise", False
    return "The replay matched", True


def _miss_count(report: Json) -> int:
    return count(report, "miss_count") or len(items(report, "misses"))


def _figures(report: Json) -> str:
    figures = [
        counted(count(report, "hits"), "hit"),
        counted(_miss_count(report), "miss", "misses"),
        f"{counted(len(items(report, 'unplayed')), 'step')} unplayed",
    ]
    if served := {(text(each, "run"), step_of(each)) for each in items(report, "placeholders")}:
        figures.append(f"{counted(len(served), 'step')} served with a placeholder")
    if earlier := items(report, "accepted_earlier"):
        figures.append(f"{counted(len(earlier), 'step')} accepted earlier")
    sentences = [", ".join(figures)]
    if isinstance(status := report.get("exit_status"), int):
        sentences.append(f"The command exited with {status}")
    if written := text(report, "recorded", "run"):
        sentences.append(f'It was kept as "{written}"')
    return ". ".join(sentences)


def _notes(report: Json) -> list[str]:
    listed = len(items(report, "misses"))
    return (
        [f"the report lists only the first {counted(listed, 'miss', 'misses')}"] if _miss_count(report) > listed else []
    )


def _disregarded(report: Json) -> list[Json]:
    """What else the hits did not have to equal."""
    titles = {
        "rules": "Rules that were needed",
        "headers": "Headers that differed, and do not count",
        "uncompared": "Arguments of recorded tools that were not compared",
    }
    groups = [
        {"title": title, "hits": [(name, count(hits)) for name, hits in fields(report, key).items()]}
        for key, title in titles.items()
    ]
    return [group for group in groups if group["hits"]]


def _final_files(report: Json) -> Json | None:
    """None for a run without a workspace."""
    if not (workspace := fields(report, "workspace")):
        return None
    files = items(workspace, "files")
    patches = [
        {key: text(each, key) for key in ("path", "old_path", "what", "why_not_shown", "patch")}
        | {key: count(each, key) for key in ("added", "removed")}
        for each in items(workspace, "patches")
    ]
    patched = {each[key] for each in patches for key in ("path", "old_path")}
    others = [f"{text(each, 'path')} {text(each, 'what')}" for each in files if text(each, "path") not in patched]
    if get(workspace, "compared") is False or _miss_count(report):
        nothing = f"The final files were not compared{', since the replay missed' if _miss_count(report) else ''}"
    else:
        nothing = "The final files are the recorded ones"
    return {
        "count": len(patches) + len(others),
        "patches": patches,
        "others": others,
        "notes": [str(each) for each in items(workspace, "warnings")],
        "nothing": nothing,
    }
