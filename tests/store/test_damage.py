"""Damage is reported and never served; what a crash leaves, and what git does, is not damage."""

import hashlib
import json
import random
import tempfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.runs import write_run
from wiretape.describe import describe_run, describe_step
from wiretape_protocols.errors import WiretapeError
from wiretape_store.errors import Damage, NewerFormat
from wiretape_store.format.chain import Chain
from wiretape_store.format.lines import Note
from wiretape_store.format.run import read_run
from wiretape_store.step import Ending
from wiretape_store.store import Store

EXCHANGES = [(b"question %d" % n, b"answer %d" % n) for n in range(3)]
LARGE = random.Random(0).randbytes(20_000)


def rewrite(store, change):
    """Changes the lines of run `r` and gives them right hashes, as another writer would."""
    lines = [json.loads(line) for line in store.path("r").read_text().splitlines()]
    for line in lines:
        del line["chain"]
    change(lines)
    chain = Chain()
    store.path("r").write_bytes(b"".join(map(chain.seal, lines)))


def test_every_changed_byte_is_found(store):
    write_run(store, "r", EXCHANGES)
    sound = store.path("r").read_bytes()
    for at in range(len(sound)):
        store.path("r").write_bytes(sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :])
        with pytest.raises(
            (Damage, NewerFormat), match=rf"r\.jsonl.* (line {sound.count(b'\n', 0, at) + 1}|format version 3)\b"
        ):
            store.open("r")


@pytest.mark.parametrize("order", [[0, 1, 3, 4], [0, 2, 1, 3, 4], [0, 1, 1, 2, 3, 4]])
def test_a_line_removed_moved_or_doubled_is_found(store, order):
    write_run(store, "r", EXCHANGES)
    lines = store.path("r").read_bytes().splitlines(keepends=True)
    store.path("r").write_bytes(b"".join(lines[n] for n in order))
    with pytest.raises(Damage, match="does not match its hash"):
        store.open("r")


def test_a_run_cut_anywhere_after_its_header_opens_as_interrupted(store):
    write_run(store, "r", EXCHANGES)
    sound = store.path("r").read_bytes()
    for size in range(sound.index(b"\n"), len(sound) - 1):
        store.path("r").write_bytes(sound[:size])
        run = store.open("r")
        assert run.closing is None
        assert len(run.steps) == sound.count(b"\n", 0, size + 1) - 1


def test_a_file_as_an_editor_saves_it_has_the_same_digest(store):
    digest = write_run(store, "r", EXCHANGES).digest
    store.path("r").write_bytes(b"\xef\xbb\xbf" + store.path("r").read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert store.open("r").digest == digest


def test_the_digest_is_what_the_format_page_says(store):
    run = write_run(store, "r", EXCHANGES)
    running = bytes(32)
    for line in store.path("r").read_bytes().splitlines():
        running = hashlib.sha256(running + line[:-28]).digest()
        assert json.loads(line)["chain"] == running.hex()[:16]
    assert run.digest == running.hex()


def test_a_missing_or_changed_object_is_named_and_recording_it_again_mends_it(store):
    run = write_run(store, "r", [(b"q", LARGE)])
    (digest,) = store.objects
    path = store.objects.path(digest)
    path.write_bytes(path.read_bytes()[:-1] + b"?")
    with pytest.raises(Damage, match=digest):
        run.steps[0].response.body.read()
    write_run(store, "again", [(b"q", LARGE)])
    assert store.open("r").steps[0].response.body.read() == LARGE
    path.unlink()
    with pytest.raises(Damage, match=f"{digest}.* is missing"):
        store.open("r")


def test_a_newer_format_is_named_whatever_its_hashes(store):
    write_run(store, "r", EXCHANGES)
    store.path("r").write_bytes(store.path("r").read_bytes().replace(b'"format":2', b'"format":7'))
    with pytest.raises(NewerFormat, match="format version 7"):
        store.open("r")


def test_a_line_of_an_unknown_kind_is_skipped_unless_it_is_required(store):
    write_run(store, "r", EXCHANGES)
    rewrite(store, lambda lines: lines.insert(2, {"kind": "weather", "at": 5}))
    assert (len(store.open("r").steps), store.open("r").notes) == (3, (Note({"kind": "weather", "at": 5}),))
    rewrite(store, lambda lines: lines[2].update(required=True))
    with pytest.raises(NewerFormat, match="weather"):
        store.open("r")


def test_a_body_that_differs_from_its_own_hash_is_not_given_out(store):
    write_run(store, "r", EXCHANGES)
    rewrite(store, lambda lines: lines[1]["response"].update(body=["ANSWER 0"]))
    with pytest.raises(Damage, match="response of step 1"):
        next(store.open("r").steps[0].response.body.blocks())


def test_a_few_lines_cannot_stand_for_an_endless_body(store):
    write_run(store, "r", [(b"x" * 100, b"")] * 12)

    def inflate(lines):
        for number in range(2, 13):
            lines[number]["request"]["body"] = [[number - 1, 0, 10**number]] * 10

    rewrite(store, inflate)
    with pytest.raises(Damage, match="points nowhere"):
        store.open("r")


values = st.recursive(
    st.none() | st.booleans() | st.integers(-3, 2**40) | st.sampled_from(["", "x", "../../x", "end", "text"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["object", "size", "base64"]), inner),
    max_leaves=6,
)


@given(st.data())
def test_well_chained_nonsense_is_damage_or_a_run_that_can_be_described(data):
    def spoil(lines):
        target = data.draw(st.sampled_from([*lines, lines[2]["request"], lines[2]["response"]]))
        target[data.draw(st.sampled_from(sorted(target)))] = data.draw(values)

    with tempfile.TemporaryDirectory() as folder:
        store = Store(folder)
        write_run(store, "r", EXCHANGES)
        rewrite(store, spoil)
        try:
            run = store.open("r")
            describe_run(store, run)
            assert all(describe_step(step, whole=True)["ending"] in Ending for step in run.steps)
        except WiretapeError as error:
            assert "r.jsonl" in str(error)


def test_ranges_that_point_at_each_other_are_damage(store):
    write_run(store, "r", [(b"x" * 100, b"")] * 2)

    def tie(lines):
        lines[1]["request"]["body"], lines[2]["request"]["body"] = [[2, 0, 100]], [[1, 0, 100]]

    rewrite(store, tie)
    with pytest.raises(Damage, match="points nowhere"):
        store.open("r")


def test_a_line_that_is_spelled_in_another_way_reads_the_same(store):
    before = write_run(store, "r", EXCHANGES)
    rewrite(store, lambda lines: lines.__setitem__(2, dict(reversed(lines[2].items()))))
    with open(store.path("r"), "rb") as file:
        after = read_run("r", file, store.objects, "r")
    assert (after.outlines, tuple(after.steps)) == (before.outlines, before.steps)
