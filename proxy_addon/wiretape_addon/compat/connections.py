"""Repairs to how mitmproxy keeps connections, and to how it tells that one has failed."""

import asyncio
import collections
from collections.abc import Iterator
from typing import Any
from weakref import WeakSet, WeakValueDictionary

from mitmproxy.connection import Connection
from mitmproxy.proxy import commands, events, server
from mitmproxy.proxy.layers import http, websocket
from mitmproxy.proxy.layers.http._events import ErrorCode, ResponseProtocolError
from wsproto.events import CloseConnection

from wiretape_addon.compat.patching import repair

FAULT = "wiretape fault"

was_reset: WeakSet[Connection] = WeakSet()
handlers: WeakValueDictionary[str, server.ConnectionHandler] = WeakValueDictionary()
"""By the id of the client's connection."""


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
    handlers[handler.client.id] = handler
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


@repair(websocket.WebsocketConnection, "send2")
def _leave_a_cut_socket_cut(original: Any, socket: Any, event: Any) -> Any:
    """A WebSocket that ended without a close frame is passed on as one that closed normally."""
    if isinstance(event, CloseConnection) and event.code == 1006:
        return commands.SendData(socket.conn, b"")
    return original(socket, event)
