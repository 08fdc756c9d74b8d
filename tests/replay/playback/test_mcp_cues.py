"""Which call an event on an MCP stream waits for."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wiretape_protocols.wire.mcp import endpoint_in
from wiretape_replay.playback.mcp_cues import cues_of
from wiretape_store.step import Body, Chunk, Ending, Request, Step

STREAM, ENDPOINT = "http://shop.test/sse", "http://shop.test/messages?session=1"
NEWS = {"method": "notifications/tools/list_changed"}


def step(number, at, url, message=None):
    body = Body.of(json.dumps({"jsonrpc": "2.0"} | message).encode() if message else b"")
    return Step(number, Request("POST" if message else "GET", url, (), body, at), None, at, at, Ending.COMPLETE)


def causes(calls, events, url=STREAM, endpoint=ENDPOINT):
    """`calls` are numbered from 2. Each of them and of the events comes with its time."""
    others = [step(number, *call) for number, call in enumerate(calls, 2)]
    chunks = [(Chunk(0, at), b"data: %b\n\n" % json.dumps({"jsonrpc": "2.0"} | said).encode()) for at, said in events]
    return [cue.cause and cue.cause.step.number for cue in cues_of(step(1, 0, url), endpoint, chunks, others)]


def call(call_id, method="tools/call"):
    return {"id": call_id, "method": method, "params": {"_meta": {"progressToken": f"t{call_id}"}}}


@given(st.permutations(range(5)))
def test_results_and_progress_go_to_their_own_calls_whatever_overlaps(order):
    calls = [(at + 1, ENDPOINT, call(at)) for at in range(5)]
    progress = [(10, {"method": "notifications/progress", "params": {"progressToken": f"t{each}"}}) for each in order]
    results = [(20, {"id": each, "result": {}}) for each in order]
    assert causes(calls, progress + results) == [each + 2 for each in order] * 2


def test_another_sessions_call_of_the_same_id_is_not_the_one_answered():
    calls = [(1, ENDPOINT, call(7)), (2, ENDPOINT.replace("=1", "=2"), call(7))]
    assert causes(calls, [(5, {"id": 7, "result": {}})]) == [2]


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        (("http://shop.test/mcp", call(2)), 3),
        (("http://shop.test/admin/reload",), 3),
        (("http://shop.test/mcp", call(2, "tools/list")), 2),
        (("http://shop.test/other-server", call(2)), 2),
        (("http://bank.test/mcp", call(2)), 2),
    ],
)
def test_news_waits_for_the_last_request_that_could_have_caused_it(last, cause):
    url = "http://shop.test/mcp"
    assert causes([(1, url, call(1)), (2, *last), (9, url, call(3))], [(5, NEWS)], url, "") == [cause]


@given(st.binary(max_size=40))
def test_any_bytes_as_an_endpoint_give_a_url_or_nothing(named):
    found = endpoint_in(b"event: endpoint\ndata: " + named + b"\n\n", STREAM)
    assert not found or "://" in found
