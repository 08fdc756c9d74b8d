"""The list of runs. A store has no index, so each request reads a little more: headers first, and then totals."""

import shlex
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass

from wiretape.viewer.entries import rows_of
from wiretape.viewer.open_runs import FileStamp, is_folder, stamps_of
from wiretape.viewer.runs import run_line
from wiretape_protocols.errors import WiretapeError
from wiretape_protocols.wire.loose import Json
from wiretape_store.store import Store

_FIRST_SECONDS, _BATCH_SECONDS = 0.05, 0.2
_REST = 20
"""After looking through the store, rest this many times as long."""


@dataclass(frozen=True, slots=True)
class _Known:
    line: Json
    version: int


class Catalog:
    """The lines of the list of runs, filled in as the page polls `news`. Each change has a rising version number."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._stamps: dict[str, FileStamp] = {}
        self._known: dict[str, _Known] = {}
        self._gone: dict[str, int] = {}
        # What is still to be read. The file that was written last comes first, since it is likely the newest run's.
        self._headers: dict[str, None] = {}
        self._totals: dict[str, None] = {}
        self._version = 0
        self._next_look = 0.0

    def news(self, since: int, wanted: Iterable[str] = ()) -> Json:
        """What changed after version `since`. The `wanted` runs get their totals first."""
        self.look()
        end = time.monotonic() + (_BATCH_SECONDS if since else _FIRST_SECONDS)
        _work(self._totals, wanted, self._read_totals, end)
        _work(self._headers, list(self._headers), self._read_header, end)
        if since and not self._headers:
            _work(self._totals, list(self._totals), self._read_totals, end)
        return {
            "version": self._version,
            "unlisted": len(self._headers),
            "pending": len(self._totals),
            "runs": [known.line for known in self._known.values() if known.version > since],
            "gone": [name for name, version in self._gone.items() if version > since],
            "store": self._store.location,
            "store_word": shlex.quote(self._store.location) if is_folder(self._store) else None,
        }

    def look(self) -> None:
        if (began := time.monotonic()) < self._next_look:
            return
        before, self._stamps = self._stamps, stamps_of(self._store)
        for name in before.keys() - self._stamps.keys():
            for held in (self._known, self._headers, self._totals):
                held.pop(name, None)
            self._version += 1
            self._gone[name] = self._version
        changed = [name for name, stamp in self._stamps.items() if stamp != before.get(name) or self._has_died(name)]
        changed.sort(key=self._stamps.__getitem__, reverse=True)
        self._headers = dict.fromkeys(name for name in changed if name not in self._known) | self._headers
        self._totals = dict.fromkeys(changed) | self._totals
        self._next_look = time.monotonic() + _REST * (time.monotonic() - began)

    def _has_died(self, name: str) -> bool:
        """A recorder that dies leaves its file as it was."""
        known = self._known.get(name)
        return known is not None and known.line.get("state") == "recording" and not self._store.is_recording(name)

    def _read_header(self, name: str) -> None:
        line: Json = {"name": name, "started": "", "id": name}
        try:
            header = self._store.header(name)
        except WiretapeError:  # Reading its totals will tell why.
            header = None
        if header:
            parent = header.forked_from and asdict(header.forked_from)
            line |= {"id": header.id, "started": header.to_line()["started"], "forked_from": parent}
        self._put(line)

    def _read_totals(self, name: str) -> None:
        self._headers.pop(name, None)
        try:
            run = self._store.read(name)
            self._put(run_line(self._store, run, rows_of(run)))
        except WiretapeError as error:
            self._read_header(name)
            self._put(self._known[name].line | {"status": "unreadable", "error": str(error)})

    def _put(self, line: Json) -> None:
        self._version += 1
        self._gone.pop(line["name"], None)
        self._known[line["name"]] = _Known(line, self._version)


def _work(waiting: dict[str, None], names: Iterable[str], read: Callable[[str], None], end: float) -> None:
    """One at least, and then as many as there is time for."""
    for name in names:
        if name in waiting:
            del waiting[name]
            read(name)
            if time.monotonic() > end:
                return
