"""Telling that a run has changed without reading it."""

import os
from contextlib import suppress

from wiretape_protocols.errors import WiretapeError
from wiretape_store.format import names
from wiretape_store.store import Store

type Stamp = tuple[int, ...]
"""It begins with when the run's file was last written. Empty where that is not known."""


def is_folder(store: Store) -> bool:
    return store.location == str(store.root)


def stamp_of(store: Store, name: str) -> Stamp:
    with suppress(OSError, WiretapeError):
        return _stamp(store.path(name))
    return ()


def stamps_of(store: Store) -> dict[str, Stamp]:
    """Of every run. An open page asks all the time, so this goes by strings: paths take ten times as long."""
    if not is_folder(store):
        return dict.fromkeys(store.names(), ())
    stamps = {}
    for folder, _, files in os.walk(top := str(store.runs_folder)):
        prefix = f"{folder}{os.sep}"[len(top) + 1 :].replace(os.sep, "/")
        for file in files:
            if file.endswith(names.SUFFIX) and not file.startswith("."):
                with suppress(OSError):
                    stamps[names.from_path(prefix + file)] = _stamp(f"{folder}{os.sep}{file}")
    return stamps


def _stamp(path: str | os.PathLike[str]) -> Stamp:
    found = os.stat(path)
    return found.st_mtime_ns, found.st_size, found.st_ino
