"""A long run's steps are read at their first use. Damage that shows only then is reported all the same."""

import json
import random

import pytest

from support.runs import add_step
from wiretape_store.format.chain import Chain
from wiretape_store.format.run_header import RunHeader
from wiretape_store.store import LONG_RUN
from wiretape_store.writing.writer import RunWriter

PLAIN = "http://api.example.test/x"


def write_long_run(store, change=lambda lines: None):
    """Steps 2 and 3 overlap, and step 4's answer is an object. Lines are changed under right hashes."""
    writer = RunWriter(store, "r", RunHeader())
    for number in range(1, LONG_RUN + 2):
        answer = random.Random(0).randbytes(20_000) if number == 4 else b"answer %d" % number
        add_step(writer, [number], answer, url=PLAIN)
    writer.close(writer.steps * 1_000_000)
    lines = [json.loads(line) for line in store.path("r").read_text().splitlines()]
    for line in lines:
        del line["chain"]
    lines[3]["at"] = lines[2]["at"] + 1
    change(lines)
    store.path("r").write_bytes(b"".join(map(Chain().seal, lines)))


@pytest.mark.parametrize("on_miss", ["fail", "record"])
def test_a_step_that_cannot_be_read_fails_its_own_requests_and_the_replay(sh, on_miss):
    write_long_run(sh.store, lambda lines: lines[2]["response"].pop("status"))
    with sh.tap("replay", "r", "--on-miss", on_miss) as tap:
        assert tap.ask(PLAIN, [3]).body == b"answer 3"
        assert "damaged at step 2" in tap.ask(PLAIN, [2]).json()["message"]
        with tap.httpx(http2=True) as client:
            grpc = client.post("https://api.example.test/x", headers={"content-type": "application/grpc"})
        assert "damaged at step 2" in grpc.headers["grpc-message"]
    assert (tap.done.status, "damaged at step 2" in tap.done.err) == (2, True)
    assert sh.store.names() == ["r"]


def test_a_missing_object_fails_its_own_step_and_the_replay(sh):
    write_long_run(sh.store)
    [digest] = sh.store.objects
    sh.store.objects.path(digest).unlink()
    with sh.tap("replay", "r") as tap:
        assert tap.ask(PLAIN, [5]).body == b"answer 5"
        assert "is missing" in tap.ask(PLAIN, [4]).json()["message"]
    assert (tap.done.status, "is missing" in tap.done.err) == (2, True)
