"""Patches to mitmproxy's HTTP/1: interim responses, trailers, and bodies that come from HTTP/2."""

import re
from weakref import WeakKeyDictionary

import h11
from h11._receivebuffer import ReceiveBuffer
from mitmproxy.http import Headers
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.http import _events, _http1
from mitmproxy.proxy.layers.http._base import ReceiveHttp

from wiretape_addon.compat.patching import OriginalMethod, patch

_INTERIM = re.compile(rb"HTTP/1\.\d 1(?!01)\d\d")
_LAST_CHUNK = b"0\r\n\r\n"

_unsent_trailers: WeakKeyDictionary[_http1.Http1Connection, bytes] = WeakKeyDictionary()


@patch(_http1.Http1Client, "read_headers")
def _skip_interim_responses(
    original: OriginalMethod, client: _http1.Http1Client, event: events.Event
) -> CommandGenerator[None]:
    """mitmproxy takes a 100 or a 103 for the answer, and the client then waits for ever."""
    while isinstance(event, events.DataReceived) and _INTERIM.match(bytes(client.buf)):
        if client.buf.maybe_extract_lines() is None:
            return
    yield from original(client, event)


@patch(_http1.Http1Connection, "read_body")
def _read_trailers(
    original: OriginalMethod, side: _http1.Http1Connection, event: events.Event
) -> CommandGenerator[None]:
    """mitmproxy raises on trailers, and the exchange hangs."""
    reader: object = side.body_reader
    if not isinstance(reader, _WithoutTrailers):
        reader = vars(side)["body_reader"] = _WithoutTrailers(side.body_reader)
    for command in original(side, event):
        if reader.trailers and side.stream_id is not None:
            kind = _events.RequestTrailers if isinstance(side, _http1.Http1Server) else _events.ResponseTrailers
            trailers, reader.trailers = reader.trailers, []
            if side.context.client.alpn == b"h2":
                trailers = [(name.lower(), value) for name, value in trailers]
            yield ReceiveHttp(kind(side.stream_id, Headers(trailers)))
        yield command


class _WithoutTrailers:
    """Wraps one of h11's body readers, and keeps the trailers that it finds."""

    def __init__(self, reader: _http1.TBodyReader) -> None:
        self._reader = reader
        self.read_eof = reader.read_eof
        self.trailers: list[tuple[bytes, bytes]] = []

    def __call__(self, buffer: ReceiveBuffer) -> h11.Event | None:
        event = self._reader(buffer)
        if isinstance(event, h11.EndOfMessage) and event.headers:
            self.trailers = event.headers.raw_items()
            return h11.EndOfMessage()
        return event


@patch(_http1.Http1Server, "send")
@patch(_http1.Http1Client, "send")
def _send_trailers_and_frame_bodies(
    original: OriginalMethod, side: _http1.Http1Connection, event: events.Event
) -> CommandGenerator[None]:
    """An HTTP/2 request needs no length, and without one an HTTP/1 server takes it to have no body."""
    if isinstance(event, _events.RequestTrailers | _events.ResponseTrailers):
        _unsent_trailers[side] = bytes(event.trailers)
        return
    if isinstance(event, _events.RequestHeaders) and not event.end_stream:
        headers = event.request.headers
        if event.request.is_http2 and "content-length" not in headers:
            headers["transfer-encoding"] = "chunked"
    ending = isinstance(event, _events.RequestEndOfMessage | _events.ResponseEndOfMessage)
    trailers = _unsent_trailers.pop(side, b"") if ending else b""
    for command in original(side, event):
        if trailers and isinstance(command, commands.SendData) and command.data == _LAST_CHUNK:
            command.data, trailers = b"0\r\n%b\r\n" % trailers, b""
        yield command
