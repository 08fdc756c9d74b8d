"""Turning rows of the settings table into click options."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import click

from wiretape.settings import OPTIONS, Settings, switch

TAP = (
    "store",
    "listen",
    "token",
    "ready_file",
    "upstream_ca",
    "passed",
    "only",
    "block",
    "max_body",
    "max_headers",
    "max_json_depth",
)

REDACTION = ("redact", "redact_pattern", "redact_key", "redact_path", "redact_keep")

RULES = ("ignore", "mask", "rule", "profile", "match_header", "ignore_header")

TRIAL = ("store", *RULES, "reuse", "upstream_ca", "block", "sealed", "clock")
"""What a command that runs the agent many times hands on to each tap."""

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def options[F: Callable[..., Any]](*names: str) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for name in reversed(names):
            option = OPTIONS[name]
            if option.parse is switch:
                click.option(f"--{option.key}/--no-{option.key}", name, default=None, help=option.help)(function)
            else:
                text = option.help + " Repeatable." * option.many
                click.option(f"--{option.key}", name, metavar=option.metavar, multiple=option.many, help=text)(function)
        return function

    return decorate


def as_words(settings: Settings, flags: Mapping[str, Any], names: Iterable[str]) -> list[str]:
    """Those of these flags that were given, for a wiretape process that may start in another folder."""
    words = []
    for name in names:
        key, given = OPTIONS[name].key, flags[name]
        if isinstance(place := getattr(settings, name), Path):
            words.append(f"--{key}={place.absolute()}")
        elif isinstance(given, bool):
            words.append(f"--{key}" if given else f"--no-{key}")
        elif given is not None:
            words += [f"--{key}={value}" for value in (given if OPTIONS[name].many else [given])]
    return words


class WithCommand(click.Command):
    """Everything after `--` is the user's command, and reaches the callback as `words`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        if split == len(args) - 1:
            ctx.fail("There is no command after --.")
        try:
            rest = super().parse_args(ctx, args[:split])
        except click.UsageError as error:
            if split == len(args) and (isinstance(error, click.NoSuchOption) or "extra argument" in error.message):
                ctx.fail(f"{error.format_message()} A command goes after --.")
            raise
        ctx.params["words"] = tuple(args[split + 1 :])
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND...]"]
