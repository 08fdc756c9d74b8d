"""An object that only a note names is part of its run, for everything that copies, checks or deletes objects."""

import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.buckets import begin, document
from support.buckets import no_cloud as no_cloud
from support.bundles import bundle_of
from wiretape_debugger.text_form import text_of
from wiretape_debugger.text_form.saving import save_text
from wiretape_sharing.buckets import open_bucket
from wiretape_sharing.buckets.bucket import Bucket
from wiretape_sharing.buckets.pulling import pull
from wiretape_sharing.buckets.pushing import push
from wiretape_sharing.bundles.importing import arrivals, take
from wiretape_sharing.bundles.unpacking import MAX_SIZE, unpacked
from wiretape_store.errors import Damage
from wiretape_store.format.lines import objects_named
from wiretape_store.format.run_header import RunHeader
from wiretape_store.redaction import Policy
from wiretape_store.store import Store
from wiretape_store.upkeep import retention, usage
from wiretape_store.upkeep.verify import verify_runs
from wiretape_store.writing.rewrite import redact_run, write_whole
from wiretape_store.writing.writer import Original, RunWriter

FILE = document("a file")


@pytest.fixture
def digest(store):
    """Of the object that a note of run `r` names. The run's one step has another."""
    writer = begin(store, "r", 1)
    digest = store.objects.put(FILE)
    writer.note({"kind": "from the future", "at": 1, "files": [{"path": "a", "object": digest, "size": len(FILE)}]})
    writer.close(1_000_000)
    return digest


@pytest.fixture
def other(tmp_path):
    return Store(tmp_path / "other")


@pytest.fixture
def bucket(tmp_path):
    return Bucket((tmp_path / "bucket").as_uri(), writing=True)


def by_bundle(store, other, bucket):
    with unpacked(io.BytesIO(bundle_of(store, "r")), "b.wiretape", MAX_SIZE) as bundle:
        take(other, arrivals([bundle], None), overwrite=False)
    return other


def by_push(store, other, bucket):
    push(store, bucket, ["r"])
    return open_bucket(bucket.url)


def by_pull(store, other, bucket):
    push(store, bucket, ["r"])
    pull(bucket, other, ["r"])
    return other


def by_deriving(store, other, bucket):
    run = store.open("r")
    write_whole(RunWriter(other, "r", RunHeader(parent=run.as_parent()), original=Original(store, run)), run)
    return other


@pytest.mark.parametrize("send", [by_bundle, by_push, by_pull, by_deriving])
def test_it_travels_with_its_run(store, other, bucket, digest, send):
    there = send(store, other, bucket)
    assert there.open("r").objects == set(store.objects)
    assert there.objects.get(digest) == FILE


def test_gc_keeps_it_and_rm_deletes_it(store, digest):
    assert retention.collect(store).objects == 0
    assert usage.sizes(store)[0]["r"].own > 2 * len(FILE)
    assert retention.remove(store, ["r"]).objects == 2


def test_gc_sees_it_in_a_run_that_grew_since_it_was_first_read(store):
    writer = begin(store, "r", 1)
    census, digest = usage.Census(store), store.objects.put(FILE)
    writer.note({"kind": "from the future", "object": digest})
    census.refresh()
    writer.close(0)
    assert [run.objects for run in census.runs.values()] == [set(store.objects)]


@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: path.write_bytes(b"x")])
def test_without_it_the_run_is_damaged_and_goes_nowhere(store, bucket, digest, harm):
    harm(store.objects.path(digest))
    [verdict] = verify_runs(store, ["r"])
    assert digest in verdict.problems[0]
    assert digest in push(store, bucket, ["r"]).runs[0].reason
    with pytest.raises(Damage, match=digest):
        bundle_of(store, "r")


def test_a_rule_that_fits_its_name_does_not_lose_it(store, digest):
    stricter = Policy(patterns=("[0-9a-f]{64}",))
    assert not next(verify_runs(store, ["r"], stricter)).problems
    redact_run(store, "r", stricter)
    assert digest in store.open("r").objects


def test_an_edit_keeps_it_and_cannot_name_one_that_is_not_there(store, digest):
    text = text_of(store.open("r"))
    save_text(store, "r", text.replace('"path":"a"', '"path":"b"'))
    before = store.open("r")
    with pytest.raises(Damage, match="is missing"):
        save_text(store, "r", text.replace(digest, "0" * 64))
    assert (store.names(), store.open("r").digest, set(store.objects)) == (["r"], before.digest, before.objects)
    assert digest in before.objects


def test_what_an_agent_posts_names_no_object(store):
    writer = begin(store, "r")
    writer.note({"kind": "mark", "at": 1, "data": {"object": "0" * 64, "size": 1}})
    writer.note({"kind": "env", "at": 1, "variables": {"object": "0" * 64}})
    writer.close(1)
    assert store.open("r").objects == set()


@given(st.lists(st.booleans(), max_size=5), st.sampled_from([":", ": ", " :\t"]), st.booleans())
def test_an_object_is_found_at_any_depth_and_in_any_spelling(nesting, colon, escaped):
    value = {"object": "a" * 64, "text": json.dumps({"object": "b" * 64})}
    for in_list in nesting:
        value = [0, value] if in_list else {"within": value}
    line = json.dumps({"kind": "k", "value": value}, separators=(",", colon))
    assert objects_named([(line.replace('"object"', r'"\u006fbject"') if escaped else line).encode()]) == {"a" * 64}
