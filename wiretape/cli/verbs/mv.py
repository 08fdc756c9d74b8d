from typing import Any

import click

from wiretape.cli.options import Verb, json_option, options, run_names
from wiretape.cli.text.output import print_json, print_text
from wiretape.console import say
from wiretape.settings.loading import load_settings
from wiretape.stores import existing_folder
from wiretape_store.writing.moving import move


@click.command("mv", cls=Verb)
@click.argument("old", shell_complete=run_names)
@click.argument("new", shell_complete=run_names)
@options("store")
@click.option("--dry-run", is_flag=True, help="Say what would be moved, and move nothing.")
@json_option
def command(old: str, new: str, dry_run: bool, as_json: bool, **flags: Any) -> None:
    """Rename a run, or a folder of runs. No run is ever replaced.

    A run goes into NEW if that ends with a slash. OLD/ is the folder, where a run has the same name.
    """
    moved = move(existing_folder(load_settings(flags)), old, new, dry_run=dry_run)
    if as_json:
        print_json({"moved": [{"from": a, "to": b} for a, b in moved.names.items()], "dry_run": dry_run})
    else:
        for before, after in moved.names.items():
            print_text(f'{"would move" if dry_run else "moved"} "{before}" to "{after}"')
    for fork in moved.orphans:
        say(f'"{fork}" was forked from an earlier recording, so promote would still give it the old name')
