"""The runs that the viewer has open, and how it tells that one has changed without reading it."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache

from wiretape.viewer.entries import TimelineRow, rows_of
from wiretape_debugger.forking.told import as_told
from wiretape_protocols.errors import UsageError, WiretapeError
from wiretape_protocols.wire.loose import Json, text
from wiretape_store.format import names
from wiretape_store.format.run import Run
from wiretape_store.store import Store

_KEPT = 6

type FileStamp = tuple[int, ...]
"""It begins with when the run's file was last written. Empty where that is not known."""


def is_folder(store: Store) -> bool:
    return store.location == str(store.root)


def check_recording(run: Run, asked: Json) -> None:
    """A form names the recording that it was filled in for. Another may have taken the name since the page looked."""
    if text(asked, "recording") not in ("", run.header.id):
        raise UsageError(f'run "{run.name}" was replaced, and this form is of the earlier recording')


def stamp_of(store: Store, name: str) -> FileStamp:
    with suppress(OSError, WiretapeError):
        return _stamp(store.path(name))
    return ()


def stamps_of(store: Store) -> dict[str, FileStamp]:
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


def _stamp(path: str | os.PathLike[str]) -> FileStamp:
    found = os.stat(path)
    return found.st_mtime_ns, found.st_size, found.st_ino


@dataclass(frozen=True, eq=False)
class OpenRun:
    """A run as it was when it was read, with its timeline once that is asked for."""

    stored: Run

    @cached_property
    def run(self) -> Run:
        """With the tool results that its model was told, if it is a fork that replaced some."""
        return as_told(self.stored).run

    @cached_property
    def rows(self) -> list[TimelineRow]:
        return rows_of(self.run)


class OpenRuns:
    """The last few runs that the page asked for. Each is read again only if its file has changed."""

    def __init__(self, store: Store, read: Callable[[str], Run]) -> None:
        self._store = store
        self._read = lru_cache(_KEPT)(lambda name, _stamp: OpenRun(read(name)))
        self.lock = threading.Lock()
        """Hold it to use the runs: their caches of bodies are for one thread at a time."""

    def open(self, name: str) -> OpenRun:
        """A recording that replaces a run is `NAME~ID` until it ends. From then on, that stands for `NAME`."""
        name = self._store.resolve(name)
        if names.is_set_aside(name) and "~old-" not in name and name not in self._store:
            name = names.before_it_was_set_aside(name)
        return self._read(name, stamp_of(self._store, name))
