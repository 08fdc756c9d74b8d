"""A body's hash goes on from that of an earlier body, and still finds all damage."""

import hashlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.runs import write_run
from wiretape_store.bodies import hashing, reading
from wiretape_store.errors import Damage
from wiretape_store.format.chain import Chain
from wiretape_store.store import Store


def requests(threads, turns):
    said = [[hashlib.shake_128(b"%d %d" % (t, n)).hexdigest(2500) for n in range(turns)] for t in range(threads)]
    ending = "what follows the conversation in every request"
    return [json.dumps([*said[t][: n + 1], ending]).encode() for n in range(turns) for t in range(threads)]


def change_lines(store, change):
    lines = [json.loads(line) for line in store.path("r").read_text().splitlines()]
    change(lines)
    chain = Chain()
    store.path("r").write_bytes(b"".join(chain.seal({k: v for k, v in x.items() if k != "chain"}) for x in lines))


def test_requests_read_the_same_in_any_order(store):
    sent = requests(2, 10)
    write_run(store, "r", [(body, b"") for body in sent])

    @given(st.lists(st.integers(0, 19), max_size=30))
    def read(order):
        run = Store(store.root).open("r")
        assert [run.steps[index].request.body.read() for index in order] == [sent[index] for index in order]

    read()


def test_reading_nine_interleaved_threads_hashes_little_more_than_what_is_new(store, monkeypatch):
    sent = requests(9, 30)
    run = write_run(store, "r", [(body, b"") for body in sent])
    hashed, of = [], hashing.ResumableHash.of

    def counting(data, earlier=None, shared=0):
        hashed.append(len(data) - (shared if earlier else 0))
        return of(data, earlier, shared)

    monkeypatch.setattr(hashing.ResumableHash, "of", counting)
    assert [step.request.body.read() for step in run.steps] == sent
    assert sum(hashed) < 1.2 * sum(map(len, sent[-9:]))


def test_a_change_in_an_early_request_is_found_in_each_that_repeats_it(store):
    write_run(store, "r", [(body, b"") for body in requests(1, 12)])

    def spoil(lines):
        pieces = lines[2]["request"]["body"]
        pieces[1] = pieces[1].upper()

    change_lines(store, spoil)
    run = store.open("r")
    run.steps[0].request.body.read()
    for step in [*run.steps[1:], *run.steps[1:]]:
        with pytest.raises(Damage, match=f"request of step {step.number} "):
            step.request.body.read()


def test_a_glance_at_a_damaged_stream_does_not_let_it_be_served(store):
    events = tuple(b'data: {"a key of some length": "%d", "and another one": 0}\n\n' % n for n in range(5))
    write_run(store, "r", [(b"q", events, {"response_headers": (("content-type", "text/event-stream"),)})])
    change_lines(store, lambda lines: lines[1]["response"].update(sha256="0" * 64))
    body = store.open("r").steps[0].response.body
    assert body.part(0, 5) == b"data:"
    with pytest.raises(Damage, match="response of step 1"):
        body.read()


def test_more_threads_than_fit_at_first_are_soon_read_from_their_latest_requests(store, monkeypatch):
    monkeypatch.setattr(reading, "_LEAST_ROOM", 50_000)
    sent = requests(12, 12)
    run = write_run(store, "r", [(body, b"") for body in sent])
    followed, under = [], reading.Bodies._under
    monkeypatch.setattr(reading.Bodies, "_under", lambda *given: followed.append(given[1].size) or under(*given))
    assert [step.request.body.read() for step in run.steps[:-24]] == sent[:-24]
    assert max(followed) > 1000
    followed.clear()
    assert [step.request.body.read() for step in run.steps[-24:]] == sent[-24:]
    assert max(followed, default=0) < 1000
