"""Typing wiretape commands for the user to watch, in a folder that none of their settings reach."""

import os
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import click

from wiretape_protocols.errors import WiretapeError

_INDENT = "   "


class Terminal:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # The search for a configuration file ends at the first one, so an empty one hides any further up.
        (folder / "wiretape.toml").touch()
        programs = os.path.dirname(sys.executable)
        self.python = "python" if _is_this_python(shutil.which("python", path=programs)) else Path(sys.executable).name
        self.environment = {name: value for name, value in os.environ.items() if not _is_setting(name)} | {
            "PATH": os.pathsep.join([programs, *os.get_exec_path()]),
            "PYTHONIOENCODING": "utf-8",
            "TMPDIR": str(folder),
        }

    def heading(self, text: str) -> None:
        self.write("")
        self.write(click.style(text, bold=True))

    def note(self, text: str, colour: str | None = None) -> None:
        self.write(click.style(textwrap.indent(text, _INDENT), fg=colour))

    def write(self, text: str) -> None:
        encoding = sys.stdout.encoding
        click.echo(text.encode(encoding, "replace").decode(encoding))

    def wiretape(self, *words: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        """Shows the command and what it printed. Any exit status but `status` ends the demo."""
        self.note(f"$ {shlex.join(['wiretape', *words])}", "cyan")
        done = subprocess.run(
            [sys.executable, "-m", "wiretape", *words],
            cwd=self._folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if printed := (done.stdout + done.stderr).rstrip():
            self.note(printed)
        if done.returncode != status:
            raise WiretapeError(f"the demo failed: wiretape {words[0]} exited with {done.returncode}, not {status}")
        return done


def _is_this_python(program: str | None) -> bool:
    return program is not None and os.path.samefile(program, sys.executable)


def _is_setting(variable: str) -> bool:
    return variable.upper().startswith("WIRETAPE_") or variable.upper().endswith("_PROXY")
