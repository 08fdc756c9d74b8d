"""Commands that came from elsewhere, which nothing may run until the user has approved them.

The mark is a file in the store and not a field of the run: a run's bytes are signed, and are its sender's to choose.
"""

import hashlib
import shlex
from collections.abc import Iterable
from pathlib import Path

import orjson

from wiretape_store import files
from wiretape_store.errors import WriteFailed
from wiretape_store.format.run_header import RunHeader
from wiretape_store.store import Store

FOLDER = "unapproved"


def is_held(store: Store, header: RunHeader) -> bool:
    return bool(header.command) and _mark(store, header).exists()


def hold(store: Store, *headers: RunHeader) -> bool:
    """Call this before the runs are written, inside `creating`, which keeps gc out. True if a command awaits approval.

    A command that a run in the store has already, for the same folder, keeps the standing that it has.
    """
    new = {key_of(header): header for header in headers if header.command}
    for _, known in store.headers() if new else ():
        new.pop(key_of(known), None)
    _write_marks(store, new.values())
    return any(is_held(store, header) for header in headers)


def hold_anyway(store: Store, header: RunHeader) -> None:
    """For a run that takes over a command which awaits approval, perhaps with more of it redacted."""
    if header.command:
        _write_marks(store, [header])


def approve(store: Store, header: RunHeader) -> None:
    _mark(store, header).unlink(missing_ok=True)


def _write_marks(store: Store, headers: Iterable[RunHeader]) -> None:
    for header in headers:
        mark = _mark(store, header)
        try:
            mark.parent.mkdir(parents=True, exist_ok=True)
            files.write_atomically(mark, b"", durable=True)
            files.sync_folder(mark.parent)
        except OSError as error:
            what = shlex.join(header.command)[:60]
            raise WriteFailed(f"cannot note in {mark.parent} that {what} awaits approval: {error.strerror}") from None


def _mark(store: Store, header: RunHeader) -> Path:
    return store.root / FOLDER / key_of(header)


def key_of(header: RunHeader) -> str:
    return hashlib.sha256(orjson.dumps([header.folder, *header.command])).hexdigest()
