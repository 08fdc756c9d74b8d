"""Writing a run to a file, in the format that its suffix names."""

from collections.abc import Callable
from pathlib import Path

from wiretape_formats import har_export
from wiretape_store.errors import UsageError, WriteFailed
from wiretape_store.files import write_atomically
from wiretape_store.run import Run

WRITERS: dict[str, Callable[[Run, str], bytes]] = {".har": har_export.write}


def export_run(run: Run, path: Path, version: str) -> None:
    """`version` is wiretape's own."""
    if not (writer := WRITERS.get(path.suffix.lower())):
        raise UsageError(f"cannot tell a format from the name {path}. End it with {' or '.join(WRITERS)}")
    data = writer(run, version)
    try:
        write_atomically(path, data, durable=True)
    except OSError as error:
        raise WriteFailed(f"cannot write {path}: {error.strerror}") from None
