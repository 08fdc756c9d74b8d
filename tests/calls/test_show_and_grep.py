import json

import pytest

from support import cassettes
from support.runs import write_run

CHAT = {"url": "https://a.test/v1/chat/completions"}
ASK = {"role": "user", "content": "hello"}
CALL = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "f", "arguments": '{"a":"caf\\u00e9"}'}}]}
RESULT = {"role": "tool", "tool_call_id": "1", "content": "ok"}
MCP = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "stock", "arguments": {"sku": 7}}}


def turn(day, sent, said):
    request = {"model": "gpt-4o", "temperature": 0, "messages": [{"role": "system", "content": day}, *sent]}
    usage = {"prompt_tokens": 1000, "completion_tokens": 100}
    return request, {"model": "gpt-4o", "choices": [{"message": said}], "usage": usage}, CHAT


@pytest.fixture(autouse=True)
def run(sh):
    stream = tuple(f"data: {json.dumps({'piece': text})}\n\n".encode() for text in ("mar", "mal", "ade"))
    exchanges = [
        turn("Monday", [ASK], CALL),
        (b"", stream, {"method": "GET", "url": "https://b.test/x"}),
        turn("Tuesday", [ASK, CALL, RESULT], {"content": "bye\x1b[2J"}),
        (MCP, {"jsonrpc": "2.0", "id": 1, "result": {"content": [{"type": "text", "text": "3 left"}]}}),
        ({"model": "gpt-4o", "messages": [ASK]}, {"error": {"message": "slow down"}}, CHAT | {"status": 429}),
    ]
    write_run(sh.store, "r", exchanges)


def test_the_timeline_has_only_the_columns_that_it_needs(sh):
    assert [" ".join(line.split()) for line in sh("show", "r").ok().out.splitlines()[1:]] == [
        "STEP AT TOOK IN OUT COST WHAT HAPPENED",
        "1 0 ms 900 ms 1,000 100 $0.0035 gpt-4o: calls f",
        '900 ms 1.1 s tool f({"a":"caf\\u00e9"}) → ok [in the agent; step 2 is replayed]',
        "2 1.0 s 900 ms GET https://b.test/x → 200",
        "3 2.0 s 900 ms 1,000 100 $0.0035 gpt-4o: bye\\x1b[2J",
        '4 3.0 s 900 ms MCP stock({"sku":7}) → 3 left',
        "5 4.0 s 900 ms gpt-4o: FAILED (429: slow down)",
        "total: 3 model calls, 2,000 tokens in, 200 out, $0.0070, 5.0 s",
    ]


def test_a_step_has_its_figures_then_the_new_part_the_answer_and_the_history(sh):
    out = sh("show", "r", "3").ok().out
    in_order = [
        "$0.0035",
        "temperature=0",
        "changed since step 1",
        "Tuesday",
        "[tool result f] ok",
        "bye\\x1b",
        "hello",
    ]
    assert sorted(in_order, key=out.index) == in_order
    assert sh("show", "r", "4").ok().out.endswith('arguments\n  {"sku":7}\n\nresult\n  3 left\n')
    call = sh("show", "r", "3", "--json").ok().json()["call"]
    assert (call["continues"], call["old_messages"], call["changed_messages"]) == (1, 2, [0])


def test_a_parameter_keeps_every_digit_in_json(sh):
    request, *rest = turn("Monday", [ASK], CALL)
    write_run(sh.store, "long", [(request | {"seed": 2**70 + 1}, *rest)])
    assert sh("show", "long", "1", "--json").ok().json()["call"]["prompt"]["parameters"]["seed"] == 2**70 + 1


def test_grep_finds_resent_history_once_and_text_that_a_stream_or_an_escape_splits(sh):
    assert sh("grep", "-i", "HELLO|café|marmalade").ok().out.splitlines() == [
        "r:1:user: hello",
        "r:1:answer: café",
        "r:2:response: marmalade",
        "r:5:user: hello",
    ]
    assert sh("grep", "absent").status == 1


def test_grep_names_a_damaged_run_and_goes_on(sh):
    write_run(sh.store, "a", [(b"hello", b"ok")])
    sh.store.path("a").write_bytes(sh.store.path("a").read_bytes().replace(b'"ok"', b'"no"'))
    done = sh("grep", "-l", "hello")
    assert (done.status, done.out, 'run "a"' in done.err) == (2, "r\n", True)
    assert sh("grep", "-l", "hello", "r*", "--json").ok().json() == ["r"]


def test_a_cassette_that_has_only_durations_shows_no_start_and_no_total_time(sh):
    asked = json.dumps({"model": "m", "messages": [{"role": "user", "content": "Hi"}]})
    exchange = {
        "request": {"url": "https://api.example.test/v1/chat/completions", "method": "POST", "body": asked},
        "response": {"code": 200, "body": '{"choices": []}', "duration": "1.5s"},
    }
    name = cassettes.imported(sh.store, {"version": 2, "interactions": [exchange, exchange]}, "durations").name
    out = sh("show", name).ok().out
    assert (out.count("1.5 s"), "3.0 s" in out) == (2, False)
