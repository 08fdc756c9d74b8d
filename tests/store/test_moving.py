"""`mv` renames runs whole or not at all, and what refers to them follows."""

import os

import pytest

from support.conversations import record, refund
from wiretape_debugger.forking.promotion import promote
from wiretape_protocols.errors import WiretapeError
from wiretape_store.sidecars import approval, run_rules
from wiretape_store.sidecars.run_rules import RunRules
from wiretape_store.writing.moving import move

NAMES = ["a", "a/x", "a/x~old-1", "a/y/z", "ab/x", "b/z"]


@pytest.fixture
def ids(store):
    return {name: record(store, name, []).header.id for name in NAMES}


def now(store):
    return {name: header.id for name, header in store.headers()}


@pytest.mark.parametrize(
    ("source", "target", "renamed"),
    [
        ("a", "A", {"a": "A"}),
        ("a/x", "c", {"a/x": "c", "a/x~old-1": "c~old-1"}),
        ("a/y/z", "c/", {"a/y/z": "c/z"}),
        ("a/y", ".", {"a/y/z": "z"}),
        ("a/", "b", {"a/x": "b/x", "a/x~old-1": "b/x~old-1", "a/y/z": "b/y/z"}),
        ("ab", "ab/in", {"ab/x": "ab/in/x"}),
    ],
)
def test_a_run_or_a_folder_is_moved(store, ids, source, target, renamed):
    assert move(store, source, target, dry_run=True).names == renamed
    assert now(store) == ids
    assert move(store, source, target).names == renamed
    assert now(store) == {renamed.get(name, name): id for name, id in ids.items()}
    assert all(folders or files for _, folders, files in store.runs_folder.walk())


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("a", "b/z"),
        ("a/", "ab"),
        ("a", "a"),
        ("a", "last"),
        ("a", "../x"),
        ("a", ""),
        ("a/", "/"),
        ("no", "x"),
        ("a*", "x"),
    ],
)
def test_nothing_is_moved_if_anything_is_in_the_way(store, ids, source, target):
    with pytest.raises(WiretapeError):
        move(store, source, target)
    assert now(store) == ids


def test_a_recording_or_a_failure_half_way_leaves_every_name(store, ids, monkeypatch):
    writer = record(store, "a/z", [], close=False)
    with pytest.raises(WiretapeError, match="being recorded"):
        move(store, "a/", "c")
    writer.discard()
    rename = os.rename
    monkeypatch.setattr(os, "rename", lambda old, new: rename(old if old.stem != "z" else "nowhere", new))
    with pytest.raises(WiretapeError):
        move(store, "a/", "c")
    assert now(store) == ids


def test_forks_rules_and_approvals_follow(sh):
    store, rules = sh.store, RunRules(ignore_header=("x-one",))
    run = record(store, "r", refund(), command=("./strangers",))
    approval.hold_anyway(store, run.header)
    run_rules.write(store, run.header.id, rules)
    second = record(store, "second", refund(), forked_from=record(store, "first", refund(), forked_from=run))
    assert sh("mv", "r", "shop/refund").ok().out == 'moved "r" to "shop/refund"\n'
    move(store, "first", "one")
    assert store.open("shop/refund").digest == run.digest
    assert (approval.is_held(store, run.header), run_rules.read(store, second.header)) == (True, rules)
    assert 'forked from "shop/refund"' in sh("show", "one").ok().out
    assert promote(store, "one").name == "shop/refund"
