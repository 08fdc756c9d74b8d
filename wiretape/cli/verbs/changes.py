import sys
from typing import Any

import click

from wiretape.cli.option_groups import RULES
from wiretape.cli.options import Verb, json_option, options
from wiretape.cli.text.output import print_json
from wiretape.console import say
from wiretape.settings.loading import load_settings
from wiretape_protocols.errors import UsageError
from wiretape_protocols.printable import counted
from wiretape_store.store import Store


@click.command("changes", cls=Verb)
@click.argument("revision", metavar="[REV]", default="HEAD")
@click.option("--markdown", is_flag=True, help="Print Markdown, for a pull request.")
@options("store", *RULES)
@json_option
def command(revision: str, markdown: bool, as_json: bool, **flags: Any) -> None:
    """Say how the runs differ from a git revision, by default HEAD.

    Each distinct change is shown once, by line, with the runs that it touches. REV... is where this branch left REV.
    """
    from wiretape.cli.text.review import print_review
    from wiretape.comparing import compare_runs
    from wiretape_debugger.reviewing.review import review
    from wiretape_debugger.reviewing.revision import at_revision

    if markdown and as_json:
        raise click.UsageError("Give --markdown or --json, not both.")
    settings = load_settings(flags)
    store = Store(settings.folder)
    with at_revision(store, revision) as then:
        if not (then.before or store.root.is_dir()):
            raise UsageError(f"there is no store at {store.root}, now or at {revision}. Name one with --store")
        found = review(then, store, lambda old, new: compare_runs(settings, (store, old), (store, new)))
    if as_json:
        print_json(found.to_json())
    else:
        print_review(found, revision, markdown=markdown)
    if then.ignored:
        say(f"left out {counted(len(then.ignored), 'run')} that git ignores")
    sys.exit(2 if found.unreadable else 0)
