"""The folders that a run was recorded in. A run can recognise them in text without giving them away."""

import hashlib
import os
import tempfile
from contextlib import suppress
from typing import NamedTuple


class Folder(NamedTuple):
    """A folder that a run knows only by the length and the hash of its path."""

    role: str
    """`working`, `home` or `temporary`."""
    size: int
    check: str

    def is_at(self, text: bytes, start: int) -> bool:
        return check_of(text[start : start + self.size]) == self.check


def current_folders(working: str | None = None) -> tuple[Folder, ...]:
    paths = sorted((role, os.fsencode(path)) for role, path in current_paths(working))
    return tuple(Folder(role, len(path), check_of(path)) for role, path in paths)


def current_paths(working: str | None = None) -> list[tuple[str, str]]:
    """Each role with each spelling of its path, in clear."""
    places = {"working": working or ".", "home": os.path.expanduser("~")}
    with suppress(OSError):
        places["temporary"] = tempfile.gettempdir()
    # A shell says where it is without following links, and a program with.
    spellings = {(role, spell(path)) for role, path in places.items() for spell in (os.path.abspath, os.path.realpath)}
    if os.path.realpath(shell := os.environ.get("PWD", ".")) == os.path.realpath(places["working"]):
        spellings.add(("working", os.path.abspath(shell)))
    return sorted((role, path) for role, path in spellings if len(path) > 1)


def check_of(value: bytes) -> str:
    return hashlib.sha256(value).hexdigest()[:12]
