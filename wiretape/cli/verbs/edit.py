import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, BinaryIO

import click

from wiretape.cli.option_groups import REDACTION
from wiretape.cli.options import Verb, options, run_names
from wiretape.console import say
from wiretape.settings.loading import load_settings
from wiretape_debugger.text_form import InvalidText, Saved, save_text, text_of
from wiretape_debugger.text_form.saving import open_for_edit
from wiretape_protocols.errors import UsageError, WiretapeError
from wiretape_protocols.limits import MIB
from wiretape_protocols.printable import counted
from wiretape_protocols.wire.user_text import read_at_most
from wiretape_store.redaction import Level, Policy
from wiretape_store.store import Store

_MAX_TEXT = 512 * MIB


@click.command("edit", cls=Verb)
@click.argument("name", shell_complete=run_names)
@click.option("--dump", is_flag=True, help="Print the run as text.")
@click.option("--load", type=click.File("rb"), metavar="FILE", help="Write the run from this text; - is stdin.")
@options("store", *REDACTION, overwrite="With --load, replace a run that the text was not dumped from.")
def command(name: str, dump: bool, load: BinaryIO | None, **flags: Any) -> None:
    """Edit a run as text, in $VISUAL or $EDITOR.

    With --load and a new name, this writes a run by hand.
    """
    if dump and load:
        raise UsageError("give --dump or --load, not both")
    settings = load_settings(flags, "record")
    store, policy = Store(settings.folder), settings.policy
    name = store.resolve(name)
    # A run keeps the rules that it has, unless flags add to them.
    asked = policy if name not in store or any(flags[key] for key in REDACTION) else None
    if asked and name in store and not flags["redact"]:
        asked = Policy(Level.OFF, asked.patterns, asked.keys, asked.paths, asked.keep, gitleaks=asked.gitleaks)
    if dump:
        click.echo(text_of(store.open(name)).encode(), nl=False)
    else:
        _report(name, _load(store, name, load, asked, settings.overwrite) if load else _edit(store, name, asked))


def _load(store: Store, name: str, file: BinaryIO, policy: Policy | None, overwrite: bool) -> Saved:
    text = read_at_most(file, _MAX_TEXT)
    try:
        return save_text(store, name, text, policy, overwrite=overwrite)
    except WiretapeError as error:
        if file.name != "<stdin>" and os.path.isfile(file.name):
            raise UsageError(f"{file.name}, {error}") if isinstance(error, InvalidText) else error from None
        raise _kept(error, store, name, _private_file(text)) from None


def _edit(store: Store, name: str, policy: Policy | None) -> Saved:
    run = open_for_edit(store, name)
    text = text_of(run).encode()
    path = _private_file(text)
    try:
        _open_editor(path)
        saved = save_text(store, name, path.read_bytes(), policy, based_on=run.digest)
    except (WiretapeError, OSError, KeyboardInterrupt) as error:
        if path.exists() and path.read_bytes() != text:
            raise _kept(error, store, name, path) from None
        path.unlink(missing_ok=True)
        raise
    path.unlink()
    return saved


def _open_editor(path: Path) -> None:
    windows = sys.platform == "win32"
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not editor and not sys.stdin.isatty():
        raise UsageError("there is no terminal, and neither VISUAL nor EDITOR is set. Use --dump and --load")
    editor = editor or ("notepad" if windows else "vi")
    # Through the shell, as git does: the variable may hold arguments.
    line = f"{editor} {subprocess.list2cmdline([path]) if windows else shlex.quote(str(path))}"
    if status := subprocess.call(line, shell=True):
        raise UsageError(f"the editor ({editor}) exited with {status}, so the run is unchanged")


def _private_file(text: bytes) -> Path:
    """Only its owner can read it, and it is outside the store: the text is not redacted yet."""
    with tempfile.NamedTemporaryFile(prefix="wiretape-", suffix=".yaml", delete=False) as file:
        file.write(text)
    return Path(file.name)


def _kept(error: BaseException, store: Store, name: str, path: Path) -> UsageError:
    where = ["--store", str(store.root)] if store.root.absolute() != Path("recordings").absolute() else []
    again = shlex.join(["wiretape", "edit", name, *where, "--load", str(path)])
    return UsageError(f"{str(error) or 'interrupted'}\n  The text is kept in {path}\n  When it is right: {again}")


def _report(name: str, saved: Saved) -> None:
    if saved.written is None:
        say(f'run "{name}" is unchanged')
        return
    redacted = f"; redacted {counted(saved.redactions, 'value')}" * (saved.redactions > 0)
    say(f'wrote run "{name}": {counted(saved.written.steps, "step")}, {len(saved.edited)} edited{redacted}')
    if saved.set_aside:
        say(str(saved.set_aside))
    if saved.held:
        say(f"its command awaits approval. Read it, and then: wiretape check {shlex.quote(name)} --approve")
