"""Base URLs that lead to a tap, for clients that take no proxy or no CA."""

import re
from collections.abc import Mapping

from wiretape_protocols.providers import PROVIDERS

# The first form is under an earlier tap's URL.
_TARGET = re.compile(r"(?:http://[^/]+(?:/token/[^/]+)?/(https?)/|(https?)://)(.+)")


def base_urls(url: str, inherited: Mapping[str, str]) -> dict[str, str]:
    """Each provider's base URL variables, pointed through the tap at `url`."""
    variables = {}
    for names, default in (each for provider in PROVIDERS for each in provider.base_urls):
        shared = next(filter(None, map(inherited.get, names)), default)
        for name in names:
            if match := _TARGET.fullmatch(inherited.get(name) or shared or ""):
                variables[name] = f"{url}/{match[1] or match[2]}/{match[3]}"
    return variables
