from typing import Any

import click

from wiretape.cli.options import Verb, json_option, options, run_names
from wiretape.cli.text.deleted import dry_run_option, print_deleted
from wiretape.settings.loading import load_settings
from wiretape.stores import existing_folder
from wiretape_store.upkeep.retention import remove


@click.command("rm", cls=Verb)
@click.argument("patterns", metavar="NAME|GLOB...", nargs=-1, required=True, shell_complete=run_names)
@options("store")
@dry_run_option
@json_option
def command(patterns: tuple[str, ...], dry_run: bool, as_json: bool, **flags: Any) -> None:
    """Delete runs, and the objects that only they used.

    If one of them is not there, or is being recorded, nothing is deleted.
    """
    deleted = remove(existing_folder(load_settings(flags)), patterns, dry_run=dry_run)
    print_deleted(deleted, dry_run=dry_run, as_json=as_json)
