"""Bodies come back byte for byte, and only what is new in them takes room."""

import base64
import hashlib
import json
import random
import tempfile
from functools import cache
from itertools import takewhile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.provider import openai_events
from support.runs import as_bytes, write_run
from wiretape_protocols.overlap import common_prefix, common_suffix, longest_beginning
from wiretape_protocols.wire.json_depth import DepthLimit
from wiretape_store.bodies.hashing import Hashes
from wiretape_store.store import Store

EVENTS = (("content-type", "text/event-stream"),)


@cache
def prose(seed, size):
    rng = random.Random(seed)
    words = ["".join(rng.choices("etaoinshrdlucmfw", k=rng.randint(2, 9))) for _ in range(2000)] + ['"so"', "é\n"]
    return " ".join(rng.choices(words, k=size // 5))[:size]


def size_on_disk(store):
    return sum(path.stat().st_size for path in store.root.rglob("*") if path.is_file())


STOCK = [prose(seed, size).encode() for seed, size in enumerate([30, 90, 400, 3000, 9000, 70_000])]
fragments = st.lists(st.sampled_from([*STOCK, b'"', b"\n\n", b'"tools":[', "€".encode()]) | st.binary(), max_size=8)


@given(st.lists(st.tuples(fragments, fragments, st.booleans()), max_size=6))
def test_any_bodies_come_back_in_any_order(steps):
    exchanges = [
        (b"".join(request), tuple(filter(None, chunks)), {"response_headers": EVENTS if stream else ()})
        for request, chunks, stream in steps
    ]
    with tempfile.TemporaryDirectory() as folder:
        run = write_run(Store(folder), "r", exchanges, headers=())
        for step, (request, chunks, _) in reversed(list(zip(run.steps, exchanges, strict=True))):
            assert step.request.body.read() == request
            assert tuple(data for _, data in step.response.body.by_chunk()) == chunks


def conversation(turns, size):
    messages = []
    for turn in range(turns):
        messages.append({"role": "user", "content": prose(turn, size)})
        answer = {"role": "assistant", "content": prose(-turn - 1, size // 2)}
        yield as_bytes({"model": "m", "messages": messages, "temperature": 0}), as_bytes({"message": answer})
        messages.append(answer)


def test_a_long_conversation_takes_little_more_than_its_last_request_and_its_answers(store):
    exchanges = list(conversation(200, 1500))
    run = write_run(store, "r", exchanges)
    assert size_on_disk(store) <= 1.5 * len(exchanges[-1][0]) + sum(len(answer) for _, answer in exchanges)
    assert size_on_disk(store) <= 1.5 * len(exchanges[-1][0])
    assert run.steps[-1].request.body.read() == exchanges[-1][0]


def test_the_last_step_of_a_run_deeper_than_the_python_stack_reads(store):
    bodies = [b"[" + b"".join(b'"message number %d, said at length",' % n for n in range(k)) for k in range(1500)]
    assert write_run(store, "r", [(body, b"") for body in bodies]).steps[-1].request.body.read() == bodies[-1]


def test_interleaved_conversations_each_store_only_what_is_new(store):
    exchanges = [
        (as_bytes({"messages": [prose(agent * 100 + n, 1000) for n in range(turn + 1)]}), b"")
        for turn in range(15)
        for agent in range(10)
    ]
    write_run(store, "r", exchanges)
    assert size_on_disk(store) < 150 * 1500


DOCUMENT = base64.b64encode(random.Random(1).randbytes(2_250_000)).decode()


@pytest.mark.parametrize(
    "wrap",
    [
        lambda n: {"q": "x" * n, "file": DOCUMENT},
        lambda n: {"content": f"Question {n * 'very '}about this: {DOCUMENT} Answer {n}."},
        lambda n: b"--%d\r\n" % 10**n + base64.b64decode(DOCUMENT) + b"\r\n--%d--" % n,
    ],
)
def test_a_document_inside_different_requests_of_several_runs_is_stored_once(store, wrap):
    for n in range(4):
        run = write_run(store, f"r{n}", [(wrap(n), b"ok"), (wrap(n + 5), b"ok")])
        assert run.steps[1].request.body.read() == as_bytes(wrap(n + 5))
    assert size_on_disk(store) < 1.25 * 2_250_000


def test_a_system_prompt_and_a_tool_list_shared_by_many_runs_are_stored_once(store):
    system, tools = prose(1, 40_000), [{"name": f"t{n}", "description": prose(n, 400)} for n in range(40)]
    for n in range(100):
        write_run(store, f"r{n}", [({"user": "u" * n, "system": system, "tools": tools, "n": n}, b"ok")])
    assert len(list(store.objects)) == 2
    assert size_on_disk(store) < 40_000 + 100 * 1200


def test_a_token_stream_keeps_little_more_than_its_tokens(store):
    events = tuple(openai_events([f" {word}" for word in prose(3, 3000).split()]))
    write_run(store, "r", [(b"q", events, {"response_headers": EVENTS})])
    assert size_on_disk(store) < sum(map(len, events)) / 4


def test_a_step_costs_a_few_hundred_bytes_however_many_headers_it_repeats(store):
    headers = [(f"x-sdk-{n}", f"value number {n}") for n in range(30)]
    run = write_run(store, "r", [({"n": n}, {"n": n}) for n in range(100)], headers=headers, response_headers=headers)
    assert size_on_disk(store) < 100 * 550
    assert list(run.steps[-1].response.headers) == headers


def test_small_text_stands_in_the_run_file_for_a_reviewer_to_read(store):
    write_run(store, "r", [({"content": "Refund order 17"}, b"Done.")])
    step = json.loads(store.path("r").read_text().splitlines()[1])
    assert (step["request"]["body"], step["response"]["body"]) == (['{"content": "Refund order 17"}'], ["Done."])


@given(st.integers(0, 5000), st.binary(max_size=300), st.binary(max_size=300), st.integers(0, 9))
def test_shared_ends_are_measured_to_the_byte(size, one, other, skip):
    a, b = b"ab" * size + one, b"ab" * size + other
    expected = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(a, b, strict=False))))
    assert common_prefix(b"." * skip + a, b, skip, 0) == expected
    assert common_suffix(a[::-1] + b"." * skip, b[::-1], len(a), len(b), 2**30) == expected
    assert longest_beginning(a, [("short", b"ab"), ("b", b), ("same", b)])[1] == max(expected, common_prefix(a, b"ab"))


@given(st.lists(st.integers(0, 60), max_size=8), st.sampled_from([300, 40_000]))
def test_a_conversation_is_too_deep_exactly_when_it_would_be_by_itself(depths, size):
    limit, sent = DepthLimit(40), b'["%b"' % (b"[" * size)
    for depth in depths:
        body = sent + b"," + b"[" * depth + b"0" + b"]" * depth
        assert limit.is_passed_by(body + b"]") == (depth + 1 > 40)
        sent = body if depth < 40 else sent


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(-1, 1), st.integers(0, 40_000), st.binary(max_size=1))))
def test_a_resumed_hash_is_the_hash(turns):
    hashes, body = Hashes(), b"." * 70_000
    for strides, off, more, fill in turns:
        body = body[: max(0, strides * 16384 + off)] + fill * more
        assert hashes.hexdigest(body) == hashlib.sha256(body).hexdigest()
