"""Repairs to mitmproxy's HTTP/2, all about memory."""

import asyncio
from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from mitmproxy.connection import Client
from mitmproxy.proxy import server
from mitmproxy.proxy.layers.http import _http2

from wiretape_addon.repairs.patching import repair
from wiretape_store.limits import MIB

_MAX_BUFFERED = 16 * MIB
_REMEMBERED_STREAMS = 512

_sides: WeakKeyDictionary[Client, WeakSet[Any]] = WeakKeyDictionary()


@repair(_http2.Http2Connection, "__init__")
def _note_the_side(original: Any, side: Any, context: Any, connection: Any) -> None:
    original(side, context, connection)
    side.h2_conn._closed_streams._size_limit = 8 * _REMEMBERED_STREAMS
    _sides.setdefault(context.client, WeakSet()).add(side)


@repair(server.ConnectionHandler, "drain_writers")
async def _hold_the_sender_back(original: Any, handler: Any) -> None:
    """mitmproxy reads on however little the other end's flow control lets it send, and buffers the rest."""
    await original(handler)
    reading = asyncio.current_task()

    def congested(side: Any) -> bool:
        io = handler.transports.get(side.conn) or handler.transports.get(_tunnel_of(side, handler))
        buffered = sum(len(part.data) for parts in side.h2_conn.stream_buffers.values() for part in parts)
        # The slow end itself must still be read, for that is where its window updates come from.
        return buffered > _MAX_BUFFERED and side.conn.connected and io is not None and io.handler is not reading

    while any(map(congested, _sides.get(handler.client, ()))):
        await asyncio.sleep(0.005)


def _tunnel_of(side: Any, handler: Any) -> Any:
    """The connection to the upstream proxy that carries this one."""
    tunnels = (layer for layer in side.context.layers if getattr(layer, "conn", None) is side.conn)
    return next(
        (
            layer.tunnel_connection
            for layer in tunnels
            if getattr(layer, "tunnel_connection", None) in handler.transports
        ),
        None,
    )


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
