from typing import Any

import click

from wiretape.cli.option_groups import REDACTION
from wiretape.cli.options import Verb, options, run_names
from wiretape.console import say
from wiretape.settings.loading import load_settings
from wiretape_protocols.printable import by_rule, counted
from wiretape_store.store import Store
from wiretape_store.writing.rewrite import redact_run


@click.command("redact", cls=Verb)
@click.argument("names", metavar="NAME...", nargs=-1, required=True, shell_complete=run_names)
@options("store", *REDACTION)
def command(names: tuple[str, ...], **flags: Any) -> None:
    """Apply stricter rules to runs that are already recorded.

    Today's built-in rules and yours are added to those that a run was recorded under.
    What git has kept of it stays in git.
    """
    settings = load_settings(flags, "record")
    store = Store(settings.folder)
    for name in list(map(store.resolve, names)):
        done = redact_run(store, name, settings.policy)
        deleted = f"; deleted {counted(done.objects_deleted, 'object')}" * bool(done.objects_deleted)
        nothing = "nothing more to redact" + ". It was written anew, to hold the stricter rules" * done.rewritten
        say(f'run "{name}": ' + (f"redacted {by_rule(done.counts)}{deleted}" if done.counts else nothing))
        if done.still_held_by:
            say(f"these runs still hold the same values: {', '.join(done.still_held_by)}")
