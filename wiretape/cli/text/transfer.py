"""What `push` and `pull` share: their arguments, the progress bar and the account at the end."""

import sys
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from wiretape.cli.text.output import print_json
from wiretape.console import say
from wiretape_protocols.errors import UsageError, WiretapeError
from wiretape_protocols.limits import human_size
from wiretape_protocols.printable import counted
from wiretape_sharing.buckets.address import is_url
from wiretape_sharing.buckets.transfer import FAILS, MOVES, Progress, Transfer, TransferStatus, unwatched


def url_and_names(verb: str, words: Sequence[str]) -> tuple[str, list[str]]:
    urls = [word for word in words if is_url(word)]
    if len(urls) != 1:
        raise UsageError(f"{verb} takes the URL of one bucket: wiretape {verb} s3://BUCKET/PREFIX [NAME...]")
    return urls[0], [word for word in words if not is_url(word)]


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield unwatched
        return
    from rich import console, progress

    columns = (progress.TextColumn(title), progress.BarColumn(), progress.MofNCompleteColumn(), "files")
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task, total, counting = bar.add_task(title, total=None), 0, threading.Lock()

        def advance(found: int, done: int) -> None:
            nonlocal total
            with counting:
                total += found
                bar.update(task, total=total, advance=done)

        yield advance


def report(moved: Transfer, url: str, did: str, *, as_json: bool) -> None:
    """`did` is pushed or pulled. Raises if a run was left behind for a conflict or for damage."""
    results = Counter(run.result for run in moved.runs)
    if as_json:
        runs = [{"name": run.name, "result": run.result, "reason": run.reason or None} for run in moved.runs]
        print_json({"url": url, "runs": runs, "objects": moved.objects, "bytes": moved.size})
    for run in moved.runs:
        if run.set_aside:
            say(run.set_aside)
        if run.reason:
            say(f'run "{run.name}" was not {did}: {run.reason}')
    amount = f"{counted(len(moved.having(MOVES)), 'run')} and {counted(moved.objects, 'object')}"
    same = (
        f"; {counted(results[TransferStatus.UNCHANGED], 'run')} unchanged" if results[TransferStatus.UNCHANGED] else ""
    )
    say(f"{did} {amount} ({human_size(moved.size)}) {'to' if did == 'pushed' else 'from'} {url}{same}")
    if failed := moved.having(FAILS):
        conflicts = results[TransferStatus.CONFLICT]
        remedy = ". Where a name is taken, --overwrite replaces the run that has it" if conflicts else ""
        raise WiretapeError(f"{counted(len(failed), 'run')} could not be {did}{remedy}")


def some_of(names: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in names[:5]) + (f" and {len(names) - 5} more" if names[5:] else "")
