"""The little that the bridge reads of a message. The line itself always travels unchanged."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

type Id = str | int | float

_SUBSCRIPTION = "io.modelcontextprotocol/subscriptionId"


@dataclass(frozen=True, slots=True)
class Message:
    line: bytes
    is_json: bool = False
    method: str | None = None
    id: Id | None = None
    progress_token: Id | None = None
    """The one that a request offers, or that a notification reports on."""
    subscription: Id | None = None
    cancels: Id | None = None

    @property
    def is_request(self) -> bool:
        return self.method is not None and self.id is not None

    @property
    def answers(self) -> Id | None:
        return self.id if self.method is None else None

    @property
    def is_endless(self) -> bool:
        return self.method == "subscriptions/listen"


def parse(line: bytes) -> Message:
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        return Message(line)
    if isinstance(value, list):  # A batch is one call, known by its lowest id: its answers come in any order.
        value = min((item for item in value if _id(item, "id") is not None), key=lambda i: repr(i["id"]), default=None)
    method = _at(value, "method")
    token = ("progressToken",) if method == "notifications/progress" else ("_meta", "progressToken")
    return Message(
        line,
        is_json=True,
        method=method if isinstance(method, str) else None,
        id=_id(value, "id"),
        progress_token=_id(value, "params", *token),
        subscription=_id(value, "params", "_meta", _SUBSCRIPTION),
        cancels=_id(value, "params", "requestId") if method == "notifications/cancelled" else None,
    )


def error_line(request: Id | None, text: str) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": request, "error": {"code": -32603, "message": text}}).encode()


def read_messages(descriptor: int) -> Iterator[Message]:
    """Without a buffered file, whose lock a thread that is still reading would hold while Python exits."""
    with suppress(OSError):
        yield from map(parse, filter(None, split_lines(iter(lambda: os.read(descriptor, 1 << 16), b""))))


def split_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    pieces: list[bytes] = []
    for chunk in chunks:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield b"".join([*pieces, end]).rstrip(b"\r")
            pieces.clear()
        pieces.append(rest)
    if line := b"".join(pieces):
        yield line


def write_line(descriptor: int, line: bytes) -> None:
    rest = memoryview(line + b"\n")
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def _at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _id(value: Any, *path: str) -> Id | None:
    found = _at(value, *path)
    return found if isinstance(found, str | int | float) else None
