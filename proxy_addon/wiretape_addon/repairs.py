"""Changes to mitmproxy's own classes, for what no hook or option reaches.

Each wraps one method. They lean on internals, which is why mitmproxy is held to one major version and
why each has a test that fails without it.
"""

import asyncio
import collections
import functools
import re
from collections.abc import Callable, Iterator
from typing import Any
from weakref import WeakSet

from mitmproxy.connection import Connection
from mitmproxy.proxy import events, server
from mitmproxy.proxy.layers import http
from mitmproxy.proxy.layers.http import _http1
from mitmproxy.proxy.layers.http._events import ErrorCode, ResponseProtocolError

FAULT = "wiretape fault"

_INTERIM = re.compile(rb"HTTP/1\.\d 1(?!01)\d\d")

was_reset: WeakSet[Connection] = WeakSet()

_repairs: list[tuple[type, str, Callable[..., Any]]] = []


def repair[F: Callable[..., Any]](owner: type, method: str) -> Callable[[F], F]:
    """The function takes the original method, then that method's own arguments."""

    def register(function: F) -> F:
        _repairs.append((owner, method, function))
        return function

    return register


def apply() -> None:
    while _repairs:
        owner, method, function = _repairs.pop()
        setattr(owner, method, _wrapped(getattr(owner, method), function))


def _wrapped(original: Callable[..., Any], function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def method(*args: Any, **options: Any) -> Any:
        return function(original, *args, **options)

    return method


@repair(http.HttpStream, "state_wait_for_request_headers")
def _note_the_target_form(original: Any, stream: Any, event: Any) -> Iterator[Any]:
    """By the first hook, a request for a base URL can no longer be told from a proxy request."""
    event.request.wiretape_relative = not event.request.authority
    yield from original(stream, event)


@repair(http.HttpStream, "handle_protocol_error")
def _fail_without_a_page(original: Any, stream: Any, event: Any) -> Iterator[Any]:
    """Tell the hook which side failed, and give the client a broken connection and not an HTML 502."""
    if isinstance(event, ResponseProtocolError):
        stream.flow.metadata.setdefault(FAULT, event.code.name)
        if event.code.http_status_code() is not None:
            event = ResponseProtocolError(event.stream_id, event.message, ErrorCode.KILL)
    yield from original(stream, event)


@repair(server.ConnectionHandler, "server_event")
def _note_resets(original: Any, handler: Any, event: Any) -> Any:
    """mitmproxy takes a reset for a close, which makes a cut close-delimited body look whole."""
    if isinstance(event, events.ConnectionClosed) and (io := handler.transports.get(event.connection)):
        reader = io.reader
        if isinstance(reader, asyncio.StreamReader) and isinstance(reader.exception(), ConnectionError):
            was_reset.add(event.connection)
    return original(handler, event)


@repair(server.ConnectionHandler, "handle_client")
def _lift_the_connection_cap(original: Any, handler: Any) -> Any:
    """An HTTP/2 client gets only five connections to an HTTP/1 server, and its other streams wait."""
    handler.max_conns = collections.defaultdict(lambda: asyncio.Semaphore(10_000))
    return original(handler)


@repair(http.HttpLayer, "get_connection")
def _forget_dead_connections(original: Any, layer: Any, event: Any, **options: Any) -> Iterator[Any]:
    """A failed connection fails every later request to its host, and a closed one is kept for good."""
    waiting = layer.waiting_for_establishment
    for connection in layer.connections:
        if connection.error and connection not in waiting and connection is not layer.context.client:
            connection.error = None
    if len(layer.connections) > 2 * len(layer.streams) + 16:
        in_use = {stream.context.server for stream in layer.streams.values()} | {layer.context.server}
        for connection in list(layer.connections):
            if connection.timestamp_end and connection not in in_use and connection not in waiting:
                del layer.connections[connection]
    yield from original(layer, event, **options)


@repair(_http1.Http1Client, "read_headers")
def _skip_interim_responses(original: Any, client: Any, event: Any) -> Iterator[Any]:
    """mitmproxy takes a 100 or a 103 for the answer, and the client then waits for ever."""
    while isinstance(event, events.DataReceived) and _INTERIM.match(bytes(client.buf)):
        if client.buf.maybe_extract_lines() is None:
            return
    yield from original(client, event)
