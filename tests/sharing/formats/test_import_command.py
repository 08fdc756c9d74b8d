import json
import os
import pty
import random
import socket
import sys
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, Popen

import httpx
import pytest

from support.cassettes import VCRPY, har, imported, vcrpy
from support.shell import eventually
from wiretape_sharing.formats.errors import Unreadable

TOKEN = "zq81" + "Lm4Tx9Pw" * 3


def cassettes(sh, **files):
    folder = sh.folder / "old"
    (folder / "deep").mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text)


def test_a_folder_is_imported_around_its_bad_files(sh):
    files = {"bad.yaml": VCRPY + "x: [", "deep/a.yaml": VCRPY, "deep/a.yml": VCRPY, "z.txt": json.dumps(har())}
    cassettes(sh, **files, LICENSE="Free: to all: of you")
    done = sh("import", "old", "gone.har", "--as", "p")
    assert done.status == 2
    assert sh.store.names() == ["p/deep/a", "p/z.txt"]
    assert "cannot import old/bad.yaml: it is not valid YAML: line" in done.err
    assert "cannot import old/deep/a.yml: old/deep/a.yaml has just become" in done.err
    assert "cannot import gone.har: No such file" in done.err
    assert "imported 2 steps as 2 runs; skipped 1 file in no known format; 3 files failed" in done.err
    assert "--overwrite" in sh("import", "old/z.txt", "--as", "p/deep/a").err
    sh("import", "old/z.txt", "--as", "p/deep/a", "--overwrite").ok()


def test_a_terminal_gets_a_progress_bar(sh):
    cassettes(sh, a=VCRPY, b=VCRPY)
    ours, theirs = pty.openpty()
    with sh.start("import", "old", stderr=theirs, env={"TERM": "xterm"}) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while block := os.read(ours, 4096):
                shown += block
        os.close(ours)
    assert process.returncode == 0
    assert b"Importing" in shown


def test_a_credential_is_scrubbed_even_from_steps_before_it_showed_itself(sh):
    early, late = ({}, {"body": {"string": f"use {TOKEN} now"}}), ({"headers": {"X-Api-Key": [TOKEN]}}, {})
    imported(sh.store, vcrpy(early, late))
    assert b"use [redacted:" in sh.store.open("r").step(1).response.body.read()
    assert TOKEN.encode() not in sh.stored_bytes()


def test_a_failed_import_leaves_no_object_and_spares_the_old_run(store):
    def large(seed):
        return {}, {"body": {"string": random.Random(seed).randbytes(20_000).hex()}}

    digest = imported(store, vcrpy(large(1))).digest
    before = set(store.objects)
    with pytest.raises(Unreadable, match="request 3"):
        imported(store, vcrpy(large(1), large(2), ({"uri": "/relative"}, {})), overwrite=True)
    assert before
    assert (store.names(), store.open("r").digest, set(store.objects)) == (["r"], digest, before)


def test_what_mitmdump_saved_replays(sh, provider):
    provider.answer = lambda call: call.stream(
        [b"data: 1\n\n", b"data: 2\n\n"], [("Content-Type", "text/event-stream")]
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flows, url = sh.folder / "saved", f"{provider.http}/v1/chat?n=1"
    words = ["-q", "-w", flows, "--listen-host", "127.0.0.1", "-p", str(port), "--set", f"confdir={sh.folder / 'conf'}"]

    def post():
        with suppress(httpx.ConnectError):
            return client.post(url, json={"q": 1}, headers={"Authorization": f"Bearer {TOKEN}"})

    with (
        httpx.Client(proxy=f"http://127.0.0.1:{port}", trust_env=False) as client,
        Popen([Path(sys.executable).with_name("mitmdump"), *words], env=sh.env, stdin=DEVNULL) as mitmdump,
    ):
        try:
            live = eventually(post)
            eventually(lambda: flows.stat().st_size)
        finally:
            mitmdump.terminate()
    sh("import", flows).ok()
    with sh.tap("replay", "saved") as tap:
        assert tap.ask(url, {"q": 1}).body == live.content == b"data: 1\n\ndata: 2\n\n"
    assert len(provider.calls) == 1
    assert TOKEN.encode() not in sh.stored_bytes()
