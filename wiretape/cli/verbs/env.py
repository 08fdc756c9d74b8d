import os
from typing import Any

import click

from wiretape.cli.options import Verb, json_option, options, unused_store_option
from wiretape.cli.text.output import print_json
from wiretape.launch.environment.address import TapAddress
from wiretape.launch.environment.base_urls import base_urls
from wiretape.launch.environment.formats import FORMATS
from wiretape.launch.environment.standing import from_address, from_ready_file, parse_tap_url
from wiretape.settings.loading import load_settings
from wiretape_protocols.errors import UsageError


@click.command("env", cls=Verb)
@click.argument("url", required=False)
@click.option(
    "--format",
    "--shell",
    "form",
    type=click.Choice(list(FORMATS)),
    default="sh",
    help="The syntax to print them in. Default: sh.",
)
@click.option("--base-urls", "with_base_urls", is_flag=True, help="Also set OPENAI_BASE_URL and its kin.")
@options(ready_file="The tap's ready file.", listen="Where the tap listens.", token="The tap's token, if it has one.")
@json_option
@unused_store_option
def command(url: str | None, form: str, with_base_urls: bool, as_json: bool, **flags: Any) -> None:
    """Print the variables that send a program's traffic through a standing tap.

    The tap is the one at URL, in --ready-file, at --listen or in $WIRETAPE_URL. To set them in this shell:

    \b
      eval "$(wiretape env --ready-file tap.json)"
    """
    settings = load_settings(flags, "record")
    inherited = {} if form == "docker" else os.environ  # This machine's folders mean nothing in a container.
    if url:
        variables = from_address(parse_tap_url(url, settings.token), inherited)
    elif settings.ready_file and (flags["ready_file"] or not flags["listen"]):
        variables = from_ready_file(settings.ready_file, inherited)
    elif settings.listen[1]:
        variables = from_address(TapAddress(*settings.listen, settings.token), inherited)
    elif named := os.environ.get("WIRETAPE_URL"):
        variables = from_address(parse_tap_url(named, settings.token), inherited)
    else:
        raise UsageError("which tap? Give its URL, its --listen HOST:PORT or its --ready-file FILE")
    if with_base_urls:
        variables |= base_urls(variables["WIRETAPE_URL"], os.environ)
    if as_json:
        print_json(variables)
    else:
        click.echo(os.fsencode(FORMATS[form](variables)))
