"""`ls`, `show` and `verify`, and replay of a store that was moved or harmed."""

import random

import pytest

from support.runs import write_run
from wiretape import __version__

LARGE = random.Random(0).randbytes(20_000)
URL = "http://a.test/x"
CURL = ("--", "curl", "-s", "--data-binary", "@request", URL)


@pytest.fixture(autouse=True)
def run(sh):
    (sh.folder / "request").write_bytes(LARGE[::-1])
    return write_run(sh.store, "team/Refund", [(LARGE[::-1], LARGE), (b"\x1b[2Jtext\r\n", b"ok")], url=URL, headers=())


def test_ls_and_show(sh):
    assert sh("--version").ok().out == f"wiretape {__version__}\n"
    assert [(run["name"], run["steps"]) for run in sh("ls", "--json").ok().json()] == [("team/Refund", 2)]
    assert sh("show", "last").ok().out.count(f"POST {URL}") == 2
    assert [step["status"] for step in sh("show", "last", "--json").ok().json()["steps"]] == [200, 200]
    assert "\\x1b[2Jtext" in sh("show", "last", "2").ok().out
    assert sh("show", "last", "2", "--json").ok().json()["response"]["text"] == "ok"
    assert sh("show", "last", "1", "--response").ok().out.encode(errors="surrogateescape") == LARGE
    assert sh("show", "last", "2", "--request").ok().out == "\x1b[2Jtext\r\n"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("show", "last", "9"), "has no step 9"),
        (("show", "../x"), "cannot name a run"),
        (("replay", "team/refund"), 'Did you mean "team/Refund"'),
        (("record", "last"), "newest run"),
        (("record", "x", "python", "agent.py"), "A command goes after --"),
        (("record", "x", "--store", "request"), "cannot write"),
        (("record", "x", "--upstream-ca", "request"), "does not hold a certificate"),
        (("record", "x", "--pass", "https://a.test"), "takes a host"),
        (("replay", "last", "--speed", "fast"), "--speed takes a number"),
        (("recrod",), "'record'"),
    ],
)
def test_a_mistake_is_named(sh, words, cause):
    done = sh(*words)
    assert (done.status, cause in done.err) == (2, True), done.err


@pytest.mark.parametrize("which", [0, 1])
def test_a_damaged_object_fails_verify_and_replay_by_name(sh, which):
    path = sh.store.objects.path(sorted(sh.store.objects)[which])
    path.write_bytes(path.read_bytes()[:-1] + b"?")
    checked, replayed = sh("verify"), sh("replay", "last", *CURL)
    assert (checked.status, path.name in checked.out) == (1, True)
    assert (replayed.status, path.name in replayed.err) == (2, True)


def test_a_damaged_line_stops_replay_before_the_command_and_ls_still_lists_the_run(sh):
    path = sh.store.path("team/Refund")
    path.write_bytes(path.read_bytes().replace(b'"ok"', b'"no"'))
    done = sh("replay", "team/Refund", "--", "echo", "ran")
    assert (done.status, done.out, "line 3" in done.err) == (2, "", True)
    assert "unreadable" in sh("ls").ok().out
    assert sh("verify", "--json").json()["ok"] is False


def test_a_store_checked_out_with_autocrlf_replays_and_is_not_written_to(sh):
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.test", "-c", "core.autocrlf=true")
    for words in (("init", "-q"), ("add", "recordings"), ("commit", "-qm", "r"), ("clone", "-q", ".", "windows")):
        sh.run(*git, *words).ok()
    clone = sh.folder / "windows" / "recordings"
    assert b"\r\n" in next(clone.rglob("*.jsonl")).read_bytes()
    before = {path: path.stat().st_mtime_ns for path in [clone, *clone.rglob("*")]}
    assert sh("replay", "team/Refund", "--store", clone, *CURL).ok().out.encode(errors="surrogateescape") == LARGE
    assert {path: path.stat().st_mtime_ns for path in [clone, *clone.rglob("*")]} == before
