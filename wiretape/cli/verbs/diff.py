import sys
from typing import Any

import click

from wiretape.cli.option_groups import RULES
from wiretape.cli.options import Verb, json_option, options, run_names
from wiretape.cli.text.output import print_json
from wiretape.session.run_notices import bundled_rules
from wiretape.settings.loading import load_settings
from wiretape.stores import locate, locate_all


@click.command("diff", cls=Verb)
@click.argument("a", shell_complete=run_names)
@click.argument("b", required=False, shell_complete=run_names)
@click.option("--structure", is_flag=True, help="Compare only the tools called, their order, and how the run ended.")
@click.option("--arguments", is_flag=True, help="As --structure, and compare the tools' arguments too.")
@options("store", *RULES)
@json_option
def command(a: str, b: str | None, structure: bool, arguments: bool, as_json: bool, **flags: Any) -> None:
    """Compare two runs, and show where they first differ.

    Exits with 1 if they do. Each may be FILE.wiretape or FILE.wiretape:NAME, and a bundle of two runs stands for both.
    """
    from wiretape.cli.text.comparison import print_comparison
    from wiretape.comparing import compare_runs

    settings = load_settings(flags)
    found = locate_all(settings, [a]) if b is None else [locate(settings, a), locate(settings, b)]
    if len(found) != 2:
        raise click.UsageError("Give two runs, or a bundle that holds just two. FILE.wiretape:NAME picks one.")
    runs = [(store, store.open(name)) for store, name in found]
    for store, run in runs:
        bundled_rules(store, run)
    comparison = compare_runs(settings, runs[0], runs[1], structure=structure, arguments=arguments)
    if as_json:
        print_json(comparison.to_json())
    else:
        print_comparison(comparison)
    sys.exit(0 if comparison.same else 1)
