import sys
from typing import Any

import click

from wiretape.commands._options import REDACTION, RULES, TAP, options
from wiretape.configuration import load_settings


@click.command("serve")
@options(*TAP, *RULES, *REDACTION)
@click.option("--attached", is_flag=True, hidden=True)
def command(attached: bool, **flags: Any) -> None:
    """Serve the control API, through which test suites open, switch and close taps.

    The options are the defaults of every tap.
    """
    from wiretape.control_server import serve_control
    from wiretape.process import run_loop

    settings = load_settings(flags, "record"), load_settings(flags, "replay")
    sys.exit(run_loop(serve_control(*settings, attached=attached)))
