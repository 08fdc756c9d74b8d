"""Where the parts of a multipart body lie."""

import re
from typing import NamedTuple

from wiretape_protocols.wire.headers import Headers, from_wire, header


class Part(NamedTuple):
    headers: Headers
    start: int
    end: int

    @property
    def name(self) -> str:
        match = re.search(r'(?i);\s*name=(?:"([^"]*)"|([^\s;]*))', header(self.headers, "content-disposition"))
        return (match[1] or match[2] or "") if match else ""


def parts(body: bytes, boundary: bytes) -> list[Part]:
    """Raises ValueError unless the body is parts from its first byte to its last."""
    delimiter = b"\r\n--" + boundary
    start = 2 if body.startswith(delimiter) else 0
    if not body.startswith(delimiter[2:], start):
        raise ValueError("it does not begin with its boundary")
    position = start + len(delimiter) - 2
    found = []
    while body.startswith(b"\r\n", position):
        end = body.index(delimiter, position)
        head_end = body.index(b"\r\n\r\n", position, end + 2)
        found.append(Part(part_headers(body[position:head_end]), min(head_end + 4, end), end))
        position = end + len(delimiter)
    if body[position:].rstrip() != b"--":
        raise ValueError("it does not end with its boundary")
    return found


def part_headers(head: bytes) -> Headers:
    lines = (line.partition(b":") for line in head.split(b"\r\n") if line)
    return from_wire((name.strip(), value.strip()) for name, _, value in lines)
