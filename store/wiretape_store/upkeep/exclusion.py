"""Having a store to oneself, without holding up new runs while waiting for it."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from wiretape_store import files
from wiretape_store.store import Store

_TRIES, _PAUSE_SECONDS = 50, 0.002


@contextmanager
def exclusively(store: Store) -> Iterator[None]:
    """Both locks, in the order that writers take them.

    A pull shares the objects' lock for as long as it downloads. No run can begin while the first lock is held, so a
    long wait for the second is made without it.
    """
    while True:
        with ExitStack() as locks:
            with suppress(FileNotFoundError):
                locks.enter_context(files.locked(store.runs_folder, exclusive=True))
            if _lock_soon(store.objects.folder, locks):
                yield
                return
        with files.locked(store.objects.folder, exclusive=True):
            pass


def _lock_soon(folder: Path, locks: ExitStack) -> bool:
    if sys.platform == "win32" or not folder.exists():
        return True
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    locks.callback(os.close, descriptor)
    for _ in range(_TRIES):
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        time.sleep(_PAUSE_SECONDS)
    return False
