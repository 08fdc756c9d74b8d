"""What `rm` and `gc` print."""

from dataclasses import asdict

import click

from wiretape.cli.text.output import print_json, print_text
from wiretape.console import say
from wiretape.describe import in_units
from wiretape_protocols.printable import counted
from wiretape_store.upkeep.retention import Deleted

dry_run_option = click.option("--dry-run", is_flag=True, help="Say what would be deleted, and delete nothing.")


def print_deleted(deleted: Deleted, *, dry_run: bool, as_json: bool) -> None:
    if as_json:
        return print_json(asdict(deleted) | {"dry_run": dry_run})
    verb = "would delete" if dry_run else "deleted"
    for what in (*(f'run "{name}"' for name in deleted.runs), *deleted.files):
        print_text(f"{verb} {what}")
    counts = [counted(len(deleted.runs), "run"), counted(deleted.objects, "object")]
    if deleted.files:
        counts.append(counted(len(deleted.files), "other file"))
    print_text(f"{verb} {', '.join(counts)}: {in_units(deleted.bytes)}")
    for name in deleted.unreadable:
        say(
            f'run "{name}" is damaged or of a newer format, so it stays, and so does all that it may use. '
            "See wiretape verify, or delete it with wiretape rm"
        )
    return None
