import sys
from typing import Any

import click

from wiretape.commands._options import REDACTION, json_option, options
from wiretape.commands._output import print_json, print_text
from wiretape.configuration import load_settings
from wiretape_store.errors import UsageError
from wiretape_store.printable import counted
from wiretape_store.store import Store
from wiretape_store.verify import Verdict, stray_secrets, verify_runs


@click.command("verify")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--secrets", is_flag=True, help="Also find what redaction would take out, as for a pre-commit hook.")
@options("store", *REDACTION)
@json_option
def command(names: tuple[str, ...], secrets: bool, as_json: bool, **flags: Any) -> None:
    """Check every line, body and object of some runs, or of all. Exits 1 on finding something."""
    settings = load_settings(flags, "record")
    store, policy = Store(settings.folder), settings.policy if secrets else None
    if not store.root.is_dir():
        raise UsageError(f"there is no store at {store.root}")
    results = [_result(verdict) for verdict in verify_runs(store, names or store.names(), policy)]
    stray = list(stray_secrets(store, policy)) if policy and not names else []
    failed = sum(not result["ok"] for result in results)
    if as_json:
        print_json({"ok": not (failed or stray), "runs": results, "objects": stray})
    else:
        for problem in stray:
            print_text(problem)
        for result in results:
            for problem in result["problems"]:
                print_text(f"{result['name']}: {problem}")
            if result["ok"] and not result["closed"]:
                print_text(f"{result['name']}: sound so far, but it was never closed")
        print_text(f"checked {counted(len(results), 'run')}: {f'{failed} with problems' if failed else 'all sound'}")
        if failed and secrets:
            print_text("to take secrets out of a run: wiretape redact NAME")
    sys.exit(1 if failed or stray else 0)


def _result(verdict: Verdict) -> dict[str, Any]:
    run = verdict.run
    return {
        "name": verdict.name,
        "ok": not verdict.problems,
        "closed": bool(run and run.closing),
        "digest": run and run.digest,
        "problems": verdict.problems,
    }
