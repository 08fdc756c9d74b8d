import json
import random

import pytest

from support.runs import write_run
from wiretape_calls.threads import continuation_of
from wiretape_calls.timeline import is_timed, timeline, totals
from wiretape_debugger.text_form import run_of


def chat(n, result):
    call = {
        "role": "assistant",
        "tool_calls": [{"id": f"c{n}", "function": {"name": "f", "arguments": f'{{"n":{n}}}'}}],
    }
    return {"choices": [{"message": call}]}, call, {"role": "tool", "tool_call_id": f"c{n}", "content": result}


def responses(n, result):
    call = {"type": "function_call", "call_id": f"c{n}", "name": "f", "arguments": f'{{"n":{n}}}'}
    told = {"type": "function_call_output", "call_id": f"c{n}", "output": result}
    return {"id": f"resp_{n}", "object": "response", "output": [call]}, call, told


def anthropic(n, result):
    call = {"role": "assistant", "content": [{"type": "tool_use", "id": f"c{n}", "name": "f", "input": {"n": n}}]}
    told = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": f"c{n}", "content": result}]}
    return call | {"type": "message", "stop_reason": "tool_use"}, call, told


def gemini(n, result):
    call = {"role": "model", "parts": [{"functionCall": {"name": "f", "args": {"n": n}}}]}
    told = {"role": "user", "parts": [{"functionResponse": {"name": "f", "response": {"output": result}}}]}
    return {"candidates": [{"content": call}]}, call, told


def converse(n, result):
    call = {"role": "assistant", "content": [{"toolUse": {"toolUseId": f"c{n}", "name": "f", "input": {"n": n}}}]}
    told = {"role": "user", "content": [{"toolResult": {"toolUseId": f"c{n}", "content": [{"text": result}]}}]}
    return {"output": {"message": call}, "stopReason": "tool_use"}, call, told


def ollama(n, result):
    call = {"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": {"n": n}}}]}
    return {"model": "m", "done": True, "message": call}, call, {"role": "tool", "content": result}


DIALECTS = {
    chat: ("v1/chat/completions", "messages"),
    responses: ("v1/responses", "input"),
    anthropic: ("v1/messages", "messages"),
    gemini: ("v1/models/m:generateContent", "contents"),
    converse: ("model/m/converse", "messages"),
    ollama: ("api/chat", "messages"),
}


def conversation(dialect, results, opening="hello"):
    path, key = DIALECTS[dialect]
    turns = [{"role": "user", "content": [{"type": "text", "text": opening}], "parts": [{"text": opening}]}]
    tools = [{"name": "f", "description": "What it does. " * 900}]
    for n, result in enumerate([*results, ""]):
        answer, *more = dialect(n, result)
        yield {"model": "m", key: turns, "tools": tools}, answer, {"url": f"https://a.test/{path}"}
        turns = turns + more


def tools_of(run):
    return [entry for entry in timeline(run) if entry.kind == "tool"]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_tool_has_its_own_result(sh, dialect):
    results = [f'r{n}: é {{"role": "tool"}} ' + "x" * size + "{" for n, size in enumerate([9, 5000, 9, 300_000, 9, 9])]
    run = write_run(sh.store, "r", conversation(dialect, results))
    found = tools_of(run)
    assert [(tool.name, tool.called_in, json.loads(tool.arguments)) for tool in found] == [
        ("f", n + 1, {"n": n}) for n in range(6)
    ]
    assert [json.loads(tool.result)["output"] if dialect is gemini else tool.result for tool in found] == results
    assert totals(run).model_calls == 7


def test_interleaved_conversations_keep_apart(sh):
    one, two = conversation(chat, ["a", "b"], "one"), conversation(gemini, ["c", "d"], "two")
    run = write_run(sh.store, "r", [exchange for pair in zip(one, two, strict=True) for exchange in pair])
    assert [continuation_of(run, n)[:2] for n in range(1, 7)] == [(None, 0), (None, 0), (1, 1), (2, 1), (3, 3), (4, 3)]
    assert [(tool.called_in, tool.result) for tool in tools_of(run)] == [
        (1, "a"),
        (2, '{"output":"c"}'),
        (3, "b"),
        (4, '{"output":"d"}'),
    ]


def test_history_survives_moving_cache_marks_and_a_new_date(sh):
    mark, found = {"cache_control": {"type": "ephemeral"}}, {"type": "search_result", "title": "t"}
    marked = {"role": "user", "content": [{"type": "text", "text": "hi"} | mark, found | mark]}
    plain = {"role": "user", "content": [{"type": "text", "text": "hi"}, found]}
    asked = [("Monday", [marked]), ("Tuesday", [plain, *anthropic(1, "ok")[1:]])]
    exchanges = [({"model": "m", "system": day, "messages": turns}, {}) for day, turns in asked]
    run = write_run(sh.store, "r", exchanges, url="https://a.test/v1/messages")
    assert continuation_of(run, 2) == (1, 2, (0,))


def test_a_result_shows_where_the_provider_keeps_the_conversation(sh):
    answer, _, told = responses(1, "ok")
    later = {"model": "m", "previous_response_id": "resp_1", "input": [told]}
    exchanges = [({"model": "m", "input": "hi"}, answer), (later, {"object": "response", "output": []})]
    run = write_run(sh.store, "r", exchanges, url="https://a.test/v1/responses")
    assert [(tool.name, tool.result) for tool in tools_of(run)] == [("f", "ok")]
    assert continuation_of(run, 2) == (1, 0, ())


def test_a_tool_names_the_steps_made_while_it_ran_and_an_mcp_tool_is_not_listed_twice(sh):
    first, second, third = conversation(chat, ["a", "b"])
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "f"}}
    run = write_run(sh.store, "r", [first, (b"", b"a"), second, (call, {}), third])
    assert [entry.kind for entry in timeline(run)] == ["model", "tool", "http", "model", "mcp", "model"]
    assert tools_of(run)[0].meanwhile == (2,)


def test_a_retried_request_does_not_run_its_tool_twice(sh):
    first, (request, answer, where) = conversation(chat, ["a"])
    run = write_run(sh.store, "r", [first, (request, b"slow down", where | {"status": 429}), (request, answer, where)])
    assert [(e.kind, e.name, e.error) for e in timeline(run)][1:3] == [("tool", "f", ""), ("model", "m", "slow down")]
    assert len(tools_of(run)) == 1


def test_any_part_of_any_request_is_what_was_sent(sh):
    chance = random.Random(0)
    results = [" ".join(chance.choices(["alpha", "beta", "pi"], k=60)) for _ in range(40)]
    exchanges = [*conversation(chat, results), *conversation(chat, results[:9] + results[20:])]
    run = write_run(sh.store, "r", exchanges)
    for step, (request, *_) in reversed(list(zip(run.steps, exchanges, strict=True))):
        sent, start = json.dumps(request).encode(), chance.randrange(step.request.body.size)
        assert step.request.body.part(start, start + 3000) == sent[start : start + 3000]
        assert step.request.body.read() == sent


def test_a_result_that_is_an_error_and_little_else_has_failed(sh):
    failed = [
        {"error": "no such order"},
        {"error": {"code": 7}, "ok": False, "data": None},
        {"error": True, "message": "x"},
    ]
    fine = [
        {"error": None},
        {"error": 0.2},
        {"error": "slow", "rows": [1]},
        {"error": "x", "ok": True},
        [{"error": "x"}],
    ]
    run = write_run(sh.store, "r", conversation(chat, list(map(json.dumps, failed + fine))))
    assert [bool(tool.error) for tool in tools_of(run)] == [True] * 3 + [False] * 5
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "f"}}
    reply = {"jsonrpc": "2.0", "id": 1, "result": {"content": [{"type": "text", "text": json.dumps(failed[0])}]}}
    assert "no such order" in timeline(write_run(sh.store, "m", [(call, reply)]))[0].error


def test_a_tool_whose_name_only_ends_like_an_mcp_call_is_listed(sh):
    first, second = (json.loads(json.dumps(each).replace('"f"', '"shopping"')) for each in conversation(chat, ["a"]))
    run = write_run(sh.store, "r", [first, ({"jsonrpc": "2.0", "id": 1, "method": "ping"}, {}), second])
    assert [tool.name for tool in tools_of(run)] == ["shopping"]


def test_a_stream_with_no_times_is_not_timed_however_long(sh):
    def run(times=""):
        stream = json.dumps("data: {}\n\n" * 2000)
        return run_of(f"steps:\n- url: https://a.test/\n  response: {{body: {stream}}}\n  {times}", "r")

    assert not is_timed(run())
    assert is_timed(run("times: {ended: 9000}"))
