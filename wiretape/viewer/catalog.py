"""The list of runs. A store has no index, so headers are listed at once and totals follow, a batch for each request."""

import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from itertools import chain

from wiretape.viewer.entries import rows_of
from wiretape.viewer.runs import run_line
from wiretape.viewer.shelf import Stamp, stamp_of
from wiretape_calls.loose import Json
from wiretape_store.errors import WiretapeError
from wiretape_store.store import Store

_BATCH_SECONDS = 0.2
_REST = 4
"""After looking through the store, rest this many times as long."""


@dataclass(frozen=True, slots=True)
class _Known:
    line: Json
    version: int
    stamp: Stamp | None = None
    """That of the file which the totals are from. None until there are totals."""


class Catalog:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[str, _Known] = {}
        self._gone: dict[str, int] = {}
        self._pending: dict[str, None] = {}
        self._version = 0
        self._next_look = 0.0

    def news(self, since: int, wanted: Iterable[str] = ()) -> Json:
        """What changed after version `since`. The `wanted` runs get their totals first."""
        self.look()
        if since:
            self._fill(wanted)
        return {
            "version": self._version,
            "pending": len(self._pending),
            "runs": [known.line for known in self._known.values() if known.version > since],
            "gone": [name for name, version in self._gone.items() if version > since],
            "store": str(self._store.root),
        }

    def name_of(self, run_id: str, hint: str) -> str | None:
        """By id, because `promote` renames runs."""
        if (header := self._store.header(hint)) and header.id == run_id:
            return hint
        return next((name for name, header in self._store.headers() if header.id == run_id), None)

    def look(self) -> None:
        if (began := time.monotonic()) < self._next_look:
            return
        names = self._store.names()
        for name in self._known.keys() - set(names):
            del self._known[name]
            self._pending.pop(name, None)
            self._version += 1
            self._gone[name] = self._version
        headers = {} if self._known else dict(self._store.headers())
        for name in names:
            if not (known := self._known.get(name)):
                header = headers.get(name) or self._store.header(name)
                line: Json = {"name": name, "started": "", "id": name}
                if header:
                    parent = header.forked_from and asdict(header.forked_from)
                    line |= {"id": header.id, "started": header.to_line()["started"], "forked_from": parent}
                self._put(line)
            if not known or (known.stamp is not None and self._has_changed(name, known)):
                self._pending[name] = None
        newest = sorted(self._pending, key=lambda name: self._known[name].line["started"], reverse=True)
        self._pending = dict.fromkeys(newest)
        self._next_look = time.monotonic() + _REST * (time.monotonic() - began)

    def _has_changed(self, name: str, known: _Known) -> bool:
        # A recorder that dies leaves its file as it was.
        died = known.line.get("state") == "recording" and not self._store.is_recording(name)
        return died or known.stamp != stamp_of(self._store, name)

    def _fill(self, wanted: Iterable[str]) -> None:
        end = time.monotonic() + _BATCH_SECONDS
        for name in chain(wanted, list(self._pending)):
            if name not in self._pending:
                continue
            del self._pending[name]
            stamp = stamp_of(self._store, name)
            try:
                run = self._store.read(name)
                self._put(run_line(self._store, run, rows_of(run)), stamp)
            except WiretapeError as error:
                known = {key: self._known[name].line.get(key) for key in ("name", "id", "started", "forked_from")}
                self._put(known | {"status": "unreadable", "error": str(error)}, stamp)
            if time.monotonic() > end:
                return

    def _put(self, line: Json, stamp: Stamp | None = None) -> None:
        self._version += 1
        self._gone.pop(line["name"], None)
        self._known[line["name"]] = _Known(line, self._version, stamp)
