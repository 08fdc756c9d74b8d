"""Multipart bodies: where each part's headers and content lie.

`parts` reads a whole body and insists that it is well formed. Redaction must take any bytes, as they arrive, and so
walks a body by itself with the two steps that `parts` is made of: `read_head` and `content_end`.
"""

import hashlib
import re
from typing import NamedTuple

from wiretape_protocols.wire.headers import Headers, from_wire, header


class FormPart(NamedTuple):
    """One part: its headers, and the offsets of its content."""

    headers: Headers
    start: int
    end: int

    @property
    def name(self) -> str:
        return field_name(self.headers)


class PartHead(NamedTuple):
    """What stands before a part's content: the line with the boundary, the headers and a blank line."""

    headers: Headers
    start: int
    """The offset after the boundary's line, at its CRLF."""
    end: int
    """The offset after the blank line."""


class BoundaryBlindHash:
    """A hash, fed in pieces, that is the same for two bodies that differ only in their boundary.

    With an empty boundary it is a plain SHA-256.
    """

    def __init__(self, boundary: bytes) -> None:
        self._mark = b"--" + boundary if boundary else b""
        self._hash = hashlib.sha256()
        self._tail = b""
        """Held back, since it may be the beginning of a boundary."""

    def update(self, data: bytes) -> None:
        if not self._mark:
            return self._hash.update(data)
        *whole, last = (self._tail + data).split(self._mark)
        for piece in whole:
            self._hash.update(piece)
            self._hash = hashlib.sha256(self._hash.digest())
        keep = len(self._mark) - 1
        self._tail = last[-keep:]
        return self._hash.update(last[:-keep])

    def digest(self) -> bytes:
        whole = self._hash.copy()
        whole.update(self._tail)
        return whole.digest()


def parts(body: bytes, boundary: bytes) -> list[FormPart]:
    """Raises ValueError unless the body is parts from its first byte to its last."""
    delimiter = _delimiter(boundary)
    start = 2 if body.startswith(delimiter) else 0
    if not body.startswith(delimiter[2:], start):
        raise ValueError("it does not begin with its boundary")
    position = start + len(delimiter) - 2
    found = []
    while body.startswith(b"\r\n", position):
        end, is_closed = content_end(body, position, boundary)
        # A part with no content may let the CRLF before the next boundary end its headers.
        head = read_head(body, position - len(boundary) - 2, end + 2, boundary) if is_closed else None
        if head is None:
            raise ValueError("a part is cut short")
        found.append(FormPart(head.headers, min(head.end, end), end))
        position = end + len(delimiter)
    if body[position:].rstrip() != b"--":
        raise ValueError("it does not end with its boundary")
    return found


def read_head(data: bytes, start: int, limit: int, boundary: bytes) -> PartHead | None:
    """From the start of a boundary's line, or the CRLF before it. None if no blank line comes before `limit`."""
    blank_line = data.find(b"\r\n\r\n", start, limit)
    if blank_line < 0:
        return None
    head = data[start : blank_line + 4]
    skipped = head.find(b"\r\n", 2) if head.lstrip().startswith(b"--" + boundary) else 0
    lines = (line.partition(b":") for line in head[skipped:].split(b"\r\n") if line)
    headers = from_wire((name.strip(), value.strip()) for name, _, value in lines)
    return PartHead(headers, start + skipped, blank_line + 4)


def content_end(data: bytes, start: int, boundary: bytes) -> tuple[int, bool]:
    """Where a part's content ends, and True. If no boundary follows, how far it surely goes, and False."""
    delimiter = _delimiter(boundary)
    end = data.find(delimiter, start)
    return (end, True) if end >= 0 else (max(start, len(data) - len(delimiter)), False)


def field_name(headers: Headers) -> str:
    """The name of the form field that a part holds."""
    match = re.search(r'(?i);\s*name=(?:"([^"]*)"|([^\s;]*))', header(headers, "content-disposition"))
    return (match[1] or match[2] or "") if match else ""


def _delimiter(boundary: bytes) -> bytes:
    return b"\r\n--" + boundary
