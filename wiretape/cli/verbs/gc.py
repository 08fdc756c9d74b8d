from datetime import timedelta
from typing import Any

import click

from wiretape.cli.options import Verb, json_option, options
from wiretape.cli.text.deleted import dry_run_option, print_deleted
from wiretape.settings.loading import load_settings
from wiretape.settings.table import seconds
from wiretape.stores import existing_folder
from wiretape_protocols.errors import UsageError
from wiretape_store.upkeep.retention import collect


@click.command("gc", cls=Verb)
@options("store")
@click.option("--older-than", metavar="DURATION", help="Also delete the runs that began longer ago, such as 30d.")
@click.option("--keep-failed", is_flag=True, help="Spare the runs that failed or were interrupted.")
@dry_run_option
@json_option
def command(older_than: str | None, keep_failed: bool, dry_run: bool, as_json: bool, **flags: Any) -> None:
    """Delete what no run uses, and old runs if asked to.

    It is safe beside a recorder.
    """
    try:
        age = None if older_than is None else timedelta(seconds=seconds(older_than))
    except ValueError as error:
        raise UsageError(f"--older-than takes {error}, not {older_than!r}") from None
    deleted = collect(existing_folder(load_settings(flags)), age, keep_failed=keep_failed, dry_run=dry_run)
    print_deleted(deleted, dry_run=dry_run, as_json=as_json)
