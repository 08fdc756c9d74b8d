"""The variables that send a program's traffic through a tap."""

import os
from collections.abc import Mapping
from pathlib import Path

from wiretape.launch.environment import java
from wiretape.launch.environment.address import TapAddress
from wiretape.launch.environment.lists import NODE_OPTIONS, PRELOADS, PYTHONPATH, node_require
from wiretape.launch.trust import CA_VARIABLES

_PROXY_VARIABLES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY")


def tap_environment(url: str, bundle: Path, inherited: Mapping[str, str] = os.environ) -> dict[str, str]:
    """What to lay over `inherited`, for the proxy at `url`. It writes Java's trust store beside the bundle."""
    # An empty NO_PROXY sends local services through the tap too. Clients differ on which case they read.
    proxies = dict.fromkeys(_PROXY_VARIABLES, url) | {"NO_PROXY": ""}
    lower = {name.lower(): value for name, value in proxies.items()}
    # These outrank the usual ones for their clients, and so matter only where they are set.
    outranking = {"grpc_proxy": url, "no_grpc_proxy": "", "CARGO_HTTP_PROXY": url}
    overruled = {name: value for name, value in outranking.items() if name in inherited}
    runtimes = {
        "PYTHONPATH": PYTHONPATH.adding([str(PRELOADS / "proxy")], inherited),
        "NODE_OPTIONS": NODE_OPTIONS.adding([node_require(PRELOADS / "proxy" / "preload.cjs")], inherited),
        "JAVA_TOOL_OPTIONS": java.tool_options(url, bundle, inherited),
    }
    base = {"WIRETAPE_URL": TapAddress.parse(url).base}
    return proxies | lower | overruled | dict.fromkeys(CA_VARIABLES, str(bundle)) | runtimes | base
