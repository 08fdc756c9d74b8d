"""An answer as it travels, and the framings that providers use."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from wiretape_protocols.wire.aws_messages import aws_message
from wiretape_protocols.wire.headers import Headers

type Event = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Wire:
    status: int
    headers: Headers
    """Without Content-Length, which is for the sender to add."""
    chunks: tuple[bytes, ...]


def encoded(value: object) -> bytes:
    # A lone surrogate has no UTF-8 form, and its backslash form is the one that JSON uses.
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")


def stream(media_type: str, chunks: Iterable[bytes]) -> Wire:
    return Wire(200, (("content-type", media_type),), tuple(chunks))


def document(value: object, status: int = 200, headers: Headers = ()) -> Wire:
    return Wire(status, (("content-type", "application/json"), *headers), (encoded(value),))


def data_events(events: Iterable[Event], *ending: bytes) -> Wire:
    return stream("text/event-stream", [*(b"data: %b\n\n" % _one_line(event) for event in events), *ending])


def named_events(events: Iterable[Event]) -> Wire:
    chunks = (b"event: %b\ndata: %b\n\n" % (event["type"].encode(), _one_line(event)) for event in events)
    return stream("text/event-stream", chunks)


def json_lines(events: Iterable[Event]) -> Wire:
    return stream("application/x-ndjson", (_one_line(event) + b"\n" for event in events))


def aws_events(events: Iterable[tuple[str, Event]]) -> Wire:
    return stream("application/vnd.amazon.eventstream", (_aws_event(*event) for event in events))


def _one_line(event: Event) -> bytes:
    """Clients that split with Python's `splitlines` also end a line at these."""
    data = encoded(event)
    for character in "\x85\u2028\u2029":
        data = data.replace(character.encode(), b"\\u%04x" % ord(character))
    return data


def _aws_event(kind: str, event: Event) -> bytes:
    headers = {":event-type": kind, ":content-type": "application/json", ":message-type": "event"}
    return aws_message(headers, encoded(event))
