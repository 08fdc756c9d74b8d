"""OpenAI's Chat Completions, which most gateways and local servers also speak."""

from dataclasses import replace
from typing import Any

from wiretape_protocols.patterns import regex
from wiretape_protocols.providers.call import Completion, Message, Part, PartKind, Place, Prompt, Tool, Usage
from wiretape_protocols.providers.dialects.dialect import (
    Dialect,
    Growing,
    content,
    has_turns,
    listed,
    media,
    message,
    other,
    result,
    worded,
)
from wiretape_protocols.providers.dialects.turns import messages_of
from wiretape_protocols.providers.loose import Json, count, fields, get, items, placed, text, without


def _prompt(request: Json, path: str) -> Prompt | None:
    if not has_turns(request):
        return None
    return Prompt(
        DIALECT.name,
        text(request, "model"),
        messages_of(placed(request, (), "messages"), _message),
        tuple(map(read_tool, items(request, "tools") + items(request, "functions"))),
        without(request, "model", "messages", "tools", "functions"),
        request.get("stream") is True,
    )


def read_tool(tool: Any) -> Tool:
    kind = text(tool, "type")
    about = fields(tool, kind or "function") or tool
    return Tool(text(about, "name") or kind, text(about, "description"), get(about, "parameters"))


def _message(turn: Json, place: Place) -> Message:
    if turn["role"] in ("tool", "function"):
        part = result(turn, place, "content", _block, text(turn, "tool_call_id"))
        return message("tool", [replace(part, name=text(turn, "name"))], place)
    return message(turn["role"], _words(turn, place) + _calls(turn, place), place)


def _words(turn: Any, place: Place) -> list[Part]:
    thoughts = [key for key in ("reasoning_content", "reasoning") if text(turn, key)][:1]
    parts = [worded(PartKind.REASONING, turn, place, key) for key in thoughts] + content(turn, place, "content", _block)
    spoken = (path for path in (("refusal",), ("audio", "transcript")) if text(turn, *path))
    parts += [worded(PartKind.TEXT, turn, place, *path) for path in spoken]
    return parts + listed(turn, place, "images", _block)


def _calls(turn: Any, place: Place) -> list[Part]:
    calls = listed(turn, place, "tool_calls", read_tool_call)
    if older := fields(turn, "function_call"):
        calls.append(worded(PartKind.TOOL_CALL, turn, place, "function_call", "arguments", name=text(older, "name")))
    return calls


def read_tool_call(call: Any, place: Place) -> Part:
    path = ("custom", "input") if fields(call, "custom") else ("function", "arguments")
    return worded(PartKind.TOOL_CALL, call, place, *path, name=text(call, path[0], "name"), id=text(call, "id"))


def _block(block: Any, place: Place) -> Part:
    match kind := text(block, "type"):
        case "text" | "refusal":
            return worded(PartKind.TEXT, block, place, kind)
        case "thinking":
            return Part(PartKind.REASONING, text(block, kind) or "".join(text(p, "text") for p in items(block, kind)))
        case "image_url":
            return media("image", url=text(block, kind, "url") or text(block, kind))
        case "input_audio":
            return media(f"audio/{text(block, kind, 'format')}", text(block, kind, "data"))
        case "file" if text(block, kind, "file_data"):
            return media("application/octet-stream", text(block, kind, "file_data"))
    return other(block)


def _completion(events: list[Json]) -> Completion:
    grown, finish, usage, model = Growing(), "", None, ""
    call_ids: dict[int, str] = {}
    for event in events:
        model = text(event, "model") or model
        if used := fields(event, "usage") or fields(event, "x_groq", "usage"):
            usage = _usage(used)
        for choice in items(event, "choices"):
            if count(choice, "index"):
                continue
            finish = text(choice, "finish_reason") or finish
            delta = fields(choice, "delta")
            said = delta or fields(choice, "message")
            for part in _words(said, ()):
                if part.kind not in (PartKind.TEXT, PartKind.REASONING):
                    grown.put(len(grown), part)
                elif part.text:
                    grown.add(part.kind, part)
            for position, part in enumerate(_calls(said, ())):
                # Some servers give every call the index 0, or none: a new id begins a new call.
                index = count(said, "tool_calls", position, "index") if delta else position
                if part.id and (part.name or index not in call_ids):
                    call_ids[index] = part.id
                (grown.add if delta else grown.put)((index, call_ids.get(index)), part)
    return Completion(grown.parts(), finish, usage, model)


def _usage(used: Json) -> Usage:
    asked, said = count(used, "prompt_tokens"), count(used, "completion_tokens")
    reasoning = count(used, "completion_tokens_details", "reasoning_tokens")
    apart = count(used, "total_tokens") == asked + said + reasoning  # Not every server counts reasoning as output.
    return Usage(
        asked,
        said + reasoning * apart,
        count(used, "prompt_tokens_details", "cached_tokens") or count(used, "prompt_cache_hit_tokens"),
        count(used, "prompt_tokens_details", "cache_write_tokens"),
        reasoning,
    )


DIALECT: Dialect = Dialect(
    "openai-chat",
    regex(r"(?:/deployments/(?P<model>[^/]+))?/chat/completions$"),
    _prompt,
    lambda event: isinstance(event.get("choices"), list),
    _completion,
)
