"""How a body divides into events or messages. Each format has its own module; this one chooses among them."""

from collections.abc import Callable, Iterator
from enum import Enum, auto

from wiretape_protocols.patterns import regex
from wiretape_protocols.wire import aws_event_stream, grpc, sse
from wiretape_protocols.wire.headers import Headers, header, media_type


class Framing(Enum):
    """The way in which a body is divided. A document is not divided, and a WebSocket only by its recorded chunks."""

    DOCUMENT = auto()
    EVENTS = auto()
    LINES = auto()
    AWS_EVENTS = auto()
    GRPC = auto()
    WEBSOCKET = auto()


_BY_MEDIA_TYPE = {
    sse.MEDIA_TYPE: Framing.EVENTS,
    "application/x-ndjson": Framing.LINES,
    "application/ndjson": Framing.LINES,
    "application/jsonl": Framing.LINES,
    "application/x-jsonlines": Framing.LINES,
    "application/stream+json": Framing.LINES,
    aws_event_stream.MEDIA_TYPE: Framing.AWS_EVENTS,
    "application/grpc": Framing.GRPC,
    "application/grpc+proto": Framing.GRPC,
    "application/grpc+json": Framing.GRPC,
}

_NEWLINE = regex(rb"\n")
_ENDS: dict[Framing, Callable[[bytes], Iterator[int]]] = {
    Framing.EVENTS: sse.event_ends,
    Framing.LINES: lambda data: (match.end() for match in _NEWLINE.finditer(data)),
    Framing.AWS_EVENTS: aws_event_stream.message_ends,
    Framing.GRPC: grpc.message_ends,
}


def framing_of(headers: Headers) -> Framing:
    return _BY_MEDIA_TYPE.get(media_type(headers), Framing.DOCUMENT)


def is_websocket(request_headers: Headers) -> bool:
    return header(request_headers, "upgrade").lower() == "websocket"


def frame_ends(data: bytes, framing: Framing) -> Iterator[int]:
    """The offset after each whole event or message."""
    return _ENDS[framing](data) if framing in _ENDS else iter(())


def frames(data: bytes, framing: Framing) -> Iterator[bytes]:
    """The whole events or messages, and then whatever is left."""
    start = 0
    for end in frame_ends(data, framing):
        yield data[start:end]
        start = end
    if start < len(data):
        yield data[start:]
