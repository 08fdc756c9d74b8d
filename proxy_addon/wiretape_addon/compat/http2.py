"""Repairs to mitmproxy's HTTP/2: memory, flow control, and a provider that retires a connection."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from h2.errors import ErrorCodes
from h2.events import StreamReset
from mitmproxy.connection import Client, Connection
from mitmproxy.proxy import commands, events, server
from mitmproxy.proxy.layers import http
from mitmproxy.proxy.layers.http import _http2
from mitmproxy.proxy.layers.http._http_h2 import BufferedH2Connection

from wiretape_addon.compat.patching import repair
from wiretape_protocols.limits import MIB

_WINDOW = 4 * MIB
_MAX_BUFFERED = MIB
_REMEMBERED_STREAMS = 512

_sides: WeakKeyDictionary[Client, WeakSet[Any]] = WeakKeyDictionary()
_retired: WeakSet[Connection] = WeakSet()


class _Flush(events.Event):
    """Makes a side send its frames by way of its own TLS layer."""


@repair(_http2.Http2Connection, "__init__")
def _note_the_side(original: Any, side: Any, context: Any, connection: Any) -> None:
    original(side, context, connection)
    h2 = side.h2_conn
    h2._closed_streams._size_limit = 8 * _REMEMBERED_STREAMS
    h2.local_settings.initial_window_size = _WINDOW
    # At h2's 64 KiB, one long head ends the connection, where its step should pass and be marked.
    h2.local_settings.max_header_list_size = h2.decoder.max_header_list_size = MIB
    h2.local_settings.acknowledge()
    h2.wiretape_owed, h2.wiretape_connection = Counter(), connection
    side.wiretape_layer = next((each for each in reversed(context.layers) if isinstance(each, http.HttpLayer)), None)
    _sides.setdefault(context.client, WeakSet()).add(side)


@repair(BufferedH2Connection, "acknowledge_received_data")
def _owe_the_window(original: Any, h2: Any, size: int, stream: int, *, now: bool = False) -> None:
    """mitmproxy opens the sender's window however little the other end takes, and buffers the rest."""
    if now:
        original(h2, size, stream)
    else:
        h2.wiretape_owed[stream] += size


@repair(http.HttpLayer, "_handle_event")
def _open_windows(original: Any, layer: Any, event: Any) -> Iterator[Any]:
    """Stream by stream, so that one which is not being read stops no other on its connection."""
    yield from original(layer, event)
    sides = [side for side in _sides.get(layer.context.client, ()) if side.wiretape_layer is layer]
    for side in sides:
        h2 = side.h2_conn
        if h2.wiretape_owed and side.conn.connected:
            full = {number for other in sides if type(other) is not type(side) for number in _full_streams(other)}
            for stream in [stream for stream in h2.wiretape_owed if _as_the_client_has_it(side, stream) not in full]:
                h2.acknowledge_received_data(h2.wiretape_owed.pop(stream), stream, now=True)
            if h2._data_to_send:
                yield from layer.event_to_child(layer.connections[side.conn], _Flush())


@repair(_http2.Http2Connection, "_handle_event")
def _flush(original: Any, side: Any, event: Any) -> Any:
    if isinstance(event, _Flush):
        return (command for command in [commands.SendData(side.conn, side.h2_conn.data_to_send())])
    return original(side, event)


@repair(server.ConnectionHandler, "drain_writers")
async def _hold_an_http1_provider_back(original: Any, handler: Any) -> None:
    """It has no window, but it has a connection for each stream, which can be left unread."""
    await original(handler)
    reading = asyncio.current_task()

    def feeds_a_full_stream(side: Any) -> bool:
        layer = side.wiretape_layer
        for number in _full_streams(side):
            if (stream := layer.streams.get(number)) and (source := stream.context.server).alpn != b"h2":
                io = handler.transports.get(getattr(layer.connections.get(source), "tunnel_connection", source))
                if io and io.handler is reading:
                    return bool(side.conn.connected)
        return False

    while any(map(feeds_a_full_stream, _sides.get(handler.client, ()))):
        await asyncio.sleep(0.005)


def _full_streams(side: Any) -> Iterator[int]:
    for stream, parts in side.h2_conn.stream_buffers.items():
        if side.conn.connected and sum(len(part.data) for part in parts) > _MAX_BUFFERED:
            yield _as_the_client_has_it(side, stream)


def _as_the_client_has_it(side: Any, stream: int) -> int:
    return side.their_stream_id.get(stream, 0) if isinstance(side, _http2.Http2Client) else stream


@repair(BufferedH2Connection, "_receive_goaway_frame")
def _let_streams_finish(original: Any, h2: Any, frame: Any) -> Any:
    """Servers retire connections routinely, and finish the streams they have begun. h2 cuts them all."""
    if frame.error_code or not (h2.config.client_side and h2.open_outbound_streams):
        return original(h2, frame)
    _retired.add(h2.wiretape_connection)
    refused = [number for number, stream in h2.streams.items() if number > frame.last_stream_id and stream.open]
    for number in refused:
        h2.reset_stream(number, ErrorCodes.CANCEL)
    return [], [StreamReset(stream_id=number, error_code=ErrorCodes.REFUSED_STREAM) for number in refused]


@repair(http.GetHttpConnection, "connection_spec_matches")
def _pass_over_retired_connections(original: Any, wanted: Any, connection: Any) -> bool:
    return connection not in _retired and bool(original(wanted, connection))


@repair(_http2.Http2Connection, "handle_h2_event")
def _forget_old_streams(original: Any, side: Any, event: Any) -> Iterator[Any]:
    """Three tables get an entry for each stream and never lose it."""
    ours = getattr(side, "their_stream_id", {})
    for table in (side.streams, ours):
        if len(table) > len(side.h2_conn.streams) + 2 * _REMEMBERED_STREAMS:
            for number in [number for number in table if side.is_closed(number)][:-_REMEMBERED_STREAMS]:
                theirs = table.pop(number)
                if table is ours:
                    side.our_stream_id.pop(theirs, None)
    return original(side, event)  # type: ignore[no-any-return]
