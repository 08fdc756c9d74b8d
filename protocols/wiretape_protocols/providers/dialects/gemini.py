"""Gemini's generateContent, at its own API and on Vertex."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from wiretape_protocols.patterns import regex
from wiretape_protocols.providers.call import Completion, Message, Part, PartKind, Place, Prompt, Tool, Usage
from wiretape_protocols.providers.dialects.dialect import Dialect, Growing, media, message, other, system, worded
from wiretape_protocols.providers.dialects.turns import messages_of
from wiretape_protocols.providers.loose import Json, as_json, count, fields, get, items, placed, text, without

_CAPITAL = regex(r"[A-Z]")


def _key(holder: Any, name: str) -> str:
    """A request may spell any field in snake case."""
    return name if name in fields(holder) else _CAPITAL.sub(lambda match: "_" + match[0].lower(), name)


def _field(holder: Any, name: str) -> Any:
    return get(holder, _key(holder, name))


def _each(holder: Any, place: Place, key: str) -> list[tuple[Any, Place]]:
    """A request may give a list of one as the item alone."""
    return [(holder[key], (*place, key))] if fields(holder, key) else list(placed(holder, place, key))


def _prompt(request: Json, path: str) -> Prompt | None:
    turns = _each(request, (), "contents")
    if (
        not turns
        or not all(isinstance(turn, dict) for turn, _ in turns)
        or not any("parts" in turn for turn, _ in turns)
    ):
        return None
    key = _key(request, "systemInstruction")
    return Prompt(
        DIALECT.name,
        "",
        (
            *system(_parts(request.get(key), (key,)), (key,)),
            *messages_of(turns, _message),
        ),
        tuple(tool for group, _ in _each(request, (), "tools") for tool in _tools(group)),
        without(request, "contents", key, "tools"),
        path.endswith(":streamGenerateContent"),
    )


def _message(turn: Json, place: Place) -> Message:
    return message(text(turn, "role"), _parts(turn, place), place)


def _tools(group: Any) -> Iterator[Tool]:
    key = _key(group, "functionDeclarations")
    for tool in items(group, key):
        schema = get(tool, "parameters") or _field(tool, "parametersJsonSchema")
        yield Tool(text(tool, "name"), text(tool, "description"), schema)
    yield from map(Tool, without(fields(group), key))


def _parts(turn: Any, place: Place) -> list[Part]:
    found = _each(turn, place, "parts")
    return [replace(_part(part, at), place=at if isinstance(at[-1], int) else ()) for part, at in found]


def _part(part: Any, place: Place) -> Part:
    if isinstance(get(part, "text"), str):
        return worded(PartKind.REASONING if part.get("thought") else PartKind.TEXT, part, place, "text")
    if call := _field(part, "functionCall"):
        return Part(PartKind.TOOL_CALL, as_json(fields(call, "args")), text(call, "name"), text(call, "id"))
    if answer := _field(part, "functionResponse"):
        said, failed = as_json(get(answer, "response")), bool(get(answer, "response", "error"))
        attached = tuple(map(_media, items(answer, "parts")))
        return Part(PartKind.TOOL_RESULT, said, text(answer, "name"), text(answer, "id"), failed, attached=attached)
    for name, kind in (("executableCode", PartKind.TOOL_CALL), ("codeExecutionResult", PartKind.TOOL_RESULT)):
        if code := _field(part, name):
            return Part(kind, as_json(code), "code_execution", by_provider=True)
    return _media(part)


def _media(part: Any) -> Part:
    if blob := _field(part, "inlineData") or _field(part, "fileData"):
        return media(text(blob, _key(blob, "mimeType")), text(blob, "data"), text(blob, _key(blob, "fileUri")))
    return other(part, next(iter(fields(part)), ""))


def _completion(events: list[Json]) -> Completion:
    grown, finish, usage, model = Growing(), "", None, ""
    for event in events:
        model = text(event, "modelVersion") or model
        finish = text(event, "promptFeedback", "blockReason") or finish
        if "promptTokenCount" in (used := fields(event, "usageMetadata")):
            thought = count(used, "thoughtsTokenCount")
            asked = count(used, "promptTokenCount") + count(used, "toolUsePromptTokenCount")
            said = count(used, "candidatesTokenCount") + thought
            usage = Usage(asked, said, count(used, "cachedContentTokenCount"), 0, thought)
        for candidate in items(event, "candidates"):
            if not count(candidate, "index"):
                finish = text(candidate, "finishReason") or finish
                for part in items(candidate, "content", "parts"):
                    grown.append(_part(part, ()))
    return Completion(grown.parts(), finish, usage, model)


DIALECT: Dialect = Dialect(
    "gemini",
    regex(r"/(?:models|tunedModels|endpoints)/(?P<model>.{1,2048}?):(?:generateContent|streamGenerateContent)$"),
    _prompt,
    lambda event: "candidates" in event or "usageMetadata" in event,
    _completion,
)
