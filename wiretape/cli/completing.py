"""What the tab key offers."""

import re

import click
from click.shell_completion import CompletionItem

from wiretape.cli.manual import MANUAL
from wiretape.settings.loading import load_settings
from wiretape_protocols.errors import WiretapeError
from wiretape_store.format.names import LAST
from wiretape_store.store import Store

_PRESETS = {"mask": ("date", "time", "uuid", "path", "port"), "profile": ("claude-code", "codex", "gemini-cli")}
_PATHS = {"DIR": "dir", "FILE": "file", "FILE...": "file", "KEY": "file", "PUBLIC": "file", "ENDPOINT|FILE": "file"}


def verbs(incomplete: str) -> list[CompletionItem]:
    return [CompletionItem(verb, help=page[0]) for verb, page in MANUAL.items() if verb.startswith(incomplete)]


def runs(ctx: click.Context, incomplete: str) -> list[CompletionItem]:
    """Where no run fits, files: a bundle, or the words of a command."""
    names = [] if ctx.meta.get("wiretape.in_command") else _names(ctx.params.get("store"))
    # A name may be a stranger's. One that a terminal would act on, or that would be read as a flag, is left out.
    fitting = [name for name in names if name.startswith(incomplete) and name.isprintable() and name[0] != "-"]
    return list(map(CompletionItem, fitting)) or [CompletionItem(incomplete, type="file")]


def values(param: click.Parameter, incomplete: str) -> list[CompletionItem]:
    metavar = param.metavar or ""
    if metavar in _PATHS:
        return [CompletionItem(incomplete, type=_PATHS[metavar])]
    choices = metavar.split("|") if re.fullmatch(r"[a-z|]+", metavar) else _PRESETS.get(param.name or "", ())
    return [CompletionItem(choice) for choice in choices if choice.startswith(incomplete)]


def _names(store: object) -> list[str]:
    """Of a folder only: the tab key asks no bucket."""
    try:
        names = Store(load_settings({"store": store if isinstance(store, str) else None}).folder).names()
    except (WiretapeError, OSError):
        return []
    return [*names, LAST] if names else []
