import signal
import sys
from pathlib import Path

import click

from wiretape.cli.options import Verb


@click.command("demo", cls=Verb)
@click.option(
    "--store",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep the demo's run in this store. Default: a temporary one.",
)
def command(store: Path | None) -> None:
    """Record an agent, replay it, and see a miss. Needs no key and no network."""
    from wiretape.demo.walkthrough import walk_through

    # Unwinding is what stops the command under way and removes the temporary folder.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    walk_through(store.expanduser().absolute() if store else None)
