from pathlib import Path
from typing import Any

import click

from wiretape.commands._options import options
from wiretape.configuration import load_settings
from wiretape.console import say
from wiretape.stores import open_store
from wiretape.version import VERSION
from wiretape_formats.exporting import export_run
from wiretape_store.printable import counted


@click.command("export")
@click.argument("name")
@click.option(
    "-o", "--output", metavar="FILE", required=True, type=Path, help="The file to write. Its suffix is the format."
)
@options("store")
def command(name: str, output: Path, **flags: Any) -> None:
    """Write a run as a HAR 1.2 file, as redacted as the run is."""
    run = open_store(load_settings(flags, "record")).open(name)
    export_run(run, output, VERSION)
    say(f'exported {counted(len(run.steps), "step")} of "{run.name}" to {output}')
