"""A slip on the command line or a full disk destroys nothing, and is explained."""

import os
from random import Random

import pytest

from support.runs import write_run
from support.shell import WIRETAPE

BUFFERED = {"PYTHONUNBUFFERED": ""}


def test_spans_are_not_written_over_a_bundle(sh):
    write_run(sh.store, "a", [({}, {})])
    sh("export", "a", "-o", "a.wiretape").ok()
    done = sh("export", "a", "--otlp", "a.wiretape")
    assert (done.status, "give -o" in done.err) == (2, True)
    sh("verify", "a.wiretape").ok()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_bundle_that_stdout_did_not_take_is_reported(sh):
    write_run(sh.store, "a", [({}, {})])
    done = sh.run("sh", "-c", '"$@" > /dev/full', "sh", *WIRETAPE, "export", "a", "-o", "-", env=BUFFERED)
    assert (done.status, "cannot write the whole bundle to stdout" in done.err) == (2, True)


def test_no_room_to_unpack_names_the_folder_and_writes_nothing(sh):
    write_run(sh.store, "a", [({}, {"text": Random(0).randbytes(4000).hex()})])
    sh("export", "a", "-o", "a.wiretape").ok()
    done = sh.run("sh", "-c", 'ulimit -f 1; "$@"', "sh", *WIRETAPE, "import", "a.wiretape", "--store", "new")
    assert (done.status, "cannot unpack a.wiretape in " in done.err, (sh.folder / "new").exists()) == (2, True, False)
