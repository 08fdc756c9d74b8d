"""How a body divides into events or messages."""

from collections.abc import Iterator
from enum import Enum, auto

from wiretape_protocols.patterns import regex
from wiretape_protocols.wire.headers import Headers, header, media_type


class Framing(Enum):
    DOCUMENT = auto()
    EVENTS = auto()
    LINES = auto()
    AWS_EVENTS = auto()
    GRPC = auto()
    WEBSOCKET = auto()


_BY_MEDIA_TYPE = {
    "text/event-stream": Framing.EVENTS,
    "application/x-ndjson": Framing.LINES,
    "application/ndjson": Framing.LINES,
    "application/jsonl": Framing.LINES,
    "application/x-jsonlines": Framing.LINES,
    "application/stream+json": Framing.LINES,
    "application/vnd.amazon.eventstream": Framing.AWS_EVENTS,
    "application/grpc": Framing.GRPC,
    "application/grpc+proto": Framing.GRPC,
    "application/grpc+json": Framing.GRPC,
}

_SEPARATORS = {Framing.EVENTS: regex(rb"\r?\n\r?\n|\r\r"), Framing.LINES: regex(rb"\n")}

# Where a frame states its length, and how many of its bytes that length leaves out.
_LENGTHS = {Framing.AWS_EVENTS: (0, 0), Framing.GRPC: (1, 5)}


def framing_of(headers: Headers) -> Framing:
    return _BY_MEDIA_TYPE.get(media_type(headers), Framing.DOCUMENT)


def is_websocket(request_headers: Headers) -> bool:
    return header(request_headers, "upgrade").lower() == "websocket"


def frame_ends(data: bytes, framing: Framing) -> Iterator[int]:
    """The offset after each whole event or message."""
    if separator := _SEPARATORS.get(framing):
        yield from (match.end() for match in separator.finditer(data))
    elif framing in _LENGTHS:
        at, extra = _LENGTHS[framing]
        start = 0
        while start + at + 4 <= len(data):
            size = int.from_bytes(data[start + at : start + at + 4]) + extra
            if size == 0 or start + size > len(data):
                return
            start += size
            yield start


def frames(data: bytes, framing: Framing) -> Iterator[bytes]:
    """The whole events or messages, and then whatever is left."""
    start = 0
    for end in frame_ends(data, framing):
        yield data[start:end]
        start = end
    if start < len(data):
        yield data[start:]
