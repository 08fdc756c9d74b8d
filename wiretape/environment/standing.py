"""The variables for a tap that another process runs."""

import os
from collections.abc import Mapping
from pathlib import Path

import orjson

from wiretape.environment import tap_environment
from wiretape.environment.lists import LISTS
from wiretape.settings import address
from wiretape.trust import standing_trust
from wiretape_store.errors import UsageError
from wiretape_store.urls import join_authority


def from_ready_file(file: Path, inherited: Mapping[str, str]) -> dict[str, str]:
    """The user's part of each list comes from `inherited`, not from the shell that started the tap."""
    try:
        ready = orjson.loads(file.read_bytes())
        given, url, bundle = dict(ready["env"]), ready["proxy"], Path(ready["ca"])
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


def from_address(host: str, port: int, inherited: Mapping[str, str]) -> dict[str, str]:
    url = "http://" + join_authority({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port)
    # A tap around a command has a CA of its own.
    bundle = Path(os.environ.get("SSL_CERT_FILE", ""))
    if not (url == os.environ.get("WIRETAPE_URL") and bundle.match("bundle-*.pem") and bundle.exists()):
        bundle = standing_trust(None).bundle
    return tap_environment(url, bundle, inherited)


def parse_tap_url(url: str) -> tuple[str, int]:
    try:
        host, port = address(url.removeprefix("http://").removesuffix("/"))
        if port:
            return host, port
    except ValueError:
        pass
    raise UsageError(f"{url} is not a tap's address, such as http://127.0.0.1:8080")
