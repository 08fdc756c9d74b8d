import shlex
from datetime import datetime
from typing import Any

import click

from wiretape.commands._options import json_option, options
from wiretape.commands._output import duration, print_json, print_table
from wiretape.configuration import load_settings
from wiretape.console import say
from wiretape.describe import list_runs
from wiretape.stores import open_store


@click.command("ls")
@options("store")
@json_option
def command(as_json: bool, **flags: Any) -> None:
    """List the runs, newest first."""
    store = open_store(load_settings(flags))
    runs = list_runs(store)
    if as_json:
        print_json(runs)
    elif runs:
        print_table(("name", "started", "steps", "took", "end", "command"), map(_row, runs), right=("steps", "took"))
    else:
        say(f"there are no runs in {store.root}. Make one: wiretape record NAME -- COMMAND")


def _row(run: dict[str, Any]) -> tuple[object, ...]:
    if "error" in run:
        return run["name"], "", "", "", run["state"], run["error"]
    started = datetime.fromisoformat(run["started"]).astimezone()
    end = run["state"] if run["exit_status"] is None else f"exit {run['exit_status']}"
    words = shlex.join(run["command"])
    shown = words if len(words) <= 60 else words[:59] + "…"
    return run["name"], f"{started:%Y-%m-%d %H:%M}", run["steps"], duration(run["duration_us"]), end, shown
