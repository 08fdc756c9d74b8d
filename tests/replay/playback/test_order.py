"""Many calls that overlapped finish in their order, at a cost for each that does not grow with their number."""

import asyncio
import random

import pytest

from wiretape_replay.playback.order import CompletionOrder
from wiretape_store.format.run_header import RunHeader
from wiretape_store.step import Ending
from wiretape_store.writing.writer import RunWriter

CALLS = 120


class CountingLoop(asyncio.SelectorEventLoop):
    waits = 0

    def create_future(self):
        self.waits += 1
        return super().create_future()


@pytest.mark.parametrize("arrival", ["in order", "reversed", "shuffled"])
@pytest.mark.parametrize("leavers", [False, True])
def test_each_call_waits_only_a_few_times(store, arrival, leavers):
    writer, ends = RunWriter(store, "r", RunHeader()), random.Random(1).sample(range(1000, 1000 + CALLS), CALLS)
    for began, ended in enumerate(ends):
        step = writer.begin(began, "GET", f"http://a.test/{began}", ())
        step.end_request(began)
        step.respond(ended, 200, "", ())
        step.end(ended, Ending.COMPLETE)
    writer.close(10_000)
    run = store.open("r")
    order, finished = CompletionOrder(run, 0), []
    by_end = sorted(run.steps, key=lambda step: step.last_seen)
    leaving = by_end[5::7] if leavers else []

    async def call(step):
        order.asked(step)
        try:
            await order.turn_to_finish(step)
            finished.append(step.number)
        finally:
            order.finished(step)

    async def agent():
        first, *others = by_end
        asked = {"in order": others, "reversed": others[::-1], "shuffled": random.Random(2).sample(others, len(others))}
        order.asked(first)
        calls = {}
        for step in asked[arrival]:
            calls[step.number] = asyncio.create_task(call(step))
            await asyncio.sleep(0)
        for step in leaving:
            calls[step.number].cancel()
        await call(first)
        await asyncio.wait(calls.values())
        return asyncio.get_running_loop().waits

    waits = asyncio.run(agent(), loop_factory=CountingLoop)
    assert finished == [step.number for step in by_end if step not in leaving]
    assert waits < 10 * CALLS
