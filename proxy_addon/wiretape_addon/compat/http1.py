"""Repairs to mitmproxy's HTTP/1: interim responses, trailers, and bodies that come from HTTP/2."""

import re
from collections.abc import Iterator
from typing import Any

import h11
from mitmproxy.http import Headers, MessageData
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.layers.http import _events, _http1
from mitmproxy.proxy.layers.http._base import ReceiveHttp

from wiretape_addon.compat.patching import repair

_INTERIM = re.compile(rb"HTTP/1\.\d 1(?!01)\d\d")
_LAST_CHUNK = b"0\r\n\r\n"


@repair(_http1.Http1Client, "read_headers")
def _skip_interim_responses(original: Any, client: Any, event: Any) -> Iterator[Any]:
    """mitmproxy takes a 100 or a 103 for the answer, and the client then waits for ever."""
    while isinstance(event, events.DataReceived) and _INTERIM.match(bytes(client.buf)):
        if client.buf.maybe_extract_lines() is None:
            return
    yield from original(client, event)


@repair(_http1.Http1Connection, "read_body")
def _read_trailers(original: Any, side: Any, event: Any) -> Iterator[Any]:
    """mitmproxy raises on trailers, and the exchange hangs."""
    if not isinstance(side.body_reader, _WithoutTrailers):
        side.body_reader = _WithoutTrailers(side.body_reader)
    reader = side.body_reader
    for command in original(side, event):
        if reader.trailers:
            kind = _events.RequestTrailers if isinstance(side, _http1.Http1Server) else _events.ResponseTrailers
            trailers, reader.trailers = reader.trailers, []
            if side.context.client.alpn == b"h2":
                trailers = [(name.lower(), value) for name, value in trailers]
            yield ReceiveHttp(kind(side.stream_id, Headers(trailers)))
        yield command


class _WithoutTrailers:
    def __init__(self, reader: Any) -> None:
        self._reader = reader
        self.read_eof = reader.read_eof
        self.trailers: list[tuple[bytes, bytes]] = []

    def __call__(self, buffer: Any) -> Any:
        event = self._reader(buffer)
        if isinstance(event, h11.EndOfMessage) and event.headers:
            self.trailers = event.headers.raw_items()
            return h11.EndOfMessage()
        return event


@repair(_http1.Http1Server, "send")
@repair(_http1.Http1Client, "send")
def _send_trailers_and_frame_bodies(original: Any, side: Any, event: Any) -> Iterator[Any]:
    """An HTTP/2 request needs no length, and without one an HTTP/1 server takes it to have no body."""
    if isinstance(event, _events.RequestTrailers | _events.ResponseTrailers):
        side.wiretape_trailers = bytes(event.trailers)
        return
    if isinstance(event, _events.RequestHeaders) and not event.end_stream:
        headers = event.request.headers
        if event.request.is_http2 and "content-length" not in headers:
            headers["transfer-encoding"] = "chunked"
    ending = isinstance(event, _events.RequestEndOfMessage | _events.ResponseEndOfMessage)
    trailers = side.__dict__.pop("wiretape_trailers", b"") if ending else b""
    for command in original(side, event):
        if trailers and isinstance(command, commands.SendData) and command.data == _LAST_CHUNK:
            command.data, trailers = b"0\r\n%b\r\n" % trailers, b""
        yield command


@repair(MessageData, "__post_init__")
def _trust_the_types(original: Any, data: Any) -> None:
    """Unless Python runs with -O, mitmproxy checks the type of each field of each message: a twentieth of a call."""
