"""What is skimmed from a step's lines is what parsing them gives."""

import tempfile

from hypothesis import example, given
from hypothesis import strategies as st

from support.runs import URL
from wiretape_store.format.outline import Outline
from wiretape_store.format.run import read_run
from wiretape_store.format.run_header import RunHeader
from wiretape_store.step import Ending, Frame, Origin
from wiretape_store.store import Store
from wiretape_store.writing.writer import RunWriter

LOOKALIKES = [b'"took":1', b'"sha256":"%b"' % (b"0" * 64), b'"response":{', b'"request":{', b'"body":', b"\\", b"\xff"]
HEADERS = {
    "document": (("took", '"took":'), ("sha256", "x")),
    "stream": (("content-type", "text/event-stream"),),
    "websocket": (("upgrade", "websocket"),),
    "secret": (("authorization", "Bearer one"),),
    "other secret": (("authorization", "Bearer two"),),
}

texts = st.lists(st.sampled_from([*LOOKALIKES, b"data: a\n\n"]), min_size=1, max_size=3).map(b"".join)
data = st.tuples(st.sampled_from(["request", "response"]), texts)
FLUSH, WHOLE, RESPOND = ("flush", None), ("whole", None), ("respond", None)
DONE = ("end", Ending.COMPLETE)
moves = st.one_of(data, st.sampled_from([FLUSH, WHOLE, RESPOND, ("origin", Origin.REPLAYED)]))
endings = st.just([DONE]) | st.lists(st.tuples(st.just("end"), st.sampled_from(Ending)), max_size=1)
exchanges = st.tuples(
    st.sampled_from(list(HEADERS)),
    st.tuples(st.lists(moves, max_size=3), st.lists(moves, max_size=5), endings).flatmap(
        lambda parts: st.sampled_from([[WHOLE, RESPOND], []]).map(lambda mid: [*parts[0], *mid, *parts[1], *parts[2]])
    ),
)


def played(writer, clock, kind, script):
    """Pauses after each move, so that steps can be interleaved."""
    step, responded = writer.begin(next(clock), "POST", URL, HEADERS[kind]), False
    for move, value in script:
        yield
        at = next(clock)
        if move == "request" or (move == "response" and responded):
            step.data(at, move, value, Frame.BINARY if kind == "websocket" else None)
        elif move == "respond" and not responded:
            step.respond(at, 101 if kind == "websocket" else 200, "", HEADERS[kind])
            responded = True
        elif move == "whole":
            step.end_request(at)
        elif move == "origin":
            step.came_from(value)
        elif move == "flush":
            step.flush()
        elif move == "end":
            step.end(at, value)


@given(st.lists(exchanges, min_size=1, max_size=5), st.randoms(use_true_random=False), st.booleans())
@example([("websocket", [WHOLE, RESPOND, FLUSH, ("request", b"hello"), DONE])], None, True)
def test_the_outlines_of_any_interleaved_run_are_those_of_its_parsed_steps(planned, random, closed):
    with tempfile.TemporaryDirectory() as folder:
        store, clock = Store(folder), iter(range(10**6))
        writer = RunWriter(store, "r", RunHeader())
        under_way = [played(writer, clock, *exchange) for exchange in planned]
        while under_way:
            turn = random.choice(under_way) if random else under_way[0]
            if next(turn, "over"):
                under_way.remove(turn)
        writer.close(next(clock)) if closed else writer.file.abandon()
        with open(store.path("r"), "rb") as file:
            skimmed = read_run("r", file, store.objects, "r").outlines
        assert skimmed == [Outline.of(step) for step in store.read("r").steps]
