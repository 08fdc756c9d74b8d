"""A writer goes on from the recent body that a new one continues, and writes what it would have without that."""

import hashlib
import json
import tempfile
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.runs import JSON, add_step, write_run
from wiretape_protocols.limits import Limits
from wiretape_store.format.run_header import RunHeader
from wiretape_store.redaction import Policy, Redactor
from wiretape_store.redaction.editing.json_scan import JsonScan
from wiretape_store.redaction.placeholders import Placeholders
from wiretape_store.store import Store
from wiretape_store.writing.writer import RunWriter


def words(seed, size):
    return " ".join(f"w{byte}" for byte in hashlib.shake_128(repr(seed).encode()).digest(size // 4))[:size]


def key(seed):
    return "sk-proj-" + hashlib.sha256(repr(seed).encode()).hexdigest()[:48]


SYSTEM = words("system", 40_000)
BEGINNINGS = {
    "nothing to redact": lambda number: "",
    "an email address": lambda number: "ada@example.com",
    "a secret that changes": key,
}


def interleaved(threads, turns, beginning=BEGINNINGS["nothing to redact"]):
    said = [[words((thread, turn), 1000) for turn in range(turns)] for thread in range(threads)]
    for turn in range(turns):
        for thread in range(threads):
            request = {"by": beginning((thread, turn)), "system": SYSTEM, "messages": said[thread][: turn + 1]}
            yield request, {"say": words((turn, thread, "answer"), 100)}


@pytest.mark.parametrize("beginning", BEGINNINGS.values(), ids=BEGINNINGS)
def test_twenty_threads_with_one_system_prompt_each_store_only_what_is_new(store, beginning):
    write_run(store, "r", interleaved(20, 6, beginning))
    assert store.path("r").stat().st_size < 120 * 2000


@pytest.mark.parametrize("echo", [False, True])
def test_twenty_threads_are_each_scanned_from_their_own_last_request(store, monkeypatch, echo):
    resumed_from, resume = [], JsonScan.resume

    def noting(self, earlier, data):
        resumed_from.append(data.startswith(earlier.data[:-2]) and bool(earlier.data))
        return resume(self, earlier, data)

    monkeypatch.setattr(JsonScan, "resume", noting)
    exchanges = interleaved(20, 4, BEGINNINGS["an email address"])
    write_run(store, "r", [(request, request if echo else answer) for request, answer in exchanges])
    assert resumed_from == [False] * 20 + [True] * 60


@pytest.mark.parametrize("screenshots", [0, 3])
def test_a_conversation_is_held_once_however_long_it_grows(store, screenshots):
    writer, messages = RunWriter(store, "r", RunHeader()), [SYSTEM * 10]
    add_step(writer, {"messages": messages}, b"")
    tracemalloc.start()
    for turn in range(30):
        if screenshots:
            messages.append(words(("screenshot", turn), 50_000))
        if 0 < screenshots <= turn:
            messages[-1 - 2 * screenshots] = "dropped"
        messages.append(words(turn, 1000))
        add_step(writer, {"messages": messages}, b"")
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    writer.close(0)
    assert held < 2 * len(json.dumps(messages))


PARTS = [words(1, 20_000), words(2, 3000), "ada@example.com", key(1), key(2), [[[[[["deep"]]]]]], "short"]


@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 6), st.lists(st.sampled_from(PARTS))), max_size=8))
def test_each_request_is_stored_as_it_would_be_alone(turns):
    threads, sent = [[SYSTEM], [key(0), SYSTEM], []], []
    for thread, kept, more in turns:
        threads[thread] = threads[thread][: kept + 1] + more[:3]
        sent.append(threads[thread])
    with tempfile.TemporaryDirectory() as folder:
        writer = RunWriter(Store(folder), "r", RunHeader(redaction=Policy()), limits=Limits(json_depth=6))
        for request in sent:
            add_step(writer, request, b"")
        writer.close(0)
        run = Store(folder).open("r")
        numbering = Placeholders(run.header.redaction)
        for step, request in zip(run.steps, sent, strict=True):
            alone = Redactor(run.header.redaction, made=numbering).body(json.dumps(request).encode(), JSON)
            assert (step.request.body.read(), step.request.body.sha256) == (alone, hashlib.sha256(alone).hexdigest())
            assert bool(step.unreplayable) == (PARTS[5] in request)
