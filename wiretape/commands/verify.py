import sys
from typing import Any

import click

from wiretape.commands._options import json_option, options
from wiretape.commands._output import print_json, print_text
from wiretape.configuration import load_settings
from wiretape_store.errors import UsageError
from wiretape_store.printable import counted
from wiretape_store.store import Store
from wiretape_store.verify import Verdict, verify_runs


@click.command("verify")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@options("store")
@json_option
def command(names: tuple[str, ...], as_json: bool, **flags: Any) -> None:
    """Check every line, body and object of some runs, or of all. Exits 1 on damage."""
    store = Store(load_settings(flags).store)
    if not store.root.is_dir():
        raise UsageError(f"there is no store at {store.root}")
    results = [_result(verdict) for verdict in verify_runs(store, names or store.names())]
    failed = sum(not result["ok"] for result in results)
    if as_json:
        print_json({"ok": not failed, "runs": results})
    else:
        for result in results:
            for problem in result["problems"]:
                print_text(f"{result['name']}: {problem}")
            if result["ok"] and not result["closed"]:
                print_text(f"{result['name']}: sound so far, but it was never closed")
        print_text(f"checked {counted(len(results), 'run')}: {f'{failed} with problems' if failed else 'all sound'}")
    sys.exit(1 if failed else 0)


def _result(verdict: Verdict) -> dict[str, Any]:
    run = verdict.run
    return {
        "name": verdict.name,
        "ok": not verdict.problems,
        "closed": bool(run and run.closing),
        "digest": run and run.digest,
        "problems": verdict.problems,
    }
