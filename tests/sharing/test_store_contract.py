"""What reading promises, whether the store is a folder or a bucket."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.buckets import answers, begin, document, needs_s3, record
from support.buckets import no_cloud as no_cloud
from support.buckets import s3 as s3
from support.buckets import seaweed as seaweed
from wiretape_protocols.errors import UsageError
from wiretape_sharing.buckets import open_bucket
from wiretape_sharing.buckets.bucket import Bucket
from wiretape_store.errors import Damage, RunNotFound
from wiretape_store.sidecars import run_rules
from wiretape_store.store import Store
from wiretape_store.upkeep.verify import verify_runs

NAMES = ["Café au lait", "a%20b", "con", "suite/test[x=1]~y", "what?#+"]


@pytest.fixture(params=["folder", "file", pytest.param("s3", marks=needs_s3)])
def published(request, store, tmp_path):
    """Copies the store's files as they are, as `aws s3 sync --delete` would, and gives a reader of the copy."""
    if request.param == "folder":
        return lambda: Store(store.root)
    url = request.getfixturevalue("s3") if request.param == "s3" else (tmp_path / "bucket").as_uri()
    bucket, sent = Bucket(url, writing=True), set()

    def publish():
        files = {path.relative_to(store.root).as_posix(): path for path in store.root.rglob("*") if path.is_file()}
        for key, path in files.items():
            bucket.put(key, path.read_bytes())
        for key in sent - files.keys():
            bucket._client.delete(key)
        sent.clear()
        sent.update(files)
        return open_bucket(url)

    return publish


def test_a_run_reads_as_it_was_written(store, published):
    written = record(store, "r", 1, 2, command=("agent",))
    reader = published()
    for run in (reader.read("r"), reader.open("r"), reader.open_lazily("r")):
        assert (run.header, run.digest, run.closing) == (written.header, written.digest, written.closing)
        assert answers(run) == [document(1), document(2)]
    assert reader.path("r").read_bytes() == store.path("r").read_bytes()
    assert [verdict.problems for verdict in verify_runs(reader, ["r"])] == [()]


def test_names_globs_and_last(store, published):
    for name in NAMES:
        record(store, name)
    reader = published()
    assert reader.names() == reader.matching(["*"]) == NAMES
    assert list(reader.each(lambda name: reader.open(name).name, NAMES)) == NAMES
    assert reader.matching(["suite/*", "con"]) == ["con", "suite/test[x=1]~y"]
    assert reader.open("last").name == NAMES[-1]
    assert dict(reader.headers()) == dict(store.headers())
    assert "con" in reader and "Con" not in reader


def test_a_file_copied_in_by_hand_opens_under_its_name(store, published):
    run = record(store, "r", 1)
    text = store.path("r").read_bytes()
    (store.runs_folder / "By Hand.jsonl").write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))
    reader = published()
    assert reader.names() == ["By Hand", "r"]
    assert reader.open("By Hand").digest == run.digest


def test_a_missing_run_is_named_with_its_store(store, published):
    record(store, "r")
    reader = published()
    with pytest.raises(RunNotFound) as error:
        reader.open("other")
    assert f'"other" in {reader.location}' in str(error.value)
    with pytest.raises(RunNotFound):
        reader.matching(["x*"])
    with pytest.raises(UsageError):
        reader.open("../r")
    assert reader.header("other") is None


def test_a_replaced_or_deleted_run_is_never_served(store, published):
    record(store, "r", 1)
    reader = published()
    assert answers(reader.open("r")) == [document(1)]
    record(store, "r", 2)
    published()
    assert answers(reader.open("r")) == [document(2)]
    store.path("r").unlink()
    published()
    with pytest.raises(RunNotFound):
        reader.open("r")
    assert "r" not in reader


def test_an_interrupted_run_opens(store, published):
    begin(store, "r", 1).file.abandon()
    reader = published()
    assert reader.open("r").closing is None and not reader.is_recording("r")


@pytest.mark.parametrize("harm", ["line", "lost object", "other object"])
def test_damage_is_reported_where_it_is(store, published, harm):
    [digest], [other] = record(store, "r", 1).objects, record(store, "other", 2).objects
    if harm == "line":
        store.path("r").write_bytes(store.path("r").read_bytes().replace(b"POST", b"PAST"))
    elif harm == "lost object":
        store.objects.path(digest).unlink()
    else:
        store.objects.path(digest).write_bytes(store.objects.path(other).read_bytes())
    reader = published()
    with pytest.raises(Damage) as error:
        run = reader.open("r")
        assert harm == "other object"
        answers(run)
    assert reader.location in str(error.value)
    assert answers(reader.open("other")) == [document(2)]


def test_a_run_has_its_rules_and_a_fork_its_parents(store, published):
    rules, run = run_rules.RunRules((("ignore", "$.ask", ""),)), record(store, "r")
    record(store, "fork", after=run)
    run_rules.write(store, run.header.id, rules)
    reader = published()
    assert run_rules.read(reader, reader.open_lazily("fork").header) == rules
    assert run_rules.read(reader, reader.open_lazily("r").header) == rules


def test_many_readers_at_once(store, published):
    record(store, "r", *range(5))
    readers = [published() for _ in range(6)]
    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(lambda reader: answers(reader.open_lazily("r")), readers))
    assert found == [list(map(document, range(5)))] * 6
