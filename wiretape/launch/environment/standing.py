"""The variables for a tap that another process runs."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import orjson

from wiretape.launch.environment import tap_environment
from wiretape.launch.environment.address import TapAddress, reachable, without_token
from wiretape.launch.environment.lists import LISTS
from wiretape.launch.trust import standing_trust
from wiretape_protocols.errors import UsageError
from wiretape_protocols.wire.user_text import read_small


def from_ready_file(file: Path, inherited: Mapping[str, str]) -> dict[str, str]:
    """The user's part of each list comes from `inherited`, not from the shell that started the tap."""
    try:
        ready = orjson.loads(read_small(file))
        given, url, bundle = dict(ready["env"]), TapAddress.parse(ready["proxy"]).proxy, Path(ready["ca"])
        if not all(name.isidentifier() and isinstance(value, str) for name, value in given.items()):
            raise ValueError
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}. Start a tap with --ready-file {file}") from None
    except (ValueError, KeyError, TypeError):
        raise UsageError(f"{file} is not a tap's ready file") from None
    if not bundle.exists():
        raise UsageError(f"the tap that wrote {file} has ended: {bundle} is gone")
    variables = given | tap_environment(url, bundle, inherited)
    for name in given.keys() & LISTS.keys() - {"JAVA_TOOL_OPTIONS"}:  # Java's trust store is made anew.
        variables[name] = LISTS[name].adding(LISTS[name].ours(given[name]), inherited)
    return variables


def from_address(tap: TapAddress, inherited: Mapping[str, str]) -> dict[str, str]:
    tap = replace(tap, host=reachable(tap.host))
    around = _tap_around()
    if around and around.origin == tap.origin:
        tap = replace(tap, token=tap.token or around.token)
        # A tap around a command has a CA of its own.
        bundle = Path(os.environ.get("SSL_CERT_FILE", ""))
        if bundle.match("bundle-*.pem") and bundle.exists():
            return tap_environment(tap.proxy, bundle, inherited)
    return tap_environment(tap.proxy, standing_trust(None).bundle, inherited)


def parse_tap_url(url: str, token: str) -> TapAddress:
    """`token` is for a URL that has none."""
    try:
        tap = TapAddress.parse(url)
    except ValueError:
        raise UsageError(f"{without_token(url)} is not a tap's address, such as http://127.0.0.1:8080") from None
    return replace(tap, token=tap.token or token)


def _tap_around() -> TapAddress | None:
    try:
        return TapAddress.parse(os.environ.get("WIRETAPE_URL", ""))
    except ValueError:
        return None
