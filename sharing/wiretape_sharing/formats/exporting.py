"""Telling an export's format from its file's name, and writing the file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from wiretape_protocols.errors import UsageError
from wiretape_store.errors import WriteFailed

BUNDLE, HAR, HTML = SUFFIXES = (".wiretape", ".har", ".html")


def format_of(path: Path) -> str:
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise UsageError(f"cannot tell a format from the name {path}. End it with {HAR}, {HTML} or {BUNDLE}")
    return suffix


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """The file takes its name only once it is whole."""
    temporary = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, path)
    except OSError as error:
        raise WriteFailed(f"cannot write {path}: {error.strerror}") from None
    finally:
        if os.path.exists(temporary):
            temporary.unlink()
