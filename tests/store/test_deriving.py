"""What a run inherits from the one that it is made from, and what is left when writing it fails."""

from dataclasses import replace

import pytest

from support.buckets import record
from support.bundles import DATES
from wiretape_store.errors import Damage, RunExists
from wiretape_store.format.run_header import RunHeader
from wiretape_store.sidecars import approval, run_rules
from wiretape_store.store import Store
from wiretape_store.writing.rewrite import write_whole
from wiretape_store.writing.writer import Original, RunWriter


def writer_from(store, run, into, name, **options):
    header = replace(run.header, id=RunHeader().id, parent=run.as_parent())
    return RunWriter(into, name, header, overwrite=True, original=Original(store, run, **options))


@pytest.mark.parametrize("same_command", [True, False])
def test_rules_and_a_pending_approval_follow_a_run_into_another_store(store, tmp_path, same_command):
    run, other = record(store, "r", 1, command=("agent",)), Store(tmp_path / "other")
    run_rules.write(store, run.header.id, DATES)
    approval.hold_anyway(store, run.header)
    writer = writer_from(store, run, other, "new", same_command=same_command)
    assert approval.is_held(other, writer.header) == same_command
    write_whole(writer, run)
    assert run_rules.read(other, other.header("new")) == DATES


@pytest.mark.parametrize("name", ["r", "new"])
def test_a_failure_midway_leaves_the_store_as_it_was(store, tmp_path, name):
    old, new = record(store, "r", 1), record(Store(tmp_path / "other"), "r", 1, 2)

    def steps():
        yield from new.steps
        raise Damage("the next cannot be read")

    with pytest.raises(Damage):
        write_whole(writer_from(store, old, store, name), steps())
    assert (store.names(), store.open("r").digest, set(store.objects)) == (["r"], old.digest, old.objects)


def test_a_version_that_lost_the_race_for_its_name_is_kept_where_the_error_says(store):
    old = record(store, "r", 1)
    writer = writer_from(store, old, store, "r")
    winner = record(store, "r", 2)
    with pytest.raises(RunExists, match=writer.file.written_as):
        write_whole(writer, old)
    assert (store.open("r").digest, store.open(writer.file.written_as).steps) == (winner.digest, old.steps)
