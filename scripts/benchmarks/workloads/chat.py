"""Chat completions with answers of 1 KB."""

from benchmarks.calls import Call, as_json
from benchmarks.workloads.text import prose, source

_STEPS = 200


def distinct_requests() -> list[Call]:
    """Requests of 20 KB with nothing in common."""
    code, words = source(), prose()
    roles = ["system", *["user", "assistant"] * 9, "user"]
    return [
        _call(step, [{"role": role, "content": code.read(935)} for role in roles], words.read(800))
        for step in range(_STEPS)
    ]


def growing_conversation() -> list[Call]:
    """Each request is the one before, its answer and a new message."""
    code, words = source(), prose()
    messages, calls = [], []
    for step in range(_STEPS):
        messages.append({"role": "user", "content": code.read(1600)})
        calls.append(_call(step, messages, reply := words.read(800)))
        messages.append({"role": "assistant", "content": reply})
    return calls


def _call(step: int, messages: list[dict[str, str]], reply: str) -> Call:
    body = as_json({"model": "m", "messages": messages})
    choice = {"index": 0, "message": {"role": "assistant", "content": reply}, "finish_reason": "stop"}
    usage = {"prompt_tokens": len(body) // 4, "completion_tokens": len(reply) // 4}
    answer = {"id": f"chatcmpl-{step}", "object": "chat.completion", "model": "m", "choices": [choice], "usage": usage}
    return Call("/v1/chat/completions", body, (as_json(answer),))
