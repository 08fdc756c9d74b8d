"""Anthropic's Messages: at its own API, on Vertex, and through Bedrock's InvokeModel."""

from dataclasses import replace
from typing import Any

from wiretape_protocols.patterns import regex
from wiretape_protocols.providers.call import Completion, Message, Part, PartKind, Place, Prompt, Tool, Usage
from wiretape_protocols.providers.dialects.dialect import (
    Dialect,
    Growing,
    content,
    has_turns,
    media,
    message,
    other,
    result,
    system,
    worded,
)
from wiretape_protocols.providers.dialects.turns import messages_of
from wiretape_protocols.providers.loose import Json, as_json, count, fields, get, items, placed, text, without

_DELTAS = {"text": PartKind.TEXT, "thinking": PartKind.REASONING, "partial_json": PartKind.TOOL_CALL}


def _prompt(request: Json, path: str) -> Prompt | None:
    if path.endswith("/messages"):
        shaped = text(request, "model") and ("max_tokens" in request or path.endswith("/v1/messages"))
    else:
        shaped = bool(text(request, "anthropic_version"))
    if not shaped or not has_turns(request):
        return None
    return Prompt(
        DIALECT.name,
        text(request, "model"),
        (
            *system(content(request, (), "system", _block), ("system",)),
            *messages_of(placed(request, (), "messages"), _message),
        ),
        tuple(map(_tool, items(request, "tools"))),
        without(request, "model", "system", "messages", "tools"),
        request.get("stream") is True or path.endswith((":streamRawPredict", "-response-stream")),
    )


def _message(turn: Json, place: Place) -> Message:
    return message(turn["role"], content(turn, place, "content", _block), place)


def _tool(tool: Any) -> Tool:
    return Tool(text(tool, "name") or text(tool, "type"), text(tool, "description"), get(tool, "input_schema"))


def _block(block: Any, place: Place) -> Part:
    kind = text(block, "type")
    if kind == "thinking":
        return worded(PartKind.REASONING, block, place, "thinking")
    if kind.endswith("tool_use"):
        arguments = as_json(block.get("input", {}))
        return Part(
            PartKind.TOOL_CALL, arguments, text(block, "name"), text(block, "id"), by_provider=kind != "tool_use"
        )
    if kind.endswith("tool_result"):
        part = result(block, place, "content", _plain, text(block, "tool_use_id"), failed=block.get("is_error") is True)
        return replace(part, by_provider=kind != "tool_result")
    return _plain(block, place)


def _plain(block: Any, place: Place) -> Part:
    kind, source = text(block, "type"), fields(block, "source")
    if kind == "text":
        return worded(PartKind.TEXT, block, place, "text")
    if kind == "document" and text(source, "type") == "text":
        return worded(PartKind.TEXT, block, place, "source", "data")
    if kind in ("image", "document") and text(source, "type") in ("base64", "url"):
        return media(text(source, "media_type") or kind, text(source, "data"), text(source, "url"))
    return other(block)


def _completion(events: list[Json]) -> Completion:
    grown, finish, model = Growing(), "", ""
    used: Json = {}
    for event in events:
        whole, index, delta = fields(event, "message") or event, count(event, "index"), fields(event, "delta")
        for position, part in enumerate(content(whole, (), "content", _block)):
            grown.put(position, part)
        if block := fields(event, "content_block"):
            grown.put(index, _block(block, ()))
        for key in _DELTAS.keys() & delta.keys():
            grown.add(index, Part(_DELTAS[key], text(delta, key)))
        model = text(whole, "model") or model
        finish = text(whole, "stop_reason") or text(delta, "stop_reason") or finish
        used |= {key: value for key, value in fields(whole, "usage").items() if value or key not in used}
    read, written = count(used, "cache_read_input_tokens"), count(used, "cache_creation_input_tokens")
    thought = count(used, "output_tokens_details", "thinking_tokens")
    usage = Usage(count(used, "input_tokens") + read + written, count(used, "output_tokens"), read, written, thought)
    return Completion(grown.parts(), finish, usage if used else None, model)


DIALECT: Dialect = Dialect(
    "anthropic",
    regex(
        r"/messages$|/models?/(?!count-tokens:)(?P<model>.{1,2048}?)"
        r"(?::rawPredict|:streamRawPredict|/invoke|/invoke-with-response-stream)$"
    ),
    _prompt,
    lambda event: event.get("type") == "message_start" or (event.get("type") == "message" and "stop_reason" in event),
    _completion,
)
