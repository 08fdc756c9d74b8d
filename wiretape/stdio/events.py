"""The server's lines, and its end, as server-sent events."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from wiretape_protocols.wire import sse


@dataclass(frozen=True, slots=True)
class Exit:
    """The server ended of its own accord. As an event it keeps its status, and its place among the messages."""

    status: int


def encode(event: bytes | Exit) -> bytes:
    if isinstance(event, Exit):
        return sse.write_event(b"%d" % event.status, "exit")
    return sse.write_event(event, "message")


def decode(lines: Iterable[bytes]) -> Iterator[bytes | Exit]:
    """Gives each of the server's lines as soon as it has come, without waiting for the end of its event."""
    kind = b""
    for name, value, _ in map(sse.read_field, lines):
        if name == b"data":
            yield Exit(int(value) if value.isdigit() else 1) if kind == b"exit" else value
        kind = value if name == b"event" else b""
