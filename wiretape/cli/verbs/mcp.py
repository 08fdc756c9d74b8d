import os
import sys

import click

from wiretape.cli.options import Verb, unused_store_option
from wiretape.stdio.discovery import find_tap, without_tap
from wiretape.stdio.process import become


# Options end at the server's first word, so that a client's configuration works with or without the `--`.
@click.command("mcp", cls=Verb, context_settings={"allow_interspersed_args": False})
@click.option("--name", metavar="NAME", help="What the server is called in the run. Default: from its command.")
@click.argument("words", metavar="-- SERVER...", nargs=-1, required=True)
@unused_store_option
def command(name: str | None, words: tuple[str, ...]) -> None:
    """Put a stdio MCP server's calls on the run.

    Use this as the server's command in the agent's configuration. In replay the server is not started.
    With no tap around, this just runs the server.
    """
    url = find_tap()
    if url is None:
        sys.exit(become(words))
    from wiretape.stdio.bridge import Bridge
    from wiretape.stdio.naming import server_target

    sys.exit(Bridge(url, server_target(words, name), words, without_tap(os.environ, url)).run())
