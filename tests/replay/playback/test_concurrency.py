"""Calls that overlapped finish in their recorded order, and no others are held."""

import asyncio
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace

import httpx
import pytest

from support.provider import nonce
from support.runs import write_run
from wiretape_replay.playback.order import CompletionOrder, is_listening
from wiretape_store.format.run_header import RunHeader
from wiretape_store.step import Ending
from wiretape_store.writing.writer import RunWriter


def write_spans(store, spans):
    """Steps to /0, /1… that began and ended at these seconds."""
    writer = RunWriter(store, "r", RunHeader())
    for number, (began, ended) in enumerate(spans):
        began, ended = int(began * 1e6), int(ended * 1e6)
        step = writer.begin(began, "GET", f"http://a.test/{number}", ())
        step.end_request(began)
        step.respond(ended, 200, "", ())
        step.data(ended, "response", b"%d" % number)
        step.end(ended, Ending.COMPLETE)
    writer.close(10**12)
    return store.open("r")


@pytest.mark.parametrize("http2", [False, True])
def test_an_agent_that_joins_results_as_they_complete_replays_the_same(sh, provider, http2):
    delays = [0.15 * n for n in (4, 1, 5, 0, 3, 2)]
    together = threading.Barrier(len(delays))

    def answer(call):
        together.wait(30)
        time.sleep(delays[int(call.target[1:])])
        call.stream([b"data: a\n\n", b"data: [DONE]\n\n"]) if call.target < "/3" else call.reply(b"ok")

    async def fan_out(tap):
        async with tap.httpx(http2=http2, kind=httpx.AsyncClient) as session:
            calls = [session.post(f"{provider.https}/{n}") for n in range(len(delays))]
            return [(await call).url.path for call in asyncio.as_completed(calls)]

    provider.answer = answer
    live, again = sh.both_ways(lambda tap: asyncio.run(fan_out(tap)))
    assert again == live == ["/3", "/1", "/5", "/4", "/0", "/2"]


def test_hours_of_overlap_are_not_waited_out_and_neither_is_a_call_that_never_comes(sh):
    write_spans(sh.store, [(0, 9000), (1, 3000), (2, 6000), (3, 4000)])
    with sh.tap("replay", "r") as tap, ThreadPoolExecutor() as pool:
        calls = [pool.submit(tap.ask, f"http://a.test/{n}") for n in (0, 2, 1)]
        assert [call.result().body for call in as_completed(calls)] == [b"1", b"2", b"0"]


def test_only_a_step_during_which_another_finished_is_held(store):
    run = write_spans(store, [(0, 1), (1, 2), (3, 6), (4, 5), (7, 8)])
    assert [step.number for step in run.steps if CompletionOrder(run, 0).must_wait(step)] == [3]


@pytest.mark.slow
@pytest.mark.parametrize(("streams", "http2"), [(500, False), (40, True)])
def test_many_streams_are_open_at_once_and_none_is_lost_or_swapped(sh, provider, streams, http2):
    together = threading.Barrier(streams)

    def answer(call):
        def events():
            yield b"data: %b\n\n" % call.body
            together.wait(90)
            yield f"data: {nonce()}\n\n".encode()

        call.stream(events())

    async def one_connection(tap, bodies):
        async with tap.httpx(http2=True, kind=httpx.AsyncClient) as session:
            return [
                got.content for got in await asyncio.gather(*(session.post(provider.https, content=b) for b in bodies))
            ]

    def client(tap):
        bodies = [b"%d" % number for number in random.sample(range(streams), streams)]
        if http2:
            return dict(zip(bodies, asyncio.run(one_connection(tap, bodies)), strict=True))
        with ThreadPoolExecutor(streams) as pool:
            return dict(
                zip(bodies, pool.map(lambda body: tap.ask(provider.http, body, timeout=90).body, bodies), strict=True)
            )

    provider.answer = answer
    live, again = sh.both_ways(client)
    assert again == live
    assert all(answer.startswith(b"data: %b\n\ndata: " % body) for body, answer in live.items())


@pytest.mark.parametrize(("last", "listens"), [('"id": 3, "result": {}', False), ('"method": "progress"', True)])
def test_a_call_whose_client_left_on_reading_its_result_is_no_listening_stream(store, last, listens):
    events = [("content-type", "text/event-stream")]
    said = f'data: {{"jsonrpc": "2.0", {last}}}\n\n'.encode()
    run = write_run(store, "r", [(b"{}", said)], headers=[("mcp-session-id", "s")], response_headers=events)
    assert is_listening(replace(run.step(1), ending=Ending.CLIENT_LEFT)) == listens
