"""Ollama's own API: chat, and generate."""

from dataclasses import replace
from typing import Any

from wiretape_protocols.patterns import regex
from wiretape_protocols.providers.call import Completion, Message, Part, PartKind, Place, Prompt, Usage
from wiretape_protocols.providers.dialects.dialect import (
    Dialect,
    Growing,
    content,
    has_turns,
    listed,
    media,
    message,
    system,
    worded,
)
from wiretape_protocols.providers.dialects.openai_chat import read_tool, read_tool_call
from wiretape_protocols.providers.dialects.turns import messages_of
from wiretape_protocols.providers.loose import Json, as_text, count, fields, items, placed, text, without


def _prompt(request: Json, path: str) -> Prompt | None:
    chat = path.endswith("/chat")
    if not text(request, "model") or not (has_turns(request) if chat else text(request, "prompt")):
        return None
    if chat:
        messages = messages_of(placed(request, (), "messages"), _message)
    else:
        asked = message("user", _parts(request, (), "prompt"), ("prompt",))
        messages = (*system(content(request, (), "system", _block), ("system",)), asked)
    return Prompt(
        DIALECT.name,
        request["model"],
        messages,
        tuple(map(read_tool, items(request, "tools"))),
        without(request, "model", "messages", "tools", "system", "prompt", "images"),
        request.get("stream") is not False,
    )


def _message(turn: Json, place: Place) -> Message:
    if turn["role"] != "tool":
        return message(turn["role"], _parts(turn, place, "content"), place)
    name, id = text(turn, "tool_name") or text(turn, "name"), text(turn, "tool_call_id")
    part = worded(PartKind.TOOL_RESULT, turn, place, "content", name=name, id=id)
    return message("tool", [replace(part, attached=tuple(listed(turn, place, "images", _image)))], place)


def _parts(turn: Json, place: Place, key: str) -> list[Part]:
    return [
        *([worded(PartKind.REASONING, turn, place, "thinking")] if text(turn, "thinking") else []),
        *content(turn, place, key, _block),
        *listed(turn, place, "images", _image),
        *listed(turn, place, "tool_calls", read_tool_call),
    ]


def _block(block: Any, place: Place) -> Part:
    return Part(PartKind.OTHER, as_text(block), text(block, "type"))


def _image(data: Any, place: Place) -> Part:
    return media("image/*", text(data))


def _completion(events: list[Json]) -> Completion:
    grown, finish, usage, model = Growing(), "", None, ""
    for event in events:
        said = fields(event, "message")
        for part in _parts(said, (), "content") if said else _parts(event, (), "response"):
            grown.append(part)
        model, finish = text(event, "model") or model, text(event, "done_reason") or finish
        if "eval_count" in event:
            usage = Usage(count(event, "prompt_eval_count"), count(event, "eval_count"))
    return Completion(grown.parts(), finish, usage, model)


DIALECT: Dialect = Dialect(
    "ollama",
    regex(r"/api/(?:chat|generate)$"),
    _prompt,
    lambda event: "done" in event and "model" in event and ("message" in event or "response" in event),
    _completion,
)
