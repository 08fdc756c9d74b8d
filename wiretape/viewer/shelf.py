"""Open runs. One that has not changed is read once."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from wiretape.viewer.entries import Row, rows_of
from wiretape.viewer.stamps import stamp_of
from wiretape_store.format.run import Run
from wiretape_store.store import Store

_KEPT = 6


@dataclass(frozen=True, eq=False)
class Opened:
    run: Run

    @cached_property
    def rows(self) -> list[Row]:
        return rows_of(self.run)


class Shelf:
    def __init__(self, store: Store, read: Callable[[str], Run]) -> None:
        self._store = store
        self._read = lru_cache(_KEPT)(lambda name, _stamp: Opened(read(name)))
        self.lock = threading.Lock()
        """Hold it to use the runs: their caches of bodies are for one thread at a time."""

    def open(self, name: str) -> Opened:
        name = self._store.resolve(name)
        return self._read(name, stamp_of(self._store, name))
