import shlex
from datetime import datetime
from typing import Any

import click

from wiretape.cli.options import Verb, json_option, options, run_names
from wiretape.cli.text.output import duration, print_json, print_table
from wiretape.console import say
from wiretape.describe import in_units, list_runs, with_sizes
from wiretape.settings.loading import load_settings
from wiretape.stores import no_runs_in, open_store
from wiretape_protocols.errors import UsageError

_NUMBERS = ("steps", "took", "own", "shared")
_TITLES = ("name", "started", *_NUMBERS, "end", "fork of", "command")


@click.command("ls", cls=Verb)
@click.argument("patterns", metavar="[GLOB]...", nargs=-1, shell_complete=run_names)
@options("store")
@click.option("--size", is_flag=True, help="Add each run's own bytes, what it shares, and the store's total.")
@json_option
def command(patterns: tuple[str, ...], size: bool, as_json: bool, **flags: Any) -> None:
    """List the runs, newest first."""
    settings = load_settings(flags)
    if size and isinstance(settings.store, str):
        raise UsageError("--size needs a store that is a folder. Ask the bucket's own tools, or wiretape pull first")
    store = open_store(settings)
    runs = list_runs(store, patterns)
    sized = with_sizes(store, runs) if size else None
    if as_json:
        print_json(sized or runs)
    elif runs:
        has_forks = not isinstance(settings.store, str) and any(run.get("forked_from") for run in runs)
        names = {header.id: name for name, header in store.headers()} if patterns and has_forks else {}
        names |= {run["id"]: run["name"] for run in runs if "id" in run}
        rows = [_row(run, names) for run in (sized["runs"] if sized else runs)]
        titles = [title for title in _TITLES if any(title in row for row in rows)]
        print_table(titles, ([row.get(title, "") for title in titles] for row in rows), right=_NUMBERS)
        if sized:
            click.echo(f"the store holds {in_units(sized['total_bytes'])}")
    else:
        say(no_runs_in(store))


def _row(run: dict[str, Any], names: dict[str, str]) -> dict[str, object]:
    row = {"name": run["name"]} | {kind: in_units(run[key]) for kind in _NUMBERS if (key := f"{kind}_bytes") in run}
    if "error" in run:
        return row | {"end": run["state"], "command": run["error"]}
    if parent := run["forked_from"]:
        row["fork of"] = names.get(parent["id"], parent["name"])
    started = datetime.fromisoformat(run["started"]).astimezone()
    end = run["state"] if run["exit_status"] is None else f"exit {run['exit_status']}"
    words = shlex.join(run["command"])
    shown = words if len(words) <= 60 else words[:59] + "…"
    when, took = f"{started:%Y-%m-%d %H:%M}", duration(run["duration_us"])
    return row | {"started": when, "steps": run["steps"], "took": took, "end": end, "command": shown}
