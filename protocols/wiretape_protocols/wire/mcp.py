"""The names that the Model Context Protocol gives to methods, headers and fields, on top of JSON-RPC."""

from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urljoin

from wiretape_protocols.wire import sse
from wiretape_protocols.wire.headers import Headers, header
from wiretape_protocols.wire.urls import parse_url

SESSION_HEADER = "mcp-session-id"
METHOD_HEADER = "mcp-method"

CALL_TOOL = "tools/call"
LISTEN = "subscriptions/listen"
"""Its answer is a stream that stays open for as long as the client does."""
CANCELLED = "notifications/cancelled"
PROGRESS = "notifications/progress"
SET_UP = frozenset(
    {"initialize", "notifications/initialized", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"}
)
"""What a server must have been told before a later call means the same to it. None of these acts on the world."""

# Where a message holds an id other than its own.
OFFERED_TOKEN = ("params", "_meta", "progressToken")
REPORTED_TOKEN = ("params", "progressToken")
CANCELLED_ID = ("params", "requestId")
SUBSCRIPTION_ID = ("params", "_meta", "io.modelcontextprotocol/subscriptionId")
ENDED_SUBSCRIPTION_ID = ("result", *SUBSCRIPTION_ID[1:])

_TRACE_CONTEXT = ("traceparent", "tracestate", "baggage")

# Other protocols use JSON-RPC too. These are the first words of MCP's methods.
_FAMILIES = frozenset(
    {"initialize", "ping", "tools", "resources", "prompts", "completion", "logging", "notifications", "subscriptions"}
)
_READS = frozenset({"ping", "server/discover", "resources/read", "prompts/get", "completion/complete"})
_OTHER_METHODS = frozenset({"server/discover", "tasks/result"})


def is_request(message: Any) -> bool:
    """Whether a parsed body is one MCP request or notification."""
    if not isinstance(message, dict) or message.get("jsonrpc") != "2.0":
        return False
    method = message.get("method")
    return isinstance(method, str) and (method.partition("/")[0] in _FAMILIES or method in _OTHER_METHODS)


def only_reads(message: Any) -> bool:
    """Whether a call is one that the protocol gives no way to change anything."""
    return is_request(message) and (message["method"] in _READS or message["method"].endswith("/list"))


def drop_trace_context(call: dict[str, Any]) -> None:
    """Takes out, in place, what a tracer adds to a call: its keys, and the objects that are empty without them."""
    if not isinstance(params := call.get("params"), dict):
        return
    has_meta = "_meta" in params
    if isinstance(meta := params.get("_meta"), dict):
        for key in _TRACE_CONTEXT:
            meta.pop(key, None)
        if not meta:
            del params["_meta"]
    if not params and (has_meta or is_request(call)):
        del call["params"]


def in_session(request_headers: Headers) -> bool:
    """Whether the headers show a request to be part of an MCP session. The first of a session has neither."""
    return bool(header(request_headers, SESSION_HEADER) or header(request_headers, "mcp-protocol-version"))


def asks_to_listen(request_headers: Headers) -> bool:
    return header(request_headers, METHOD_HEADER) == LISTEN


def endpoint_in(stream: bytes, url: str) -> str:
    """On the older SSE transport, the URL that calls are posted to, which the stream from `url` begins by naming.

    It is unquoted, since clients differ in what they escape. Empty if the stream names none.
    """
    events = sse.read_events(stream) if b"endpoint" in stream else ()
    with suppress(ValueError):
        if named := next((event.data.strip() for event in events if event.name == b"endpoint"), b""):
            return unquote(str(parse_url(urljoin(url, named.decode()))))
    return ""
