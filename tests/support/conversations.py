"""Runs of chat completions, for tests of what shows them."""

import json

from support.runs import add_step
from wiretape_store.format.run_header import Parent, RunHeader
from wiretape_store.writing.writer import RunWriter

CHAT = "https://api.example.test/v1/chat/completions"


def user(content):
    return {"role": "user", "content": content}


def says(text):
    return {"role": "assistant", "content": text}


def calls(name, arguments, id="call_1"):
    function = {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}
    return {"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": function}]}


def result(content, id="call_1"):
    return {"role": "tool", "tool_call_id": id, "content": content}


def turn(messages, answer, model="gpt-4.1", url=CHAT, **fields):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100}
    reply = {"model": model, "choices": [{"index": 0, "message": answer, "finish_reason": "stop"}], "usage": usage}
    return {"model": model, "messages": messages, **fields}, reply, {"url": url}


def refund(answer="Refunded in full.", amount=64, **options):
    """Two model calls with a tool between them."""
    first = [{"role": "system", "content": "Be fair."}, user("Refund order 17")]
    call = calls("look_up", {"order": 17})
    second = [*first, call, result(json.dumps({"total": amount}))]
    return [turn(first, call, **options), turn(second, says(answer), **options)]


def record(store, name, exchanges, exit_status=0, forked_from=None, marks=(), close=True, **header):
    parent = forked_from and Parent(forked_from.name, forked_from.header.id, forked_from.digest)
    writer = RunWriter(store, name, RunHeader(parent=parent, forked_from=parent, **header))
    for request, response, options in exchanges:
        add_step(writer, request, response, **options)
    for data in marks:
        writer.note({"kind": "mark", "at": 950_000, "data": data})
    if not close:
        return writer
    writer.close(writer.steps * 1_000_000, exit_status)
    return store.open(name)
