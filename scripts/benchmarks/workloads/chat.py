"""Chat completions with answers of 1 KB."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice

from benchmarks.calls import Call, as_json
from benchmarks.workloads.text import prose, source

STEPS = 200
TODAY, TOMORROW = b"2026-04-12", b"2026-04-13"


def distinct_requests() -> list[Call]:
    """Requests of 20 KB with nothing in common but a date."""
    code, words = source(), prose()
    roles = ["user", "assistant"] * 9 + ["user"]
    calls = []
    for step in range(STEPS):
        system = {"role": "system", "content": f"Today is {TODAY.decode()}. {code.read(914)}"}
        messages = [system, *({"role": role, "content": code.read(935)} for role in roles)]
        calls.append(_call(step, as_json({"model": "m", "messages": messages}), words.read(800)))
    return calls


def respelled(call: Call) -> Call:
    """The same value, with its keys in another order and spaces between them."""
    return replace(call, body=json.dumps(json.loads(call.body), sort_keys=True).encode())


def a_day_later(call: Call) -> Call:
    return replace(call, body=call.body.replace(TODAY, TOMORROW))


def short_calls(steps: int) -> list[Call]:
    """Distinct requests of 1 KB."""
    code, words = _endless(source().read(), 850), _endless(prose().read(), 800)
    return [
        _call(step, as_json({"model": "m", "messages": [{"role": "user", "content": next(code)}]}), next(words))
        for step in range(steps)
    ]


def growing_conversation(steps: int = STEPS) -> Iterator[Call]:
    """Each request is the one before, its answer and a new message. Together they can be gigabytes."""
    code, words = _endless(source().read(), 1600), _endless(prose().read(), 800)
    sent = b'{"model":"m","messages":['
    for step, (asked, reply) in enumerate(islice(zip(code, words, strict=True), steps)):
        sent += as_json({"role": "user", "content": asked})
        yield _call(step, sent + b"]}", reply)
        sent += b",%b," % as_json({"role": "assistant", "content": reply})


def _endless(text: str, size: int) -> Iterator[str]:
    """Once the text is used up it is read again, and each piece says which pass it is from."""
    for lap in count():
        for start in range(0, len(text) - size, size):
            yield f"{lap or ''}{text[start : start + size]}"


def _call(step: int, body: bytes, reply: str) -> Call:
    choice = {"index": 0, "message": {"role": "assistant", "content": reply}, "finish_reason": "stop"}
    usage = {"prompt_tokens": len(body) // 4, "completion_tokens": len(reply) // 4}
    answer = {"id": f"chatcmpl-{step}", "object": "chat.completion", "model": "m", "choices": [choice], "usage": usage}
    return Call("/v1/chat/completions", body, (as_json(answer),))
