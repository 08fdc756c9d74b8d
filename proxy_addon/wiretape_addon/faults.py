"""What went wrong with a flow, in our words, and passing that on to the client."""

import re

from mitmproxy.http import HTTPFlow

from wiretape_addon.compat import embedding, streams
from wiretape_replay.server.connection import arm_reset
from wiretape_store.step import Ending

_UNFRAMED = "wiretape unframed"

# mitmproxy keeps only the text of the error.
_CONNECT_FAILURES = (
    (re.compile(r"Errno -\d|Errno 8\]|Errno 1100\d|getaddrinfo|label (?:empty|too long)"), Ending.LOOKUP_FAILED),
    (re.compile(r"(?i)timed out|Errno (?:60|110|10060)\]"), Ending.TIMED_OUT),
    (re.compile(r"(?i)Errno|refused"), Ending.REFUSED),
)


def ending_of(flow: HTTPFlow) -> Ending:
    """For a flow that ended in mitmproxy's `error` hook."""
    message = flow.error.msg if flow.error else ""
    if not streams.provider_failed(flow):
        return Ending.CLIENT_LEFT
    if streams.could_not_connect(flow):
        found = (ending for pattern, ending in _CONNECT_FAILURES if pattern.search(message))
        return next(found, Ending.HANDSHAKE_FAILED)
    return Ending.RESET if upstream_reset(flow) or message.startswith("stream reset") else Ending.CLOSED


def upstream_reset(flow: HTTPFlow) -> bool:
    return embedding.was_reset(flow.server_conn)


def note_framing(flow: HTTPFlow) -> None:
    """A body that only the end of the connection ends is sent in chunks to a TLS client, since some TLS
    libraries report a reset as a clean end.
    """
    request, response = flow.request, flow.response
    if response is None or response.is_http2 or request.method == "HEAD" or response.status_code in (101, 204, 304):
        return
    if "content-length" not in response.headers and "transfer-encoding" not in response.headers:
        flow.metadata[_UNFRAMED] = True
        if flow.client_conn.tls and request.is_http11:
            response.headers["Transfer-Encoding"] = "chunked"


def was_cut(flow: HTTPFlow) -> bool:
    """For a flow that ended in mitmproxy's `response` hook."""
    return _UNFRAMED in flow.metadata and upstream_reset(flow)


async def reset_client(flow: HTTPFlow) -> None:
    """When mitmproxy next closes the client's connection, the client meets a reset."""
    if flow.client_conn.alpn != b"h2" and (transport := embedding.transport_of(flow.client_conn)):
        await arm_reset(transport)
