"""Pushing each run as it closes, beside a recording that must not wait for it."""

import threading
import time
from collections.abc import Callable
from queue import SimpleQueue

from wiretape_protocols.errors import WiretapeError
from wiretape_sharing.buckets.bucket import Bucket, BucketFailed
from wiretape_sharing.buckets.pushing import push
from wiretape_store.store import Store

PAUSES = (0.5, 2.0)
"""In seconds, before each further attempt. The client also retries each request."""


class Uploader:
    """Pushes the runs that are given to `submit`, one by one on its own thread, with retries. `close` waits for it."""

    def __init__(self, url: str, store: Store, *, overwrite: bool, on_failure: Callable[[str], None]) -> None:
        """`on_failure` is given each failure or warning as a message for the user, on the uploader's thread."""
        self._bucket = Bucket(url, writing=True)
        self._store, self._overwrite, self._on_failure = store, overwrite, on_failure
        self._waiting: SimpleQueue[str | None] = SimpleQueue()
        self._unsent: list[str] = []
        self._closing = threading.Event()
        self._given_up = ""
        self._warned = False
        self._thread = threading.Thread(target=self._work, name="uploader", daemon=True)
        self._thread.start()

    def submit(self, name: str) -> None:
        self._unsent.append(name)
        self._waiting.put(name)

    def close(self) -> list[str]:
        """Wait for the uploads. Returns the runs that could not be pushed, which are still in the store."""
        self._closing.set()
        self._waiting.put(None)
        self._thread.join()
        return list(dict.fromkeys(self._unsent))

    def _work(self) -> None:
        while (name := self._waiting.get()) is not None:
            if reason := self._given_up or self._send(name):
                self._on_failure(f'run "{name}" was not pushed: {reason}')
            else:
                self._unsent.remove(name)

    def _send(self, name: str) -> str:
        """Why it failed, if it did."""
        for pause in (0, *PAUSES):
            time.sleep(pause)
            try:
                [outcome] = push(self._store, self._bucket, [name], overwrite=self._overwrite).runs
            except BucketFailed as error:
                reason = str(error)
            except WiretapeError as error:
                return str(error)
            else:
                if outcome.set_aside:
                    self._on_failure(outcome.set_aside)
                if outcome.unredacted and not self._warned:
                    self._warned = True
                    self._on_failure(f"warning: --redact off, so any secrets in the runs go to {self._bucket.url} too")
                return outcome.reason
        # A long queue must not hold up the exit by as many time-outs.
        self._given_up = reason if self._closing.is_set() else ""
        return reason
