"""A report's list of steps: the hits in the order that they were asked for, then the misses, then what is unplayed."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import dropwhile
from typing import Any

from wiretape.viewer.entries import LINE
from wiretape.viewer.report_source import PlayedRun
from wiretape_protocols.wire.loose import Json, count, items, text
from wiretape_protocols.wire.tools import tool_at
from wiretape_replay.matching.miss import Cause
from wiretape_replay.matching.rewriter import Served

_VALUES = ("recorded  ", "received  ", "It also differs")
_MESSAGE = re.compile(
    r"message (\d{1,9}) of step |the client stopped after (\d{1,9}) |the client sent message (\d{1,9})"
)
_NOTES = {
    "hit": "It was answered from the run.",
    "unplayed": "The agent never asked for this step.",
    "asked": "The agent asked for this step. The fork's own run says whether the answer was replayed, edited or live.",
    "accepted": "The request had changed. It was given the recorded answer, and is now the step's request.",
}
_CAVEATS = {
    "accepted_earlier": ("accepted earlier", "Its answer was recorded for another request than the one that it holds."),
    "stand_ins": ("stand-in", "An unknown value in the request was taken for the credential that the run has there."),
    "ambiguous": ("ambiguous", "It differs from another step only in a redacted secret, and was served in order."),
}

type _Place = tuple[str, str]
"""A run's name, and a step's number as it is written."""


@dataclass
class ReportRow:
    """One row of a report: a step that was played or was not, or a request that missed."""

    state: str
    run: str
    step: str
    """Of a miss, the nearest. Empty if there is none."""
    label: str
    summary: str = ""
    note: str = ""
    kind: str = "http"
    request: str = ""
    """The method and the whole URL."""
    advice: str = ""
    shown_from: str = ""
    """The run in the store that has the step's answer. Empty if none has."""
    source: tuple[str, int] | None = None
    """The list of the report that has its differences, and its index there."""
    placeholders: list[Json] = field(default_factory=list)
    caveats: list[tuple[str, str]] = field(default_factory=list)
    """Each in a word or two, and in a sentence."""
    has_drift: bool = False

    def to_json(self) -> Json:
        own = {key: value for key, value in vars(self).items() if key not in ("step", "source")}
        return own | {"a": self.step, "label": self.label[:LINE], "summary": self.summary[:LINE]}


def step_of(entry: Any) -> str:
    """As it is written: `3`, or `1.4` for a call on a WebSocket."""
    return text(entry, "step_label") or str(count(entry, "step") or "")


def rows_of_report(report: Json, runs: Mapping[str, PlayedRun]) -> list[ReportRow]:
    missed = [_miss(miss, index, runs, report) for index, miss in enumerate(items(report, "misses"))]
    nearest = {(row.run, row.step) for row in missed}
    asked = {_place(each): each for each in items(report, "unplayed")}
    unplayed = dict.fromkeys(asked)
    for run in items(report, "details", "runs"):
        asked |= {(text(run, "name"), step_of(each)): each for each in items(run, "played")}
    played = dict.fromkeys((text(hit, 0), str(count(hit, 1))) for hit in items(report, "played"))
    for socket in list(played):
        unplayed |= dict.fromkeys(_calls_left(socket, runs, missed, unplayed))
    hits = {
        place: _step("hit", place, asked.get(place), runs)
        for step in played
        for place in (step, *_calls_on(step, runs))
        if place == step or place not in unplayed
    }
    for place in unplayed.keys() & hits.keys():
        hits[place].state, hits[place].note = "unfinished", "It was opened, and not played to its end."
    for miss in items(report, "misses"):
        if text(miss, "cause") == Cause.UNREPLAYABLE:  # Its step is used up, and so is listed as played.
            hits.pop(_place(miss), None)
    _mark_fork(report, list(hits.values()))
    _add_remarks(report, hits)
    left = [place for place in unplayed if place not in nearest and place not in hits]
    return [*hits.values(), *missed, *(_step("unplayed", place, asked.get(place), runs) for place in left)]


def _place(entry: Any) -> _Place:
    return text(entry, "run"), step_of(entry)


def _calls_on(socket: _Place, runs: Mapping[str, PlayedRun]) -> list[_Place]:
    name, step = socket
    return [(name, call) for call in runs[name].calls.get(step, ())] if name in runs else []


def _calls_left(
    socket: _Place, runs: Mapping[str, PlayedRun], missed: list[ReportRow], unplayed: Mapping[_Place, None]
) -> list[_Place]:
    """A WebSocket that is played whole is listed as one step. Its calls from a miss on were not played."""
    calls = _calls_on(socket, runs)
    if not calls or socket not in unplayed or any(call in unplayed for call in calls):
        return []
    nearest = {(row.run, row.step) for row in missed}
    return calls[next((at for at, call in enumerate(calls) if call in nearest), 0) :]


def _step(state: str, place: _Place, asked: Any, runs: Mapping[str, PlayedRun]) -> ReportRow:
    name, step = place
    row = ReportRow(state, name, step, _label(asked) if asked else f"step {step}", note=_NOTES[state])
    if name in runs and (recorded := runs[name].rows.get(step)):
        row.label, row.summary = recorded.label
        row.kind, row.shown_from = recorded.kind, runs[name].line["name"]
    return row


def _label(request: Any) -> str:
    tool = tool_at(url := text(request, "url"))
    return tool.name if tool else f"{text(request, 'method')} {url.partition('://')[2] or url}"


def _miss(miss: Any, index: int, runs: Mapping[str, PlayedRun], report: Json) -> ReportRow:
    """It is named after its own request. The nearest step may be a call of another model, or of another tool."""
    lines = [line.strip() for line in text(miss, "message").split("\n")[1:]]
    mending = [lines.pop(0)] if lines and text(miss, "tolerate") else []
    explanation, *rest = lines or [""]
    name, step = _place(miss)
    if message := _MESSAGE.match(explanation):
        position = int(message[1] or message[3] or int(message[2]) + 1)
        step = next((call for _, call in _calls_on((name, step), runs)[position - 1 : position]), step)
    cause, url = text(miss, "cause"), text(miss, "url")
    path = text(report, "details", "aligned", "misses", index, 0, "path") or text(miss, "path")
    row = _step("unplayed", (name, step), None, runs)
    row.state, row.label, row.source = "miss", _label(miss), ("misses", index)
    row.summary = f"{cause} {'in' if path.startswith('the ') else 'at'} {path}" if path else cause
    row.note = f"{cause.capitalize()}: {explanation.removeprefix(f'it was {cause}: ').removeprefix(f'it is {cause}: ')}"
    if index and report.get("diverged") is not False:
        row.note += ". It may follow from the first miss"
    row.advice = "\n".join([*mending, *(line for line in rest if not line.startswith(_VALUES))])
    if tool_at(url):
        row.kind = "recorded"
    else:
        row.request = f"{text(miss, 'method')} {url}"
    return row


def _mark_fork(report: Json, hits: list[ReportRow]) -> None:
    """From where a fork left its parent, a step is listed as played whoever answered it."""
    at = text(report, "fork", "at_label") or str(count(report, "fork", "at") or "")
    for row in dropwhile(lambda row: row.step != at, hits):
        row.state, row.note = "asked", _NOTES["asked"]


def _add_remarks(report: Json, hits: Mapping[_Place, ReportRow]) -> None:
    def listed(key: str) -> Iterator[tuple[int, Any, ReportRow]]:
        return ((at, each, hits[_place(each)]) for at, each in enumerate(items(report, key)) if _place(each) in hits)

    for at, _, row in listed("accepted"):
        row.state, row.note, row.source = "accepted", _NOTES["accepted"], ("accepted", at)
    for _, each, row in listed("placeholders"):
        served = Served(row.run, count(each, "step"), text(each, "rule"), text(each, "place"))
        row.placeholders.append({"rule": served.rule, "place": served.place, "advice": served.advice})
    for _, _, row in listed("drift"):
        row.has_drift = True
    for key, caveat in _CAVEATS.items():
        for _, _, row in listed(key):
            row.caveats.append(caveat)
