"""What went wrong with a flow, in our words, and passing that on to the client."""

import asyncio
import re

from mitmproxy import ctx
from mitmproxy.http import HTTPFlow

from wiretape_addon.repairs import FAULT, was_reset
from wiretape_replay.wire.connection import arm_reset
from wiretape_store.step import Ending

# mitmproxy keeps only the text of the error.
_CONNECT_FAILURES = (
    (re.compile(r"Errno -\d|Errno 8\]|Errno 1100\d|getaddrinfo|label (?:empty|too long)"), Ending.LOOKUP_FAILED),
    (re.compile(r"(?i)timed out|Errno (?:60|110|10060)\]"), Ending.TIMED_OUT),
    (re.compile(r"(?i)Errno|refused"), Ending.REFUSED),
)


def ending_of(flow: HTTPFlow) -> Ending:
    """For a flow that ended in mitmproxy's `error` hook."""
    fault = flow.metadata.get(FAULT)
    message = flow.error.msg if flow.error else ""
    if fault is None:
        return Ending.CLIENT_LEFT
    if fault == "CONNECT_FAILED":
        found = (ending for pattern, ending in _CONNECT_FAILURES if pattern.search(message))
        return next(found, Ending.HANDSHAKE_FAILED)
    return Ending.RESET if upstream_reset(flow) or message.startswith("stream reset") else Ending.CLOSED


def upstream_reset(flow: HTTPFlow) -> bool:
    return flow.server_conn in was_reset


def ends_by_closing(flow: HTTPFlow) -> bool:
    """Whether nothing but the end of the connection marks the end of the response's body."""
    response = flow.response
    if response is None or response.is_http2 or flow.request.method == "HEAD":
        return False
    framed = "content-length" in response.headers or "transfer-encoding" in response.headers
    return not framed and response.status_code not in (101, 204, 304)


async def reset_client(flow: HTTPFlow) -> None:
    """When mitmproxy next closes the client's connection, the client meets a reset."""
    handler = ctx.master.addons.get("proxyserver").connections.get(flow.client_conn.id)
    io = handler and handler.transports.get(flow.client_conn)
    if io and isinstance(io.writer, asyncio.StreamWriter) and flow.client_conn.alpn != b"h2":
        await arm_reset(io.writer.transport)
