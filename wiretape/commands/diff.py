import sys
from typing import Any

import click

from wiretape.commands._options import RULES, json_option, options
from wiretape.commands._output import print_json
from wiretape.configuration import load_settings
from wiretape.stores import open_store


@click.command("diff")
@click.argument("a")
@click.argument("b")
@click.option("--structure", is_flag=True, help="Compare only the tools called, their order, and how the run ended.")
@click.option("--arguments", is_flag=True, help="As --structure, and compare the tools' arguments too.")
@options("store", *RULES)
@json_option
def command(a: str, b: str, structure: bool, arguments: bool, as_json: bool, **flags: Any) -> None:
    """Compare two runs, and show where they first differ.

    Exits with 1 if they do.
    """
    from wiretape.commands._comparison import print_comparison
    from wiretape.comparing import diff_options
    from wiretape_debugger.diffing import compare

    settings = load_settings(flags)
    store = open_store(settings)
    comparison = compare(store.open(a), store.open(b), diff_options(settings, structure=structure, arguments=arguments))
    if as_json:
        print_json(comparison.to_json())
    else:
        print_comparison(comparison)
    sys.exit(0 if comparison.same else 1)
