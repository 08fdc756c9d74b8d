"""The half of `import` that is about bundles."""

import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from wiretape.console import say
from wiretape.session.run_notices import warn_if_unredacted
from wiretape.settings.table import Settings
from wiretape_protocols.errors import UsageError
from wiretape_protocols.printable import counted
from wiretape_sharing.bundles.importing import arrivals, take
from wiretape_sharing.bundles.unpacking import HEAD, foreign, is_bundle, unpacked
from wiretape_store.store import Store


def meant_as_bundle(path: Path) -> bool:
    """Also what has a bundle's name or may wrap one, so that the error speaks of bundles."""
    if str(path) == "-":
        return True
    if not os.path.isfile(path):  # A pipe can be read only once, so its name has to tell.
        return path.suffix.lower() == ".wiretape" and not os.path.isdir(path)
    try:
        with open(path, "rb") as file:
            head = file.read(HEAD)
    except OSError:
        return False
    return is_bundle(head) or ".wiretape" in map(str.lower, path.suffixes[-1:]) or "encrypted" in foreign(head)


def import_bundles(paths: Sequence[Path], name: str | None, key: Any, max_size: int, settings: Settings) -> None:
    store = Store(settings.folder)
    with ExitStack() as cleanup:
        bundles = []
        for path in dict.fromkeys(paths):
            if (piped := str(path) == "-") and sys.stdin.isatty():
                raise UsageError("- reads a bundle from a pipe, as in: age -d -i KEY FILE | wiretape import -")
            with open(sys.stdin.fileno() if piped else path, "rb", closefd=not piped) as file:
                bundles.append(cleanup.enter_context(unpacked(file, "stdin" if piped else str(path), max_size)))
        runs = arrivals(bundles, name, key)
        taken = take(store, runs, overwrite=settings.overwrite)
    for run in runs:
        warn_if_unredacted(run.name, run.header)
    for rules in dict.fromkeys(run.entry.rules for run in runs if run.entry.rules):
        say(f"{_runs([run.name for run in runs if run.entry.rules == rules])} brought rules: {rules}")
    if key or any(run.entry.signature for run in runs):
        say("the signature is valid" if key else "the signature was not checked: that takes --key PUBLIC")
    if taken.awaits_approval:
        say("a recorded command came from elsewhere, and is not run until you approve it. wiretape show NAME prints it")
    for old in taken.set_aside:
        say(str(old))
    parts = [f"imported {_runs(taken.new)}" if taken.new else "imported nothing new"]
    if taken.already_there:
        parts.append(f"the store had {_runs(taken.already_there)} already")
    say("; ".join(parts))


def _runs(names: Sequence[str]) -> str:
    return f'run "{names[0]}"' if len(names) == 1 else counted(len(names), "run")
