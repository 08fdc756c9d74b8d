"""MCP calls. A stdio server's steps have the shape of Streamable HTTP, so one reader serves both."""

from collections.abc import Iterable
from typing import Any

from wiretape_protocols.providers.call import McpCall, Part, PartKind
from wiretape_protocols.providers.reading import media, other
from wiretape_protocols.wire import json_rpc, mcp
from wiretape_protocols.wire.loose import Json, as_json, fields, get, items, text, without


def is_named_for(name: str, tool: str) -> bool:
    """Whether a model's name for a tool stands for this MCP tool. Agents put the server's name before it."""
    return name.endswith(tool) and not name.removesuffix(tool)[-1:].isalnum()


def reply_to(request: Json, messages: Iterable[Json]) -> Json | None:
    replies = filter(json_rpc.is_response, messages)
    return next((reply for reply in replies if reply.get("id") in (request.get("id"), None)), None)


def mcp_call(request: Json, reply: Json | None) -> McpCall:
    method, parameters = request["method"], without(fields(request, "params"), "_meta")
    tool = text(parameters, "name") if method == mcp.CALL_TOOL else ""
    arguments = as_json(fields(parameters, "arguments") if tool else parameters)
    if error := get(reply, "error"):
        return McpCall(method, tool, arguments, (Part(PartKind.TEXT, text(error, "message") or as_json(error)),), True)
    answer = fields(reply, "result")
    parts = tuple(map(_block, items(answer, "content")))
    if answer and not parts:
        parts = (other(answer.get("structuredContent", answer), "result"),)
    return McpCall(method, tool, arguments, parts, answer.get("isError") is True)


def _block(block: Any) -> Part:
    held = fields(block, "resource") or fields(block)
    if isinstance(held.get("text"), str):
        return Part(PartKind.TEXT, held["text"])
    if data := text(held, "data") or text(held, "blob"):
        return media(text(held, "mimeType"), data)
    return other(block)
