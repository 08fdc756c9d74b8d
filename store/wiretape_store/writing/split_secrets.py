"""What one run of a long capture finds to be a credential is one in the others too."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import replace

from wiretape_protocols.errors import WiretapeError
from wiretape_store.redaction.known import KnownValues
from wiretape_store.writing.recorder import Recorder
from wiretape_store.writing.rewrite import scrub
from wiretape_store.writing.writer import RunWriter, Written

MOST = 256
"""Each run is searched for all of them as it closes, and a token can change with every call."""
_AT_FIRST = 16
"""Half of what a run searches for as traffic passes, which leaves room for its own."""


class Credentials:
    """Those that the runs have seen most lately. Any thread may call it."""

    def __init__(self) -> None:
        self._values: dict[bytes, None] = {}
        self._lock = threading.Lock()

    def add(self, value: bytes) -> None:
        with self._lock:
            self._values.pop(value, None)
            self._values[value] = None
            if len(self._values) > MOST:
                del self._values[next(iter(self._values))]

    def seen(self) -> list[bytes]:
        """The latest comes last."""
        with self._lock:
            return list(self._values)


class _Telling(KnownValues):
    def __init__(self, values: Iterable[bytes], others: Credentials) -> None:
        super().__init__(values)
        self._others = others

    def learn(self, value: bytes) -> None:
        super().learn(value)
        if value in self._active:
            self._others.add(value)


class SplitRecorder(Recorder):
    """Begins with the latest credentials of the other runs, and is scrubbed of the rest when it closes."""

    def __init__(
        self,
        credentials: Credentials,
        open_run: Callable[[KnownValues], RunWriter],
        on_failure: Callable[[WiretapeError], None],
    ) -> None:
        self._credentials, self._at_first = credentials, credentials.seen()[-_AT_FIRST:]
        super().__init__(lambda: open_run(_Telling(self._at_first, credentials)), on_failure)

    def close(self, exit_status: int | None = None) -> Written:
        written = super().close(exit_status)
        if not self.writer.header.redaction.level:
            return written
        dealt_with = {*self._at_first, *written.late}
        late = tuple(value for value in self._credentials.seen() if value not in dealt_with)
        return scrub(self.writer.store, replace(written, late=late))
