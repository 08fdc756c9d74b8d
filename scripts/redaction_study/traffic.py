"""The exchanges in which a text travels."""

import json
import re
import shlex
from dataclasses import dataclass

from redaction_study.cases import Case
from wiretape_protocols.wire.headers import Headers

JSON: Headers = (("content-type", "application/json"),)
_MESSAGES = "https://api.anthropic.com/v1/messages"
_CHAT = "https://api.openai.com/v1/chat/completions"


@dataclass(frozen=True)
class Exchange:
    """One request and its answer, and the command that was being recorded. Nothing is ever sent to the URL."""

    url: str
    request: str = "{}"
    response: str = "{}"
    headers: Headers = JSON
    response_headers: Headers = JSON
    command: tuple[str, ...] = ()


def tool_result(text: str, *, anthropic: bool = True) -> Exchange:
    """A model call that brings a tool's output. One of the two forms escapes non-ASCII, as some clients do."""
    if anthropic:
        call = {"role": "assistant", "content": [{"type": "tool_use", "id": "toolu_1", "name": "run", "input": {}}]}
        result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "toolu_1", "content": text}]}
    else:
        call = _assistant_calling({})
        result = {"role": "tool", "tool_call_id": "call_1", "content": text}
    body = {"model": "m", "messages": [{"role": "user", "content": "Have a look."}, call, result]}
    return Exchange(_MESSAGES if anthropic else _CHAT, json.dumps(body, ensure_ascii=not anthropic))


def _assistant_calling(arguments: dict[str, str]) -> dict[str, object]:
    function = {"name": "run", "arguments": json.dumps(arguments)}
    return {"role": "assistant", "tool_calls": [{"id": "call_1", "type": "function", "function": function}]}


def exchange_for(case: Case) -> Exchange:
    text, url = case.text, case.url or "https://api.shop.example/v1/call"
    name, _, value = text.partition(": ")
    match case.via:
        case "tool result":
            return tool_result(text, anthropic=case.id % 2 == 0)
        case "prompt":
            return Exchange(_CHAT, json.dumps({"model": "m", "messages": [{"role": "user", "content": text}]}))
        case "tool call":
            choice = {"index": 0, "message": _assistant_calling({"command": text})}
            return Exchange(_CHAT, response=json.dumps({"choices": [choice]}))
        case "JSON request":
            return Exchange(url, json.dumps(json.loads(text)))
        case "JSON answer":
            return Exchange(url, response=json.dumps(json.loads(text)))
        case "text answer":
            markup = "text/html" if re.match("<[a-z]+>", text) else "text/xml"
            return Exchange(url, response=text, response_headers=_typed(markup if text[0] == "<" else "text/plain"))
        case "form":
            return Exchange(url, text, headers=_typed("application/x-www-form-urlencoded"))
        case "multipart":
            return Exchange(url, text.replace("\n", "\r\n"), headers=_typed("multipart/form-data; boundary=boundary"))
        case "URL":
            return Exchange(text)
        case "request header":
            return Exchange(url, headers=(*JSON, (name, value)))
        case "response header":
            return Exchange(url, response_headers=(*JSON, (name, value)))
        case "command":
            return Exchange(url, command=tuple(shlex.split(text)))
    raise ValueError(f"case {case.id} travels by {case.via!r}, which is unknown")


def _typed(media_type: str) -> Headers:
    return (("content-type", media_type),)
