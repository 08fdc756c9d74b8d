"""The command line. Each verb lives in its own module, which is imported only when it is used."""

import gc
import importlib
import keyword
import os
import sys

import click

from wiretape.console import say
from wiretape.version import VERSION
from wiretape_store.errors import WiretapeError

VERBS = (
    "record",
    "replay",
    "ls",
    "show",
    "grep",
    "ui",
    "diff",
    "fork",
    "resend",
    "bisect",
    "edit",
    "promote",
    "check",
    "learn",
    "verify",
    "redact",
    "import",
    "export",
    "push",
    "pull",
    "rm",
    "gc",
    "mcp",
    "serve",
    "env",
    "doctor",
    "demo",
)


class _Verbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(VERBS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in VERBS:
            if ctx.resilient_parsing:
                return None
            from wiretape.configuration import nearest

            ctx.fail(f"No such command {cmd_name!r}. {nearest(cmd_name, VERBS)}.")
        module = cmd_name + "_" * keyword.iskeyword(cmd_name)
        command: click.Command = importlib.import_module(f"wiretape.commands.{module}").command
        return command


@click.group(cls=_Verbs, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(VERSION, message="wiretape %(version)s")
def wiretape() -> None:
    """Record an agent's HTTP traffic, and replay it with the provider gone.

    \b
      wiretape record refund -- python agent.py
      wiretape replay refund -- python agent.py

    Exit status: 3 the replay diverged, 2 wiretape could not do its job, 1 a check found something,
    and otherwise the command's own.
    """


def main() -> None:
    gc.set_threshold(50_000)  # Starting makes many objects and next to no garbage.
    try:
        sys.exit(wiretape(prog_name="wiretape", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(130)
    except WiretapeError as error:
        say(str(error))
        sys.exit(2)
    except OSError as error:
        say(f"{os.fsdecode(error.filename)}: {error.strerror}" if error.filename else error.strerror or str(error))
        sys.exit(2)
