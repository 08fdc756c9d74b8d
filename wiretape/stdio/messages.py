"""The little that the bridge reads of a message. The line itself always travels unchanged."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from wiretape_protocols.wire import json_rpc, mcp

type Id = str | int | float


@dataclass(frozen=True, slots=True)
class StdioMessage:
    """One line between client and server, with what is needed to route it. `parse` makes one of any bytes."""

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
        return self.method == mcp.LISTEN


def parse(line: bytes) -> StdioMessage:
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        return StdioMessage(line)
    if isinstance(value, list):  # A batch is one call, known by its lowest id: its answers come in any order.
        value = min((item for item in value if _id(item, "id") is not None), key=lambda i: repr(i["id"]), default=None)
    method = _at(value, "method")
    token = mcp.REPORTED_TOKEN if method == mcp.PROGRESS else mcp.OFFERED_TOKEN
    return StdioMessage(
        line,
        is_json=True,
        method=method if isinstance(method, str) else None,
        id=_id(value, "id"),
        progress_token=_id(value, *token),
        subscription=_id(value, *mcp.SUBSCRIPTION_ID),
        cancels=_id(value, *mcp.CANCELLED_ID) if method == mcp.CANCELLED else None,
    )


def error_line(request: Id | None, text: str) -> bytes:
    return json.dumps(json_rpc.error_response(request, {"code": json_rpc.INTERNAL_ERROR, "message": text})).encode()


def read_messages(descriptor: int) -> Iterator[StdioMessage]:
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
