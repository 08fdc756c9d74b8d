"""The server's lines, and its end, as server-sent events."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

MEDIA_TYPE = "text/event-stream"


@dataclass(frozen=True, slots=True)
class Exit:
    """The server ended of its own accord. As an event it keeps its status, and its place among the messages."""

    status: int


def encode(event: bytes | Exit) -> bytes:
    if isinstance(event, Exit):
        return b"event: exit\ndata: %d\n\n" % event.status
    return b"event: message\ndata: %b\n\n" % event


def decode(lines: Iterable[bytes]) -> Iterator[bytes | Exit]:
    kind = b""
    for line in lines:
        field, _, value = line.partition(b":")
        value = value.removeprefix(b" ")
        if field == b"data":
            yield Exit(int(value) if value.isdigit() else 1) if kind == b"exit" else value
        kind = value if field == b"event" else b""
