"""A run as the page shows it: in one line, and whole with its story."""

import shlex
from collections import Counter
from dataclasses import asdict, replace
from itertools import islice

from wiretape.describe import describe_run
from wiretape.viewer.entries import LINE, TimelineRow, rows_of
from wiretape.viewer.file_labels import files_by_row
from wiretape.viewer.model_names import plain_name
from wiretape.viewer.open_runs import is_folder
from wiretape.viewer.question import question_in
from wiretape.viewer.sub_agents import nested_rows, sub_agents_of
from wiretape.viewer.unrestored import unrestored_by_step
from wiretape_calls.measured import has_clock
from wiretape_calls.numbers import CallNumber
from wiretape_calls.reading import prompt_of
from wiretape_calls.threads import read_threads
from wiretape_calls.timeline import EntryKind, is_timed, totals_of
from wiretape_calls.unfolding import UnfoldedRun, as_stored, sockets_of, unfolded
from wiretape_protocols.wire.loose import Json, without
from wiretape_store.errors import Damage
from wiretape_store.format.run import Run
from wiretape_store.step import Origin
from wiretape_store.store import Store

_TOLD = 400
_PROMPTS_TRIED = 3
_SKETCHED = 24
_IN_A_LINE = ("name", "id", "started", "forked_from", "state", "steps", "duration_us", "clocked")


def run_line(store: Store, run: Run, rows: list[TimelineRow]) -> Json:
    about, asked = _about(store, run), _asked(rows)
    line = {key: about[key] for key in _IN_A_LINE} | asdict(totals := totals_of(row.entry for row in rows))
    return line | {
        "status": _status(about, rows),
        "errors": sum(bool(row.error) for row in rows),
        "plain_models": list(dict.fromkeys(map(plain_name, totals.models))),
        "asked": (asked["text"] if asked else _first_deed(rows))[:LINE],
    }


def run_page(store: Store, run: Run, rows: list[TimelineRow], *, parent: str | None) -> Json:
    """`parent` is the name that the run it was forked from has now, if that can be opened."""
    about, run = _about(store, run), unfolded(run)
    failed, ended = [row for row in rows if row.error], _ending(rows)
    # A mistake of a tool's is everyday work for an agent, so a step's error comes before it.
    trouble = next((row for row in failed if row.step), failed[0] if failed else None)
    opening = rows[-1] if rows and about["state"] == "recording" else trouble or ended or next(iter(rows), None)
    sockets = sockets_of(run)
    kinds = Counter(row.kind for row in rows if row.entry.step not in sockets)
    if origin := about["forked_from"]:
        about["forked_from"] = origin | {"name": parent or origin["name"], "present": parent is not None}
    about |= _timeline(run, rows, clocked=about["clocked"])
    return about | {
        "whole": True,
        "watched": is_folder(store),  # Each look at a bucket is a request that is paid for.
        "command": shlex.join(run.header.command),
        "version": version_of(about),
        "status": _status(about, rows),
        "totals": asdict(totals_of(row.entry for row in rows)),
        "mixed": any(step.origin is not Origin.LIVE for step in run.steps) or bool(origin),
        "unrecorded": [tunnel.host for tunnel in run.tunnels],
        "has_workspace": bool(run.notes_of("workspace")),
        "opening": opening and opening.key,
        "story": {
            "asked": _asked(rows),
            "model_calls": kinds[EntryKind.MODEL],
            "sockets": len(sockets),
            "socket_calls": sum(isinstance(row.entry.step, CallNumber) for row in rows),
            "mcp_steps": kinds[EntryKind.MCP],
            "recorded_calls": kinds[EntryKind.RECORDED_TOOL],
            "requests": kinds[EntryKind.HTTP],
            "tools": Counter(row.entry.name for row in rows if row.is_tool).most_common(),
            "trouble": trouble and _told(trouble),
            "errors": len(failed),
            "ended": ended and _told(ended),
        },
    }


def sketch_page(store: Store, run: Run, number: int | None) -> Json:
    """As `run_page`, from the first step, the last and those around `number`. The page then asks for the rest."""
    if isinstance(run, UnfoldedRun):  # Its steps have all been read by now.
        return {"unchanged": True}
    start = max(1, min((number or len(run.steps)) - _SKETCHED // 2, len(run.steps) - _SKETCHED))
    some = replace(
        run, steps=(run.steps[0], *run.steps[start : min(start + _SKETCHED, len(run.steps) - 1)], run.steps[-1])
    )
    page = run_page(store, some, rows_of(some, read_threads(some, ends_only=True)), parent=None)
    if all(step.origin is Origin.IMPORTED for step in some.steps):  # The steps left out would pass for real gaps.
        page |= {"clocked": False, "duration_us": None}
    story = page["story"] | {"trouble": None}
    # What these say would be of a few steps only.
    entries = [without(entry, "within", "files", "placeholders") for entry in page["entries"]]
    page |= {"entries": entries, "sub_agents": {}}
    return page | {"whole": False, "steps": len(run.steps), "status": None, "totals": None, "story": story}


def parent_of(store: Store, run: Run) -> str | None:
    return store.name_of(run.header.forked_from) if run.header.forked_from else None


def version_of(about: Json) -> str:
    return f"{about['digest']} {about['state']} {about['name']}"


def _about(store: Store, run: Run) -> Json:
    about = describe_run(store, as_stored(run))
    clocked = has_clock(run)
    return about | {"timed": is_timed(run), "clocked": clocked, "duration_us": run.duration if clocked else None}


def _timeline(run: Run, rows: list[TimelineRow], *, clocked: bool) -> Json:
    """The entries, with each sub-agent's under the call that started it."""
    try:
        files, damage = files_by_row(run, rows), None
    except Damage as error:  # The steps can be read all the same.
        files, damage = {}, str(error)
    placed, served, entries = nested_rows(rows), unrestored_by_step(run), []
    for row, within in placed:
        more = {"within": within, "files": files.get(row.key), "placeholders": served.get(row.key)}
        entries.append(row.to_json() | {key: value for key, value in more.items() if value})
    return {"entries": entries, "sub_agents": sub_agents_of(placed, clocked=clocked), "workspace_damage": damage}


def _status(about: Json, rows: list[TimelineRow]) -> str:
    if about["state"] != "closed":
        return str(about["state"])
    ended = _ending(rows)
    if about["exit_status"] or (about["exit_status"] is None and ended and ended.error):
        return "failed"
    return "errors" if any(row.error for row in rows) else "ok"


def _ending(rows: list[TimelineRow]) -> TimelineRow | None:
    """The last model call, since a log or a trace is often sent after it. Without one, the last step."""
    steps = [row for row in reversed(rows) if row.step]
    return next((row for row in steps if row.entry.kind is EntryKind.MODEL), steps[0] if steps else None)


def _asked(rows: list[TimelineRow]) -> Json | None:
    """The question in the first prompt that has one."""
    calls = (row for row in rows if row.entry.kind is EntryKind.MODEL)
    for row in islice(calls, _PROMPTS_TRIED):
        prompt = row.step and prompt_of(row.step)
        if prompt and (question := question_in(prompt)):
            return _told(row) | {"text": question[:_TOLD], "error": "", "shortfall": None}
    return None


def _first_deed(rows: list[TimelineRow]) -> str:
    """For a run in which no model is asked anything."""
    deeds = (row for row in rows if row.kind is EntryKind.HTTP or row.is_tool)
    return next((" · ".join(filter(None, row.label)) for row in deeds), "")


def _told(row: TimelineRow) -> Json:
    name, said = row.label
    if row.kind is not EntryKind.MODEL:
        outcome = row.result or (row.entry.status if row.kind is EntryKind.HTTP and row.entry.status != 101 else None)
        said = f"{name} → {outcome}" if outcome else name
    return {
        "key": row.key,
        "step": row.entry.step,
        "name": name[:LINE],
        "text": said[:_TOLD],
        "error": row.error[:_TOLD],
        "shortfall": row.shortfall and row.shortfall._asdict(),
        "open": row.step is not None and row.step.ended is None,
    }
