"""The variables that send a program's traffic through a tap."""

from pathlib import Path

from wiretape.trust import CA_VARIABLES

_PROXY_VARIABLES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY")


def tap_environment(url: str, bundle: Path) -> dict[str, str]:
    # An empty NO_PROXY sends local services through the tap too. Clients differ on which case they read.
    proxies = dict.fromkeys(_PROXY_VARIABLES, url) | {"NO_PROXY": ""}
    lower = {name.lower(): value for name, value in proxies.items()}
    return proxies | lower | dict.fromkeys(CA_VARIABLES, str(bundle)) | {"WIRETAPE_URL": url}
