"""The viewer's way into a store. A run that has not changed is read once."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache

from wiretape.settings import Settings
from wiretape.viewer.entries import Row, rows_of
from wiretape_store.errors import WiretapeError
from wiretape_store.run import Run
from wiretape_store.store import Store

type Stamp = tuple[int, ...]

_KEPT = 6


def open_store(settings: Settings) -> Store:
    return Store(settings.store)


def stamp_of(store: Store, name: str) -> Stamp:
    """It changes whenever the run does. Empty if there is no such run."""
    with suppress(OSError, WiretapeError):
        found = store.path(name).stat()
        return found.st_ino, found.st_mtime_ns, found.st_size
    return ()


@dataclass(frozen=True, eq=False)
class Opened:
    run: Run

    @cached_property
    def rows(self) -> list[Row]:
        return rows_of(self.run)


class Shelf:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._read = lru_cache(_KEPT)(lambda name, _stamp: Opened(store.read(name)))

    def open(self, name: str) -> Opened:
        name = self.store.resolve(name)
        return self._read(name, stamp_of(self.store, name))
