from typing import Any

import click

from wiretape.cli.options import Verb, options, run_names
from wiretape.console import say
from wiretape.settings.loading import load_settings
from wiretape_store.store import Store


@click.command("promote", cls=Verb)
@click.argument("fork", shell_complete=run_names)
@options("store")
def command(fork: str, **flags: Any) -> None:
    """Give a fork its parent's name. The old run is kept.

    A run that was set aside, NAME~old-1, gets its own name back in the same way.
    """
    from wiretape_debugger.forking.promotion import promote

    done = promote(Store(load_settings(flags).folder), fork)
    say(f'"{done.fork}" is now "{done.name}"' + (f'. The old run is kept as "{done.old}"' if done.old else ""))
