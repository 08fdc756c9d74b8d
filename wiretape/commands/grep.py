import sys
from fnmatch import fnmatchcase
from typing import Any

import click

from wiretape.commands._options import json_option, options
from wiretape.commands._output import print_json, print_text
from wiretape.configuration import load_settings
from wiretape_store.patterns import compile_users
from wiretape_store.store import Store


@click.command("grep")
@click.argument("pattern")
@click.argument("globs", metavar="[RUN-GLOB]...", nargs=-1)
@click.option("-i", "--ignore-case", is_flag=True, help="Disregard letter case.")
@click.option("-F", "--fixed-strings", "fixed", is_flag=True, help="Take PATTERN as plain text, not as RE2.")
@click.option("-l", "--list", "names_only", is_flag=True, help="Print only the names of the runs that match.")
@options("store")
@json_option
def command(
    pattern: str, globs: tuple[str, ...], ignore_case: bool, fixed: bool, names_only: bool, as_json: bool, **flags: Any
) -> None:
    """Search runs. Exits with 1 if nothing matches."""
    import re2

    from wiretape_calls.search import search

    store = Store(load_settings(flags).store)
    compiled = compile_users("(?i)" * ignore_case + (re2.escape(pattern) if fixed else pattern), "the pattern")
    known = store.names()
    chosen = [name for glob in globs for name in [n for n in known if n == glob or fnmatchcase(n, glob)] or [glob]]
    found = [each for name in dict.fromkeys(chosen or known) for each in search(store.open(name), compiled)]
    names = list(dict.fromkeys(each.run for each in found))
    if as_json:
        print_json(names if names_only else found)
    else:
        for line in names if names_only else (f"{f.run}:{f.step or '-'}:{f.where}: {f.text}" for f in found):
            print_text(line)
    sys.exit(0 if found else 1)
