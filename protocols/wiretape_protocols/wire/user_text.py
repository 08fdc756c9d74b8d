"""Reading a file that a user wrote, or may have saved again: within a limit, and as text."""

import errno
import json
import os
from pathlib import Path
from typing import IO

from wiretape_protocols.limits import MIB, human_size


class TooLarge(OSError):
    """A file is over its limit. As an OSError, it is reported wherever a file that cannot be read is."""


class NotText(ValueError):
    """The bytes are in no Unicode encoding. The message names the line and the remedy."""


def read_at_most(file: IO[bytes], limit: int, head: bytes = b"") -> bytes:
    """The rest of a file, after the `head` that was read from it. One that has a size is refused unread."""
    size = os.fstat(file.fileno()).st_size
    blocks, total = [head], len(head)
    # `read` sets aside all that it is asked for, however little there is.
    while max(size, total) <= limit and (block := file.read(max(size - total, MIB))):
        blocks.append(block)
        total += len(block)
    if max(size, total) > limit:
        raise TooLarge(errno.EFBIG, f"it is over the limit of {human_size(limit)}", file.name)
    return b"".join(filter(None, blocks))


def read_small(path: Path, limit: int = 16 * MIB) -> bytes:
    with open(path, "rb") as file:
        return read_at_most(file, limit)


def decode_text(data: bytes, errors: str = "strict") -> str:
    """UTF-8, or the UTF-16 that Windows PowerShell writes, without any byte order mark. Line endings stay."""
    try:
        return data.decode(json.detect_encoding(data), errors)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise NotText(f"line {line}: this is not UTF-8. Save the file as UTF-8") from None
