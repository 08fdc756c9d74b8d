import os
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from wiretape.cli.option_groups import RULES
from wiretape.cli.options import Verb, by_metavar, options, run_names
from wiretape.console import say
from wiretape.session.run_notices import bundled_rules, warn_if_unredacted
from wiretape.settings.loading import load_settings
from wiretape.settings.table import Settings
from wiretape.stores import locate_all
from wiretape.version import VERSION
from wiretape_protocols.errors import UsageError
from wiretape_protocols.printable import counted
from wiretape_sharing.formats.exporting import BUNDLE, HAR, format_of, replacing
from wiretape_store.errors import RunNotFound, WriteFailed
from wiretape_store.format.run import Run
from wiretape_store.sidecars.run_rules import RunRules
from wiretape_store.store import Store

PASSPHRASE = "WIRETAPE_SIGN_PASSPHRASE"

type Runs = Sequence[tuple[Store, Run]]


@click.command("export", cls=Verb)
@click.argument("names", metavar="NAME...", nargs=-1, required=True, shell_complete=run_names)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    shell_complete=by_metavar,
    help="Its suffix is the format. - is a bundle on stdout.",
)
@click.option(
    "--sign", metavar="KEY", shell_complete=by_metavar, type=Path, help="Sign a bundle with this Ed25519 private key."
)
@click.option("--otlp", metavar="ENDPOINT|FILE", shell_complete=by_metavar, help="Send OpenTelemetry spans here.")
@click.option("--include-prompts", is_flag=True, help="With --otlp, put prompts and answers in the spans.")
@options("store", *RULES)
def command(
    names: tuple[str, ...], output: str | None, sign: Path | None, otlp: str | None, include_prompts: bool, **flags: Any
) -> None:
    """Write runs to a file, as redacted as they are. A name may be a glob.

    \b
      FILE.wiretape  a bundle: the runs, their objects and the rules to replay them
      FILE.html      the viewer, with one run or two to compare
      FILE.har       one run, as HAR 1.2
    """
    if (output is None) == (otlp is None):
        raise click.UsageError("Give either -o FILE or --otlp ENDPOINT|FILE.")
    kind = None if output is None else BUNDLE if output == "-" else format_of(Path(output))
    if sign and kind != BUNDLE:
        raise click.UsageError("--sign goes with a bundle: -o FILE.wiretape.")
    if include_prompts and otlp is None:
        raise click.UsageError("--include-prompts goes with --otlp.")
    if otlp and "://" not in otlp and otlp.lower().endswith((".wiretape", ".har", ".html")):
        raise click.UsageError(f"--otlp writes spans as JSON. For {otlp}, give -o in its place.")
    if output == "-" and sys.stdout.isatty():
        raise click.UsageError("A bundle is not for a terminal. Pipe it on, or give -o FILE.wiretape.")
    settings = load_settings(flags, "replay")
    runs = [(store, store.open(name)) for store, name in locate_all(settings, names, globs=True)]
    if not runs:
        raise RunNotFound(f"there are no runs in {settings.store}")
    for _, run in runs:
        warn_if_unredacted(run.name, run.header)
        if run.closing is None:
            say(f'warning: run "{run.name}" is not closed, so it is exported as far as it goes')
    what = f'"{runs[0][1].name}"' if len(runs) == 1 else counted(len(runs), "run")
    if output is None:
        from wiretape_sharing.formats.otlp import export_spans

        spans = export_spans([run for _, run in runs], otlp or "", prompts=include_prompts, version=VERSION)
        return say(f"exported {counted(spans, 'span')} of {what}")
    if kind == BUNDLE:
        _write_bundle(runs, output, settings, sign)
    else:
        data = _har(runs) if kind == HAR else _page(runs, settings)
        with replacing(Path(output)) as file:
            file.write(data)
    steps = counted(sum(len(run.steps) for _, run in runs), "step")
    return say(f"exported {steps} of {what} to {'stdout' if output == '-' else output}" + ", signed" * bool(sign))


def _har(runs: Runs) -> bytes:
    from wiretape_sharing.formats import har_export

    if len(runs) > 1:
        raise UsageError(f"a HAR file holds one run, and these are {len(runs)}. A bundle holds more: -o FILE.wiretape")
    return har_export.write(runs[0][1], VERSION)


def _page(runs: Runs, settings: Settings) -> bytes:
    from wiretape.comparing import with_rules
    from wiretape.viewer.exporting import export_html

    settings = with_rules(settings, [bundled_rules(store, run) for store, run in runs])
    return export_html(runs[0][0], [run for _, run in runs], settings)


def _write_bundle(runs: Runs, output: str, settings: Settings, sign: Path | None) -> None:
    from wiretape_sharing.bundles.packing import pack, write_bundle
    from wiretape_sharing.signing.keys import private_key

    key = private_key(sign, partial(_passphrase, sign)) if sign else None
    own = tuple((str(rule.kind), rule.text, rule.place) for rule in settings.rules)
    rules = RunRules(own, settings.match_header, settings.ignore_header)
    packed = [pack(store, run.name, rules) for store, run in runs]
    if output == "-":
        try:
            write_bundle(sys.stdout.buffer, packed, key)
            sys.stdout.buffer.flush()
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or the flush at exit fails too.
            raise WriteFailed(f"cannot write the whole bundle to stdout: {error.strerror}") from None
    else:
        with replacing(Path(output)) as file:
            write_bundle(file, packed, key)
    if settings.tolerate != "none":
        say(f"a bundle carries no tolerance: whoever replays it adds --tolerate {settings.tolerate}")
    if rules:
        say(f"the bundle has the rules: {rules}")


def _passphrase(key: Path) -> str:
    from getpass import getpass

    if PASSPHRASE in os.environ:
        return os.environ[PASSPHRASE]
    if not sys.stdin.isatty():
        raise UsageError(f"{key} has a passphrase, and there is no terminal to ask on. Put it in {PASSPHRASE}")
    try:
        return getpass(f"Passphrase for {key}: ")
    except EOFError:
        return ""
