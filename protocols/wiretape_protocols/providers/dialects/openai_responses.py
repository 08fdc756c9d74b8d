"""OpenAI's Responses. Each item of the input is a message of its own."""

from dataclasses import replace
from typing import Any

from wiretape_protocols.patterns import regex
from wiretape_protocols.providers.call import Completion, Message, Part, PartKind, Place, Prompt, Usage
from wiretape_protocols.providers.dialects.dialect import (
    Dialect,
    Growing,
    content,
    has_known_role,
    media,
    message,
    other,
    result,
    system,
    worded,
)
from wiretape_protocols.providers.dialects.openai_chat import read_tool
from wiretape_protocols.providers.dialects.turns import messages_of
from wiretape_protocols.providers.loose import Json, as_json, count, fields, get, items, placed, text, without

# The built-in tools that the agent has to run. The provider runs every other `*_call`.
_RUN_BY_AGENT = frozenset({"computer_call", "local_shell_call", "shell_call", "apply_patch_call"})

_ITEM_TYPES = ("_call", "_call_output", "item_reference", "mcp_approval_response", "reasoning", "compaction")

_DELTAS = {
    "response.output_text.delta": PartKind.TEXT,
    "response.refusal.delta": PartKind.TEXT,
    "response.reasoning_text.delta": PartKind.REASONING,
    "response.reasoning_summary_text.delta": PartKind.REASONING,
    "response.function_call_arguments.delta": PartKind.TOOL_CALL,
    "response.custom_tool_call_input.delta": PartKind.TOOL_CALL,
}


def _prompt(request: Json, path: str) -> Prompt | None:
    given = request.get("input")
    if given and isinstance(given, list):
        shaped = all(text(item, "role") or text(item, "type") or text(item, "id") for item in given)
        shaped = shaped and any(has_known_role(item) or text(item, "type").endswith(_ITEM_TYPES) for item in given)
    else:
        continues = request.get("previous_response_id") or request.get("conversation") or text(request, "prompt", "id")
        shaped = isinstance(given, str) or (given in (None, []) and bool(continues or text(request, "instructions")))
    if not shaped or not (text(request, "model") or text(request, "prompt", "id").startswith("pmpt_")):
        return None
    messages = system(content(request, (), "instructions", _block), ("instructions",))
    if isinstance(given, str):
        messages.append(message("user", [worded(PartKind.TEXT, request, (), "input")], ("input",)))
    return Prompt(
        DIALECT.name,
        text(request, "model"),
        (*messages, *messages_of(placed(request, (), "input"), _item)),
        tuple(map(read_tool, items(request, "tools"))),
        without(request, "model", "input", "instructions", "tools"),
        request.get("stream") is True,
    )


def _item(item: Any, place: Place) -> Message:
    kind, id = text(item, "type"), text(item, "call_id")
    if kind == "message" or (not kind and text(item, "role")):
        return message(text(item, "role"), content(item, place, "content", _block), place)
    if kind.endswith("_call_output"):
        return message("tool", [result(item, place, "output", _block, id or text(item, "id"))], place)
    if kind in ("function_call", "custom_tool_call"):
        key = "arguments" if kind == "function_call" else "input"
        parts = [worded(PartKind.TOOL_CALL, item, place, key, name=text(item, "name"), id=id)]
    elif kind == "reasoning":
        thoughts = content(item, place, "summary", _block) + content(item, place, "content", _block)
        parts = [replace(part, kind=PartKind.REASONING) for part in thoughts]
    elif kind.endswith("_call"):
        parts = _built_in(item, kind)
    else:
        return message(text(item, "role"), [other(item)], place)
    return message("assistant", parts, place)


def _built_in(item: Json, kind: str) -> list[Part]:
    by_agent = kind in _RUN_BY_AGENT or text(item, "execution") == "client"
    asked = without(item, "type", "id", "call_id", "status", "result", "results", "output", "outputs")
    arguments = text(item, "arguments") or as_json(fields(item, "action") or asked)
    name, id = text(item, "name") or kind.removesuffix("_call"), text(item, "call_id") or text(item, "id")
    parts = [Part(PartKind.TOOL_CALL, arguments, name, id, by_provider=not by_agent)]
    if kind == "image_generation_call" and text(item, "result"):
        return [*parts, media(f"image/{text(item, 'output_format') or 'png'}", item["result"])]
    found = (worded(PartKind.TOOL_RESULT, item, (), key, name=name, id=id) for key in ("results", "output", "outputs"))
    return parts + [replace(part, by_provider=True, text_place=()) for part in found if part.text]


def _block(block: Any, place: Place) -> Part:
    match text(block, "type"):
        case "input_text" | "output_text" | "text" | "summary_text" | "reasoning_text":
            return worded(PartKind.TEXT, block, place, "text")
        case "refusal":
            return worded(PartKind.TEXT, block, place, "refusal")
        case "input_image" if text(block, "image_url"):
            return media("image", url=block["image_url"])
        case "input_file" if text(block, "file_data") or text(block, "file_url"):
            return media("application/octet-stream", text(block, "file_data"), text(block, "file_url"))
    return other(block)


def _completion(events: list[Json]) -> Completion:
    last: Json = {}
    output: dict[int, Growing] = {}
    for event in events:
        kind, index = text(event, "type"), count(event, "output_index")
        if kind in _DELTAS:
            output.setdefault(index, Growing()).add(0, Part(_DELTAS[kind], text(event, "delta")))
        elif kind in ("response.output_item.added", "response.output_item.done"):
            output[index] = _grown(event.get("item"))
        elif whole := fields(event, "response") or ("output" in event and event):
            last = whole
    # Some servers leave the output out of the last event, since the events before it held it all.
    grown = [_grown(item) for item in items(last, "output")] or list(output.values())
    status = text(last, "incomplete_details", "reason") or text(last, "status")
    return Completion(
        tuple(part for each in grown for part in each.parts()),
        "" if status == "in_progress" else status,
        _usage(last["usage"]) if fields(last, "usage") else None,
        text(last, "model"),
        text(last, "error", "message"),
    )


def _grown(item: Any) -> Growing:
    grown = Growing()
    for index, part in enumerate(_item(item, ()).parts):
        grown.put(index, part)
    return grown


def _usage(used: Json) -> Usage:
    return Usage(
        count(used, "input_tokens"),
        count(used, "output_tokens"),
        count(used, "input_tokens_details", "cached_tokens"),
        count(used, "input_tokens_details", "cache_write_tokens"),
        count(used, "output_tokens_details", "reasoning_tokens"),
    )


DIALECT: Dialect = Dialect(
    "openai-responses",
    regex(r"/responses$"),
    _prompt,
    lambda event: "response" in (event.get("object"), get(event, "response", "object")),
    _completion,
)
