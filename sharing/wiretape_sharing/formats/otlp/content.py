"""Prompts and answers in the JSON shapes of the GenAI conventions, without inline media."""

from collections.abc import Iterable
from typing import Any

from wiretape_protocols.patterns import regex
from wiretape_protocols.providers import BY_DIALECT
from wiretape_protocols.providers.call import Completion, Part, PartKind, Prompt, Role
from wiretape_protocols.wire.loose import Json, as_json, parse

_LEFT_OUT = "[media left out]"
_DATA_URL = regex(r"data:[\w.+/=;-]{0,100};base64,(?:[A-Za-z0-9+/=_-]|\\/)++")
# A provider's own kinds of part, such as a generated image, hold bare base64.
_BASE64_STRING = regex(r'(?<=(?<!\\)")[A-Za-z0-9+/=_-]{512,}+(?=")')
_FINISH_REASONS = {
    theirs: ours
    for ours, spellings in {
        "stop": ("end_turn", "stop_sequence", "completed"),
        "length": ("max_tokens", "max_output_tokens"),
        "tool_call": ("tool_calls", "tool_use", "function_call"),
        "content_filter": ("safety", "refusal", "content_filtered", "guardrail_intervened"),
    }.items()
    for theirs in (ours, *spellings)
}


def without_media(text: str) -> str:
    return _DATA_URL.sub(_LEFT_OUT, text)


def asked(prompt: Prompt) -> dict[str, str]:
    turns, system = prompt.messages, list[Json]()
    if turns and turns[0].role is Role.SYSTEM and not BY_DIALECT[prompt.dialect].system_is_a_turn:
        turns, system = turns[1:], _parts(turns[0].parts)
    shapes = {
        "gen_ai.system_instructions": system,
        "gen_ai.input.messages": [{"role": turn.role.value, "parts": _parts(turn.parts)} for turn in turns],
        "gen_ai.tool.definitions": [
            {"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.schema}
            for tool in prompt.tools
        ],
    }
    return {name: as_json(shape) for name, shape in shapes.items() if shape}


def answered(said: Completion) -> dict[str, str]:
    if not said.parts:
        return {}
    reason = _FINISH_REASONS.get(said.finish_reason.lower(), said.finish_reason or ("error" if said.error else ""))
    message = {"role": "assistant", "parts": _parts(said.parts), "finish_reason": reason}
    return {"gen_ai.output.messages": as_json([message])}


def _parts(parts: Iterable[Part]) -> list[Json]:
    return [_part(each) for part in parts for each in (part, *part.attached)]


def _part(part: Part) -> Json:
    if part.kind is PartKind.MEDIA:
        return _media(part)
    text = without_media(part.text)
    if part.by_provider or part.kind is PartKind.OTHER:
        text = _BASE64_STRING.sub(_LEFT_OUT, text)
    match part.kind:
        case PartKind.TEXT | PartKind.REASONING:
            return {"type": part.kind.value, "content": text}
        case PartKind.TOOL_CALL:
            return {"type": "tool_call", "id": part.id or None, "name": part.name, "arguments": _value(text)}
        case PartKind.TOOL_RESULT:
            return {"type": "tool_call_response", "id": part.id or None, "response": text}
    return {"type": "other", "name": part.name, "content": _value(text)}


def _media(part: Part) -> Json:
    family = part.name.partition("/")[0]
    kind = {
        "modality": family if family in ("image", "audio", "video") else "document",
        "mime_type": part.name if "/" in part.name else None,
    }
    if part.text[:5].lower() in ("data:", ""):
        return {"type": "blob", **kind, "content": ""}
    if "://" in part.text:
        return {"type": "uri", **kind, "uri": part.text}
    return {"type": "file", **kind, "file_id": part.text}


def _value(text: str) -> Any:
    return text if (value := parse(text)) is None else value
