"""What the stand-in provider says, in the shape of OpenAI's chat completions. It is never twice the same."""

import json
import random
import re
import secrets
import time
from collections.abc import Iterator
from typing import Any

type Json = dict[str, Any]

_OPENINGS = ("Sorry about the {item}.", "What a pity about the {item}!", "A broken {item} will not do.")
_VERDICTS = ("I have refunded ${total}", "${total} is on its way back to you", "You get the full ${total} back")


def tool_calls(request: Json) -> Json:
    """First it asks for the order that the customer named and for the policy, and then for the refund."""
    order, found = re.findall(r"\d+", request["messages"][1]["content"])[0], _found(request)
    wanted = {"look_up_order": {"order": order}, "read_policy": {"topic": "damage"}}
    if found:
        wanted = {"refund": {"order": order, "amount": found["total"]}}
    functions = [{"name": name, "arguments": json.dumps(arguments)} for name, arguments in wanted.items()]
    calls = [{"id": f"call_{secrets.token_hex(8)}", "type": "function", "function": each} for each in functions]
    message = {"role": "assistant", "content": None, "tool_calls": calls}
    return _envelope(request, "chat.completion") | {
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}],
        "usage": _usage(request, json.dumps(functions)),
    }


def streamed_answer(request: Json) -> Iterator[Json]:
    """Answers from what the tools found, a word at a time."""
    wording = f"{random.choice(_OPENINGS)} {random.choice(_VERDICTS)} (reference {{reference}}). No need to return it."
    answer = wording.format(**_found(request))
    chunk = _envelope(request, "chat.completion.chunk")
    for delta in ({"role": "assistant"}, *({"content": word} for word in re.findall(r"\S+\s*", answer))):
        yield chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}
    yield chunk | {"choices": [], "usage": _usage(request, answer)}


def _found(request: Json) -> Json:
    results = (json.loads(message["content"]) for message in request["messages"] if message["role"] == "tool")
    return {key: value for result in results for key, value in result.items()}


def _envelope(request: Json, kind: str) -> Json:
    identifier = f"chatcmpl-{secrets.token_hex(8)}"
    return {"id": identifier, "object": kind, "created": int(time.time()), "model": request["model"]}


def _usage(request: Json, answer: str) -> Json:
    # Four characters to a token is about right for English.
    prompt, completion = len(json.dumps([request["messages"], request["tools"]])) // 4, len(answer) // 4
    return {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion}
