"""The commands, as processes. Most need the real S3 server."""

import os
import pty
import shutil
from contextlib import suppress

import pytest

from support.buckets import begin, needs_s3, record
from support.buckets import no_cloud as no_cloud
from support.buckets import s3 as s3
from support.buckets import seaweed as seaweed
from support.buckets import url as url
from support.seaweed import BUCKET, READER, SECRET, Seaweed
from support.shell import eventually
from wiretape_sharing.buckets import open_bucket
from wiretape_sharing.buckets.bucket import Bucket, BucketFailed
from wiretape_store.redaction import Level, Policy
from wiretape_store.store import Store
from wiretape_store.upkeep.verify import verify_runs

AGENT = """
import hashlib, random, sys, urllib.request
for seed in ("shared", sys.argv[2]):
    answer = urllib.request.urlopen(sys.argv[1], random.Random(seed).randbytes(30_000)).read()
    print(hashlib.sha256(answer).hexdigest())
"""


def test_push_and_pull_say_what_they_did(url, sh):
    record(sh.store, "bare", 1, redaction=Policy(Level.OFF), command=("agent",))
    record(sh.store, "taken", 2)
    record(Store(sh.folder / "other"), "taken", 3)
    writer = begin(sh.store, "open")
    pushed = sh("push", "*", url, "--json").ok()
    writer.close(0)
    assert [run["result"] for run in pushed.json()["runs"]] == ["created", "recording", "created"]
    assert '--redact off, so any secrets are now in the bucket: "bare"' in pushed.err
    assert '"open" was not pushed: it is being recorded' in pushed.err
    pulled = sh("pull", url, "--store", "other")
    assert pulled.status == 2 and '"taken" was not pulled' in pulled.err and "--overwrite" in pulled.err
    assert 'until you approve them: "bare"' in pulled.err and "pulled 1 run and 1 object" in pulled.err
    assert [run["name"] for run in sh("ls", "--store", url, "--json").ok().json()] == ["taken", "bare"]
    assert "api.example.test" in sh("show", "bare", "--store", url).ok().out


def test_a_terminal_gets_a_progress_bar(sh):
    record(sh.store, "r", 1, 2)
    screen, terminal = pty.openpty()
    process = sh.start("push", (sh.folder / "bucket").as_uri(), stderr=terminal, stdout=None, env={"TERM": "xterm"})
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while more := os.read(screen, 4096):
            shown += more
    os.close(screen)
    assert process.wait() == 0 and b"3/3" in shown


@needs_s3
def test_the_server_honours_conditions(s3):
    bucket = Bucket(s3, writing=True)
    assert bucket.swap("key", b"1", None) and not bucket.swap("key", b"2", None)
    first = bucket.get("key", 9)
    assert bucket.get("key", 9, guess := bucket.as_stored(b"1")) is guess
    assert bucket.swap("key", b"3", first) and not bucket.swap("key", b"4", first)
    assert bucket.get("key", 9, first).content == b"3"


@needs_s3
def test_four_recorders_at_once_and_a_replay_that_has_only_the_bucket(s3, sh, provider):
    provider.answer = lambda call: call.reply(os.urandom(20_000))
    agent = [*sh.python(AGENT), f"http://127.0.0.1:{provider.port}/"]
    recorders = {name: sh.start("record", name, "--store", name, "--push", s3, "--", *agent, name) for name in "abcd"}
    said = {name: process.communicate(timeout=150) for name, process in recorders.items()}
    assert [process.returncode for process in recorders.values()] == [0] * 4, said
    connections = provider.connections
    for name in recorders:
        shutil.rmtree(sh.folder / name)
        assert sh("replay", name, "--store", s3, "--require-all", "--", *agent, name).ok().out == said[name][0].decode()
    assert provider.connections == connections


@needs_s3
def test_a_push_resumes_after_the_server_was_killed(sh, monkeypatch, tmp_path_factory):
    names = [record(sh.store, f"{run:03}", *range(run * 5, run * 5 + 5)).name for run in range(200)]
    server, url = Seaweed(tmp_path_factory.mktemp("doomed")), f"s3://{BUCKET}/p"
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.env["AWS_ENDPOINT_URL"])
    server.start()
    try:
        pushing, bucket = sh.start("push", url, env=server.env), Bucket(url)
        eventually(lambda: pushing.poll() is not None or bucket.has("runs/000.jsonl"), 90)
        assert pushing.poll() is None, pushing.communicate()
    finally:
        server.kill()
    complaint = pushing.communicate(timeout=100)[1].decode()
    assert pushing.returncode == 2 and "cannot be reached" in complaint and complaint.count("\n") == 1, complaint
    server.start()
    try:
        reader = open_bucket(url)
        arrived = reader.names()
        assert 0 < len(arrived) < len(names)
        assert not any(verdict.problems for verdict in verify_runs(reader, arrived))
        assert 0 < sh("push", url, "--json", env=server.env).ok().json()["objects"] <= 5 * (len(names) - len(arrived))
        sh("pull", url, "--store", "copy", env=server.env).ok()
        copy = Store(sh.folder / "copy")
        assert [copy.open(name).digest for name in names] == [sh.store.open(name).digest for name in names]
    finally:
        server.kill()


@needs_s3
def test_a_reader_cannot_push_and_a_wrong_key_cannot_read(s3, sh, monkeypatch):
    record(sh.store, "r", 1)
    refused = sh("push", s3, env={"AWS_ACCESS_KEY_ID": READER})
    assert refused.status == 2 and "access is denied" in refused.err and SECRET not in refused.err
    sh("push", s3).ok()
    sh("pull", s3, "--store", "copy", env={"AWS_ACCESS_KEY_ID": READER}).ok()
    with pytest.raises(BucketFailed, match="no such bucket"):
        open_bucket("s3://absent/p").open("r")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(BucketFailed, match="access is denied"):
        open_bucket(s3).open("r")


def test_an_empty_prefix_is_named_and_the_cache_is_not(url, sh):
    record(sh.store, "a", 1)
    sh("push", url).ok()
    empty = url + "/runs"
    for words in (("ls", "--store", empty), ("verify", "--store", empty), ("pull", empty)):
        assert f"there are no runs in {empty}. Check the prefix" in sh(*words).ok().err


def test_verify_takes_a_glob_in_a_bucket(url, sh):
    for name in ("day/a", "day/b", "night"):
        record(sh.store, name, 1)
    sh("push", url).ok()
    assert "checked 2 runs: all sound" in sh("verify", "day/*", "--store", url).ok().out
