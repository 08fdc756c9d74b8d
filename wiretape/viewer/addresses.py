"""The address at which the page opens. `static/base/address.js` reads it."""

from collections.abc import Sequence
from urllib.parse import quote

REPORT = "#/report"


def address_of(names: Sequence[str]) -> str:
    """For no run, one run, or two to compare."""
    view = ("runs", "run", "compare")[len(names)]
    return "/".join(["#", view, *(quote(name, safe="", errors="replace") for name in names)])
