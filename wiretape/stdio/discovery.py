"""Finding the tap from a process that was given almost no environment, and hiding it from the server."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from wiretape.launch.environment.address import TapAddress
from wiretape.launch.environment.lists import LISTS, PATH
from wiretape_protocols.errors import UsageError

_BUNDLE = re.compile(r"[/\\]bundle-[0-9a-f]{12}\.pem$")


def find_tap() -> str | None:
    return _named_in(os.environ) or next(filter(None, map(_named_in, _ancestors_environments())), None)


def without_tap(environment: Mapping[str, str], url: str) -> dict[str, str]:
    """The server's own traffic must stay off the run: in replay nobody would ask for those steps."""
    urls = {url}
    with suppress(ValueError):
        tap = TapAddress.parse(url)
        urls |= {tap.proxy, tap.base}
    kept = {name: value for name, value in environment.items() if not _set_by_tap(name, value, urls)}
    kept.pop("WIRETAPE_PINS", None)
    for name in kept.keys() & LISTS.keys():
        variable = LISTS[name]
        if variable.ours(kept[name]) and (theirs := variable.theirs(kept.pop(name))):
            kept[name] = variable.separator.join(theirs)
    return kept


def _set_by_tap(name: str, value: str, urls: set[str]) -> bool:
    return value in urls or (name.upper() == "NO_PROXY" and not value) or bool(_BUNDLE.search(value))


def _named_in(environment: Mapping[str, str]) -> str | None:
    if url := environment.get("WIRETAPE_URL"):
        return url
    for entry in PATH.ours(environment.get("PATH", "")):
        with suppress(OSError):
            if url := Path(entry, "url").read_text(errors="replace").strip():
                return url
        if not os.path.isdir(entry):
            raise UsageError(f"the tap that PATH names has ended: {entry} is gone")
    return None


def _ancestors_environments() -> Iterator[dict[str, str]]:
    pid = os.getppid()
    with suppress(OSError, ValueError, IndexError):
        while pid:
            with suppress(PermissionError):  # One process of another user, such as sudo, does not end the search.
                entries = os.fsdecode(Path(f"/proc/{pid}/environ").read_bytes()).split("\0")
                yield dict(entry.partition("=")[::2] for entry in entries)
            pid = int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1])
