"""Push and pull, and the cache through which a bucket is read."""

import shutil
import stat
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.buckets import answers, begin, document, record
from support.buckets import no_cloud as no_cloud
from support.buckets import s3 as s3
from support.buckets import seaweed as seaweed
from support.buckets import url as url
from wiretape_sharing.buckets import Uploader, open_bucket
from wiretape_sharing.buckets.bucket import Bucket
from wiretape_sharing.buckets.layout import object_key, run_key
from wiretape_sharing.buckets.pulling import pull
from wiretape_sharing.buckets.pushing import push
from wiretape_store.errors import RunNotFound
from wiretape_store.sidecars import approval, run_rules
from wiretape_store.store import Store
from wiretape_store.upkeep import retention


@pytest.fixture
def bucket(url):
    return Bucket(url, writing=True)


@pytest.fixture
def other(tmp_path):
    return Store(tmp_path / "other")


@pytest.fixture(params=["push", "pull"])
def send(request, store, other, bucket):
    """Moves runs from `store` to where `other`'s are, by the one command or the other, and gives that place too."""
    if request.param == "push":

        def by_push(**options):
            push(other, bucket, other.names(), overwrite=True)
            return results(push(store, bucket, store.names(), **options)), open_bucket(bucket.url)

        return by_push

    def by_pull(**options):
        push(store, bucket, store.names(), overwrite=True)
        return results(pull(bucket, other, [], **options)), other

    return by_pull


def results(transfer):
    return {run.name: run.result for run in transfer.runs}


def test_only_what_is_missing_moves_and_objects_are_never_listed(store, other, bucket):
    record(store, "a", 1, 2)
    record(store, "Team/b", 2, 3)
    assert push(store, bucket, ["a"]).objects == 2
    moved = push(store, bucket, store.names())
    assert (results(moved), moved.objects) == ({"a": "unchanged", "Team/b": "created"}, 1)
    assert bucket.requests["PUT"] == 5
    assert pull(bucket, other, ["a"]).objects == 2
    assert not bucket.requests["LIST"]
    assert pull(bucket, other, ["Team/*"]).objects == 1
    assert pull(bucket, other, []).size == 0
    assert answers(other.open("Team/b")) == [document(2), document(3)]
    assert results(pull(bucket, other, ["last"])) == {"Team/b": "unchanged"}
    for absent in ("c", "c*"):
        with pytest.raises(RunNotFound):
            pull(bucket, other, [absent])


def test_a_taken_name_is_a_conflict_and_the_others_move(store, other, send):
    mine, theirs = record(store, "r", 1), record(other, "r", 2)
    record(store, "s", 3)
    found, place = send()
    assert found == {"r": "conflict", "s": "created"}
    assert place.open("r").digest == theirs.digest
    found, place = send(overwrite=True)
    assert found == {"r": "replaced", "s": "unchanged"}
    assert place.open("r").digest == mine.digest


def test_a_later_version_replaces_its_parent_but_not_the_reverse(store, other, send):
    record(store, "later", 1, after=record(other, "later", 2))
    record(other, "earlier", 3, after=record(store, "earlier", 4))
    found, place = send()
    assert found == {"later": "replaced", "earlier": "conflict"}
    assert answers(place.open("later")) + answers(place.open("earlier")) == [document(1), document(3)]


def test_rules_and_signatures_travel_with_their_run(store, send):
    rules, parent = run_rules.RunRules((("mask", "date", ""),)), record(store, "parent")
    run_rules.write(store, parent.header.id, rules)
    signature = f"signatures/{record(store, 'fork', after=parent).header.id}.json"
    store.path("parent").unlink()
    (store.root / "signatures").mkdir()
    (store.root / signature).write_text("{}")
    _, place = send()
    assert run_rules.read(place, place.open("fork").header) == rules
    assert (place.root / signature).read_text() == "{}"


def test_a_command_from_a_bucket_awaits_approval(store, send):
    record(store, "r", command=("agent",))
    _, place = send()
    assert approval.is_held(place, place.header("r"))


@pytest.mark.parametrize("taken", [False, True])
def test_of_writers_that_race_for_a_name_one_wins(tmp_path, store, url, bucket, taken):
    if taken:
        record(store, "r")
        push(store, bucket, ["r"])
    stores = [Store(tmp_path / str(number)) for number in range(4)]
    runs = [record(each, "r", number) for number, each in enumerate(stores)]
    all_have_looked = threading.Barrier(4, timeout=60)

    class InStep(Bucket):
        def swap(self, *arguments):
            all_have_looked.wait()
            return super().swap(*arguments)

    with ThreadPoolExecutor(4) as pool:
        ends = list(pool.map(lambda each: results(push(each, InStep(url), ["r"], overwrite=taken))["r"], stores))
    won = "replaced" if taken else "created"
    assert sorted(ends) == ["conflict"] * 3 + [won]
    assert open_bucket(url).open("r").digest == runs[ends.index(won)].digest


def test_a_write_whose_answer_was_lost_is_no_conflict(store, url, bucket):
    class Repeating(Bucket):
        def swap(self, *arguments):
            super().swap(*arguments)
            return super().swap(*arguments)

    record(store, "r", 1)
    assert results(push(store, Repeating(url), ["r"])) == {"r": "unchanged"}


def test_an_interrupted_push_leaves_no_run_without_its_objects_and_resumes(store, url, bucket):
    last = max(record(store, "r", *range(6)).objects)

    class Interrupted(Bucket):
        def put(self, key, content):
            if key == object_key(last):
                raise InterruptedError
            super().put(key, content)

    with pytest.raises(InterruptedError):
        push(store, Interrupted(url), ["r"])
    assert open_bucket(url).names() == []
    assert push(store, bucket, ["r"]).objects == 1


def test_runs_that_are_being_recorded_or_are_damaged_stay_behind(store, other, bucket):
    writers = [begin(store, "open", 1), begin(other, "sound", 1)]
    [digest] = record(store, "bad object", 2).objects
    store.objects.path(digest).write_bytes(b"x")
    store.path("bad line").write_text("{}\n")
    record(store, "sound", 3)
    found = results(push(store, bucket, store.names()))
    assert found == {"open": "recording", "bad object": "damaged", "bad line": "damaged", "sound": "created"}
    assert results(pull(bucket, other, [], overwrite=True)) == {"sound": "recording"}
    for writer in writers:
        writer.close(0)


def test_pull_refuses_damage_and_push_mends_a_lost_object(store, other, bucket):
    [wrong], [lost], [sound] = (record(store, name, name).objects for name in ("wrong", "lost", "sound"))
    push(store, bucket, store.names())
    bucket.put(object_key(wrong), store.objects.packed(sound))
    bucket._client.delete(object_key(lost))
    bucket.put(run_key("line"), store.path("sound").read_bytes().replace(b"POST", b"PAST"))
    assert results(pull(bucket, other, [])) == dict.fromkeys(("wrong", "lost", "line"), "damaged") | {
        "sound": "created"
    }
    assert (other.names(), list(other.objects)) == (["sound"], [sound])
    assert push(store, bucket, ["lost"], overwrite=True).objects == 1
    assert results(pull(bucket, other, ["lost"])) == {"lost": "created"}


def test_pull_keeps_within_the_store(tmp_path, store, bucket):
    record(store, "r", id="../../escaped")
    for key in ("%2e%2e/%2e%2e/escaped", "%2fescaped", "a%00b", "a%5cb", "last", "fine"):
        bucket.put(f"runs/{key}.jsonl", store.path("r").read_bytes())
    into = Store(tmp_path / "deep" / "down")
    assert sorted(results(pull(bucket, into, [])).values()) == ["created"] + ["damaged"] * 5
    assert {path.name for path in (tmp_path / "deep").rglob("*") if path.is_file()} == {".gitattributes", "fine.jsonl"}


def test_only_a_replay_fetches_all_objects_and_nothing_lists(store, url, bucket):
    record(store, "r", 1, 2, 3)
    push(store, bucket, ["r"])
    reader = open_bucket(url)
    reader.open("r").steps[0].response.body.read()
    assert len(list(reader.objects)) == 1
    run = reader.open_lazily("r")
    before = reader.bucket.requests.copy()
    assert answers(run) == [document(1), document(2), document(3)]
    assert reader.bucket.requests == before and not before["LIST"]
    assert stat.S_IMODE(reader.root.stat().st_mode) == 0o700


def test_a_cached_run_is_kept_and_a_damaged_or_deleted_cache_is_filled_again(store, url, bucket):
    record(store, "r", 1)
    push(store, bucket, ["r"])
    reader = open_bucket(url)
    assert reader.path("r").stat().st_ino == reader.path("r").stat().st_ino
    for folder in (reader.runs_folder, reader.objects.folder, reader.root / "etags"):
        reader.open_lazily("r")
        for path in folder.iterdir():
            path.write_bytes(path.read_bytes().splitlines(keepends=True)[0][:-1])
        assert answers(reader.open_lazily("r")) == [document(1)]
    shutil.rmtree(reader.root)
    assert answers(reader.open_lazily("r")) == [document(1)]


def test_the_uploader_says_what_it_could_not_push(store, other, url, bucket):
    record(other, "taken")
    push(other, bucket, ["taken"])
    said = []
    uploader = Uploader(url, store, overwrite=False, on_failure=said.append)
    for name in ("taken", "free"):
        uploader.submit(record(store, name, 1).name)
    assert uploader.close() == ["taken"]
    assert said == [f'run "taken" was not pushed: {url} has another run of that name']
    assert answers(open_bucket(url).open("free")) == [document(1)]


def test_a_pull_outlasts_a_gc_that_takes_its_objects_and_marks(store, other, bucket, monkeypatch):
    runs = [record(store, name, name, command=(name,)) for name in "ab"]
    push(store, bucket, store.names())
    monkeypatch.setattr(retention, "FRESH_SECONDS", -1)

    def collect_after_the_first(found, done):
        if other.names() == ["a"]:
            assert retention.collect(other).objects == 1

    assert results(pull(bucket, other, [], progress=collect_after_the_first)) == {"a": "created", "b": "created"}
    assert answers(other.open("b")) == [document("b")]
    assert all(approval.is_held(other, run.header) for run in runs)


def test_a_pulled_run_cannot_give_rules_to_another_by_copying_its_id(store, other, bucket):
    mine = record(other, "mine", 1)
    record(store, "theirs", 2, id=mine.header.id)
    run_rules.write(store, mine.header.id, run_rules.RunRules((("ignore", "$.ask", ""),)))
    push(store, bucket, ["theirs"])
    assert results(pull(bucket, other, [], overwrite=True)) == {"theirs": "conflict"}
    assert not run_rules.read(other, mine.header)
