"""Chat completions with answers of 1 KB."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.calls import Call, as_json
from benchmarks.workloads.text import Endless, prose, source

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


def a_day_later(call: Call) -> Call:
    return replace(call, body=call.body.replace(TODAY, TOMORROW))


def short_calls(steps: int) -> list[Call]:
    """Distinct requests of 1 KB."""
    code, words = Endless(source()), Endless(prose())
    bodies = (as_json({"model": "m", "messages": [{"role": "user", "content": code.read(850)}]}) for _ in range(steps))
    return [_call(step, body, words.read(800)) for step, body in enumerate(bodies)]


def growing_conversation(steps: int = STEPS) -> Iterator[Call]:
    """Each request is the one before, its answer and a new message. Together they can be gigabytes."""
    code, words = Endless(source()), Endless(prose())
    sent = b'{"model":"m","messages":['
    for step in range(steps):
        asked, reply = code.read(1600), words.read(800)
        sent += as_json({"role": "user", "content": asked})
        yield _call(step, sent + b"]}", reply)
        sent += b",%b," % as_json({"role": "assistant", "content": reply})


def _call(step: int, body: bytes, reply: str) -> Call:
    choice = {"index": 0, "message": {"role": "assistant", "content": reply}, "finish_reason": "stop"}
    usage = {"prompt_tokens": len(body) // 4, "completion_tokens": len(reply) // 4}
    answer = {"id": f"chatcmpl-{step}", "object": "chat.completion", "model": "m", "choices": [choice], "usage": usage}
    return Call("/v1/chat/completions", body, (as_json(answer),))
