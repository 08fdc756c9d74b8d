import shlex
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click

from wiretape.cli.bundle_import import import_bundles, meant_as_bundle
from wiretape.cli.bundles import key_option, max_size_option
from wiretape.cli.option_groups import REDACTION
from wiretape.cli.options import Verb, by_metavar, options
from wiretape.console import say
from wiretape.settings.loading import load_settings
from wiretape_protocols.printable import by_rule, counted, printable
from wiretape_sharing.formats.batch import Batch
from wiretape_sharing.formats.importing import Imported, ImportOptions
from wiretape_sharing.formats.sources import InputFile, sources_of


@click.command("import", cls=Verb)
@click.argument("paths", metavar="FILE...", shell_complete=by_metavar, nargs=-1, required=True, type=Path)
@click.option("--as", "name", metavar="NAME", help="The run's name; for a folder or several runs, a prefix.")
@click.option(
    "--fill",
    metavar="PLACEHOLDER=VALUE",
    multiple=True,
    help="Put a value back, as in '<REGION>=us-east-1'. Repeatable.",
)
@key_option
@max_size_option
@options("store", *REDACTION, "max_body", overwrite="Replace a run of the same name.")
def command(
    paths: tuple[Path, ...], name: str | None, fill: tuple[str, ...], key: Any, max_size: int, **flags: Any
) -> None:
    """Take in bundles, other tools' recordings, or folders of those.

    It reads bundles, vcrpy, Ruby VCR and go-vcr cassettes, HAR files and mitmproxy flow files, and tells them by
    content. - is a bundle on stdin.
    """
    if not all(pair.find("=") > 0 for pair in fill):
        raise click.UsageError("--fill takes PLACEHOLDER=VALUE, as in '<REGION>=us-east-1'.")
    settings = load_settings(flags, "record")
    if bundles := [path for path in paths if meant_as_bundle(path)]:
        if len(bundles) < len(paths):
            raise click.UsageError("Bundles are imported all or not at all, so import the other files apart.")
        if fill or any(flags[option] for option in REDACTION):
            raise click.UsageError(
                "A bundle's runs are kept byte for byte, so --redact… and --fill do not apply. "
                "Import it, and then: wiretape redact NAME"
            )
        return import_bundles(bundles, name, key, max_size, settings)
    if key:
        raise click.UsageError("--key goes with bundles: no other file is signed.")
    values = dict(pair.split("=", 1) for pair in fill)
    batch = Batch(settings.folder, ImportOptions(settings.policy, settings.limits, settings.overwrite, values))
    for source in _with_progress(sources_of(paths, name, settings.folder)):
        outcome = batch.take(source)
        if isinstance(outcome, Imported):
            for remark in _remarks(outcome):
                say(f"{source.path}: {remark}")
        elif outcome:
            say(f"cannot import {source.path}: {outcome}")
        elif meant_as_bundle(source.path):
            say(f"left out a bundle. Take it in by its own name: wiretape import {shlex.quote(str(source.path))}")
    if batch.redactions:
        say(f"redacted {by_rule(batch.redactions)}")
    say(_summary(batch))
    sys.exit(2 if batch.failed or not batch.runs else 0)


def _with_progress(sources: list[InputFile]) -> Iterable[InputFile]:
    if len(sources) < 2 or not sys.stderr.isatty():
        return sources
    from rich.console import Console
    from rich.progress import track

    return track(sources, "Importing", console=Console(stderr=True), transient=True)


def _remarks(imported: Imported) -> Iterator[str]:
    if imported.set_aside:
        yield str(imported.set_aside)
    if imported.not_http:
        yield f"left out {counted(imported.not_http, 'entry', 'entries')} that no HTTP server answered"
    for placeholder in imported.placeholders:
        fill = shlex.quote(f"{placeholder}=VALUE")
        yield printable(f"a URL holds {placeholder}. To match the real one, import with --fill {fill}")
    if steps := imported.written.unreplayable:
        more = [f"and {len(steps) - 5} more"] if len(steps) > 5 else []
        yield "\n  ".join(["these cannot be replayed:", *steps[:5], *more])


def _summary(batch: Batch) -> str:
    runs = f'"{next(iter(batch.runs))}"' if len(batch.runs) == 1 else counted(len(batch.runs), "run")
    parts = [f"imported {counted(batch.steps, 'step')} as {runs}" if batch.runs else "imported nothing"]
    if batch.skipped:
        parts.append(f"skipped {counted(batch.skipped, 'file')} in no known format")
    if batch.failed:
        parts.append(f"{counted(batch.failed, 'file')} failed")
    return "; ".join(parts)
