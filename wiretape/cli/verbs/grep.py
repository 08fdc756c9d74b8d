import sys
from itertools import islice
from typing import Any

import click

from wiretape.cli.options import Verb, json_option, options, run_names
from wiretape.cli.text.output import print_json, print_text
from wiretape.console import say
from wiretape.settings.loading import load_settings
from wiretape.stores import in_bundle, locate_all, open_store
from wiretape_protocols.patterns import compile_users
from wiretape_store.errors import Damage, NewerFormat


@click.command("grep", cls=Verb)
@click.argument("pattern")
@click.argument("globs", metavar="[RUN-GLOB]...", nargs=-1, shell_complete=run_names)
@click.option("-i", "--ignore-case", is_flag=True, help="Disregard letter case.")
@click.option("-F", "--fixed-strings", "fixed", is_flag=True, help="Take PATTERN as plain text, not as RE2.")
@click.option("-l", "--list", "names_only", is_flag=True, help="Print only the names of the runs that match.")
@options("store")
@json_option
def command(
    pattern: str, globs: tuple[str, ...], ignore_case: bool, fixed: bool, names_only: bool, as_json: bool, **flags: Any
) -> None:
    """Search runs, in the store or in a FILE.wiretape. Exits with 1 if nothing matches."""
    import re2

    from wiretape_calls.search import SearchHit, search

    settings = load_settings(flags)
    bundles = [glob for glob in globs if in_bundle(settings, glob)]
    own, plain = open_store(settings), [glob for glob in globs or ["*"] if glob not in bundles]
    runs = [(own, name) for name in (own.matching(plain) if plain else ())] + locate_all(settings, bundles)
    compiled = compile_users("(?i)" * ignore_case + (re2.escape(pattern) if fixed else pattern), "the pattern")
    found: list[SearchHit] = []
    unreadable = False
    for store, name in runs:
        try:
            for each in islice(search(store.open(name), compiled), 1 if names_only else None):
                found.append(each)
                if not as_json:
                    print_text(each.run if names_only else f"{each.run}:{each.step or '-'}:{each.where}: {each.text}")
        except (Damage, NewerFormat) as error:
            say(str(error))
            unreadable = True
    if as_json:
        print_json([each.run for each in found] if names_only else found)
    sys.exit(2 if unreadable else 0 if found else 1)
