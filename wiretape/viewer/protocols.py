"""Steps that are no call and yet more than a request: a WebSocket, and what MCP needs around its calls."""

from wiretape_protocols.wire import json_rpc, mcp
from wiretape_protocols.wire.framing import is_websocket
from wiretape_protocols.wire.loose import fields, parse
from wiretape_store.step import Body, Frame, Step

_STDIO = "http://stdio.invalid/"
_MCP_NAMES = {"GET": "MCP stream", "POST": "MCP message", "DELETE": "MCP session end"}
_SMALL = 64 * 1024


def protocol_of(step: Step) -> str:
    """`socket`, `stdio`, `mcp` for MCP over HTTP, or nothing."""
    request, response = step.request, step.response
    if response and response.status == 101 and is_websocket(request.headers):
        return "socket"
    if request.url.startswith(_STDIO):
        return "stdio"
    return "mcp" if request.method in _MCP_NAMES and mcp.in_session(request.headers) else ""


def server_of(step: Step) -> str:
    """An MCP server's. Over stdio the host is made up."""
    url = step.request.url
    return url.removeprefix(_STDIO).partition("?")[0] if url.startswith(_STDIO) else url


def label_of(step: Step) -> tuple[str, str]:
    """A name, and a line under it."""
    request, protocol = step.request, protocol_of(step)
    host, slash, path = request.url.partition("://")[2].partition("/")
    if not protocol:
        return f"{request.method} {slash}{path}", host
    if protocol == "socket" and step.response:
        counts = f"{_messages(request.body)} sent, {_messages(step.response.body)} received"
        return f"WebSocket {slash}{path}", f"{counts} · {host}"
    said = fields(parse(request.body.read())) if request.body.size <= _SMALL else {}
    name = "MCP reply" if json_rpc.is_response(said) else _MCP_NAMES.get(request.method, request.method)
    return name, server_of(step)


def _messages(body: Body) -> int:
    return sum(chunk.frame is not Frame.CLOSE for chunk in body.chunks)
