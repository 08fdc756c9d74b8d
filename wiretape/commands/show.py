import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import orjson

from wiretape.call_text import call_lines, entry_text
from wiretape.commands._options import json_option, options
from wiretape.commands._output import duration, print_json, print_table, print_text
from wiretape.configuration import load_settings
from wiretape.describe import describe_call, describe_run, describe_step, describe_timeline
from wiretape_calls.call import ModelCall
from wiretape_calls.history import continued
from wiretape_calls.reading import read_call
from wiretape_calls.timeline import Entry, Kind, timeline
from wiretape_store.errors import UsageError
from wiretape_store.headers import Headers
from wiretape_store.limits import human_size
from wiretape_store.printable import by_rule, counted
from wiretape_store.run import Run
from wiretape_store.step import Body, Ending, Step
from wiretape_store.store import Store

_LISTED = 20
_SHOWN = 16 * 1024


@click.command("show")
@click.argument("name")
@click.argument("number", metavar="[STEP]", type=int, required=False)
@click.option("--request", is_flag=True, help="Print the raw bytes of the step's request body.")
@click.option("--response", is_flag=True, help="Print the raw bytes of the step's response body.")
@click.option("--text", is_flag=True, help="Take NAME as a run's file and print it as text, for git's textconv.")
@click.option("--raw", is_flag=True, help="Show a model call as HTTP.")
@options("store")
@json_option
def command(
    name: str, number: int | None, request: bool, response: bool, text: bool, raw: bool, as_json: bool, **flags: Any
) -> None:
    """Show a run's steps, or one step."""
    if request + response + as_json > 1 or (number is None and (request or response)):
        raise click.UsageError("Give one of --request, --response and --json; the first two need a STEP.")
    store = Store(load_settings(flags).store)
    if text:
        if number is not None or as_json:
            raise click.UsageError("--text takes a file alone.")
        from wiretape_debugger.text_form import text_of_file

        return print_text(text_of_file(Path(name), store).removesuffix("\n"))
    run = store.open(name)
    if number is None:
        return _show_run(store, run, as_json=as_json)
    step = run.step(number)
    if response and not step.response:
        raise UsageError(f"step {number} has no response: {step.ending}")
    if request or response:
        return _print_raw(step.response.body if response and step.response else step.request.body)
    if as_json:
        return print_json(describe_step(step, whole=True) | {"call": describe_call(run, step)})
    call = None if raw else read_call(step)
    lines = call_lines(call, continued(run, number)) if isinstance(call, ModelCall) else _step_lines(step)
    return print_text("\n".join(lines))


def _show_run(store: Store, run: Run, *, as_json: bool) -> None:
    about = describe_run(store, run)
    if as_json:
        about |= describe_timeline(run)
        return print_json(about | {"steps": [describe_step(step) for step in run.steps], "notes": run.notes})
    end = about["state"] if about["exit_status"] is None else f"exit {about['exit_status']}"
    started = f"{run.header.started.astimezone():%Y-%m-%d %H:%M:%S}"
    print_text(f'run "{run.name}": {counted(len(run.steps), "step")}, started {started}, {end}')
    if run.header.command:
        print_text(f"command: {shlex.join(run.header.command)}")
    if parent := run.header.parent:
        print_text(f'made from: "{parent.name}"')
    entries_in_order = timeline(run)
    by_step = {entry.step: entry for entry in entries_in_order}
    titles = ("step", "at", "took", "status", "sent", "received", "request")
    rows = [(step.started, _row(step, by_step[step.number], origin=bool(parent))) for step in run.steps]
    rows += [_tool_row(entry) for entry in entries_in_order if entry.kind is Kind.TOOL]
    rows += [_mark_row(note) for note in run.notes_of("mark")]
    print_table(
        titles,
        (row for _, row in sorted(rows, key=lambda timed: timed[0])),
        right=("step", "at", "took", "sent", "received"),
    )
    if counts := run.redaction_counts:
        print_text(f"redacted ({run.header.redaction.level}): {by_rule(counts)}")
    entries = [f"  step {step.number}: {rule} at {place}" for step in run.steps for rule, place in step.redactions]
    for line in entries[:_LISTED] + [f"  and {len(entries) - _LISTED} more: --json has all"] * (len(entries) > _LISTED):
        print_text(line)
    if ambiguous := [str(step.number) for step in run.steps if step.ambiguous]:
        print_text(f"ambiguous, since they differ only in a redacted secret: steps {', '.join(ambiguous)}")
    for note in run.notes_of("tunnel"):
        print_text(f"not recorded ({note.get('why')}): {note.get('host')}")
    return None


def _tool_row(entry: Entry) -> tuple[int, tuple[object, ...]]:
    return entry.started, ("", duration(entry.started), duration(entry.duration), "tool", "", "", entry_text(entry))


def _row(step: Step, entry: Entry, *, origin: bool) -> tuple[object, ...]:
    response = step.response
    return (
        step.number,
        duration(step.started),
        duration(None if step.ended is None else step.ended - step.started),
        _status(step) + f", {step.origin}" * origin,
        human_size(step.request.body.size),
        human_size(response.body.size) if response else "-",
        f"{step.request.method} {step.request.url}"
        + f"  {entry_text(entry)}" * (entry.kind is not Kind.HTTP)
        + f" (cannot be replayed: {step.unreplayable})" * bool(step.unreplayable),
    )


def _mark_row(note: dict[str, Any]) -> tuple[int, tuple[object, ...]]:
    at, text = note["at"] if isinstance(note.get("at"), int) else 0, orjson.dumps(note.get("data")).decode()
    return at, ("", duration(at), "", "mark", "", "", text if len(text) <= 120 else text[:119] + "…")


def _status(step: Step) -> str:
    words = [str(step.response.status)] if step.response else []
    return ", ".join(words + [step.ending] * (step.ending is not Ending.COMPLETE))


def _step_lines(step: Step) -> Iterator[str]:
    yield f"{step.request.method} {step.request.url}"
    yield from _message_lines(step.request.headers, step.request.body, "--request")
    yield f"{_status(step)} {step.error}".rstrip()
    if step.response:
        yield from _message_lines(step.response.headers + step.response.trailers, step.response.body, "--response")


def _message_lines(headers: Headers, body: Body, flag: str) -> Iterator[str]:
    yield from (f"{name}: {value.encode('latin-1', 'replace').decode(errors='replace')}" for name, value in headers)
    yield ""
    start = next(body.blocks(), b"")[:_SHOWN]
    if b"\0" in start:
        yield f"({human_size(body.size)} of binary data: {flag} prints it)\n"
    elif start:
        rest = f"\n(and {human_size(body.size - _SHOWN)} more: {flag} prints all)" * (body.size > _SHOWN)
        yield start.decode(errors="replace").replace("\r\n", "\n").rstrip("\n") + rest + "\n"


def _print_raw(body: Body) -> None:
    if sys.stdout.isatty():  # Raw bytes are for files and pipes. A terminal would obey them.
        print_text(body.read().decode(errors="backslashreplace"))
        return
    for block in body.blocks():
        sys.stdout.buffer.write(block)
    sys.stdout.buffer.flush()
