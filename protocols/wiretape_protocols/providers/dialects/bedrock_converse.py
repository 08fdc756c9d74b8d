"""Amazon Bedrock's Converse."""

from dataclasses import replace
from typing import Any

from wiretape_protocols.patterns import regex
from wiretape_protocols.providers.call import Completion, Message, Part, PartKind, Place, Prompt, Tool, Usage
from wiretape_protocols.providers.dialects.dialect import (
    Dialect,
    Growing,
    has_turns,
    listed,
    media,
    message,
    other,
    result,
    system,
    worded,
)
from wiretape_protocols.providers.dialects.turns import messages_of
from wiretape_protocols.providers.loose import Json, as_json, as_text, count, fields, get, items, placed, text, without

_MEDIA = {"image": "image", "video": "video", "audio": "audio", "document": "application"}
_DELTAS = {
    ("text",): PartKind.TEXT,
    ("reasoningContent", "text"): PartKind.REASONING,
    ("toolUse", "input"): PartKind.TOOL_CALL,
}


def _prompt(request: Json, path: str) -> Prompt | None:
    if not (has_turns(request) or fields(request, "promptVariables")):
        return None
    turns, specs = placed(request, (), "messages"), items(request, "toolConfig", "tools")
    choice = without(fields(request, "toolConfig"), "tools")
    return Prompt(
        DIALECT.name,
        "",
        (
            *system(_blocks(request, (), "system"), ("system",)),
            *messages_of(turns, _message),
        ),
        tuple(_tool(tool) for spec in specs if (tool := fields(spec, "toolSpec") or fields(spec, "systemTool"))),
        without(request, "system", "messages", "toolConfig") | ({"toolConfig": choice} if choice else {}),
        path.endswith("-stream"),
    )


def _message(turn: Any, place: Place) -> Message:
    return message(text(turn, "role"), _blocks(turn, place, "content"), place)


def _tool(tool: Json) -> Tool:
    return Tool(text(tool, "name"), text(tool, "description"), get(tool, "inputSchema", "json"))


def _blocks(holder: Any, place: Place, key: str) -> list[Part]:
    # A cache point is not content, and it moves along as the conversation grows.
    parts = listed(holder, place, key, _block)
    return [part for part in parts if (part.kind, part.name) != (PartKind.OTHER, "cachePoint")]


def _block(block: Any, place: Place) -> Part:
    if call := fields(block, "toolUse"):
        arguments, by_provider = as_json(call.get("input", {})), text(call, "type") == "server_tool_use"
        return Part(PartKind.TOOL_CALL, arguments, text(call, "name"), text(call, "toolUseId"), by_provider=by_provider)
    if answer := fields(block, "toolResult"):
        failed = text(answer, "status") == "error"
        return result(answer, (*place, "toolResult"), "content", _plain, text(answer, "toolUseId"), failed=failed)
    if fields(block, "reasoningContent", "reasoningText"):
        return worded(PartKind.REASONING, block, place, "reasoningContent", "reasoningText", "text")
    if cited := items(block, "citationsContent", "content"):
        return Part(PartKind.TEXT, "".join(text(each, "text") for each in cited))
    return _plain(block, place)


def _plain(block: Any, place: Place) -> Part:
    held = fields(block)
    if "text" in held:
        return worded(PartKind.TEXT, block, place, "text")
    if "json" in held:
        return Part(PartKind.TEXT, as_json(held["json"]))
    for key, family in _MEDIA.items():
        data, url = text(held, key, "source", "bytes"), text(held, key, "source", "s3Location", "uri")
        if data or url:
            return media(f"{family}/{text(held, key, 'format')}", data, url)
    return other(block, next(iter(held), ""))


def _completion(events: list[Json]) -> Completion:
    grown, finish, usage = Growing(), "", None
    for event in events:
        for position, part in enumerate(_blocks(get(event, "output", "message"), (), "content")):
            grown.put(position, part)
        if start := fields(event, "contentBlockStart", "start"):
            grown.put(count(event, "contentBlockStart", "contentBlockIndex"), _block(start, ()))
        change = fields(event, "contentBlockDelta")
        for path, kind in _DELTAS.items():
            if piece := as_text(get(change, "delta", *path)):
                grown.add(count(change, "contentBlockIndex"), Part(kind, piece))
        finish = text(event, "stopReason") or text(event, "messageStop", "stopReason") or finish
        if used := fields(event, "usage") or fields(event, "metadata", "usage"):
            read, written = count(used, "cacheReadInputTokens"), count(used, "cacheWriteInputTokens")
            usage = Usage(count(used, "inputTokens") + read + written, count(used, "outputTokens"), read, written)
    # A result can be in an answer only if the provider ran the tool.
    parts = (replace(part, by_provider=True) if part.kind is PartKind.TOOL_RESULT else part for part in grown.parts())
    return Completion(tuple(parts), finish, usage)


DIALECT: Dialect = Dialect(
    "bedrock-converse",
    regex(r"/model/(?P<model>.{1,2048}?)/converse(?:-stream)?$"),
    _prompt,
    lambda event: "stopReason" in event or "messageStart" in event,
    _completion,
)
