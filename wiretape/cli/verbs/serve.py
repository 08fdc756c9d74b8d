import sys
from typing import Any

import click

from wiretape.cli.option_groups import REDACTION, RULES, TAP
from wiretape.cli.options import Verb, options
from wiretape.settings.loading import load_settings


@click.command("serve", cls=Verb)
@options(listen="Where the control API listens. Default: a free port on loopback.")
@options(ready_file="Once listening, write the control API's URL here as JSON.")
@options(*(name for name in TAP if name not in ("listen", "ready_file")), *RULES, *REDACTION)
@click.option("--attached", is_flag=True, hidden=True)
def command(attached: bool, **flags: Any) -> None:
    """Serve the control API, through which test suites open, switch and close taps.

    The options are the defaults of every tap.
    """
    from wiretape.session.control_server import serve_control
    from wiretape.session.process import run_loop

    settings = load_settings(flags, "record"), load_settings(flags, "replay")
    sys.exit(run_loop(serve_control(*settings, attached=attached)))
