"""The command keeps its own streams, terminal and signals, and nothing outlives it."""

import os
import pty
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from support.runs import write_run
from support.shell import WIRETAPE, eventually


@pytest.fixture(autouse=True)
def empty_run(sh):
    write_run(sh.store, "empty", [])


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


@pytest.mark.cold
def test_streams_and_exit_status_are_the_commands(sh):
    done = sh("replay", "empty", "--", "sh", "-c", "cat; echo oops >&2; exit 7", input=b"in")
    assert (done.status, done.out, done.err[:5]) == (7, "in", "oops\n")
    assert sh("replay", "empty", "--", "sh", "-c", "kill -9 $$").status == 137


def test_a_command_that_cannot_run_takes_no_name(sh):
    done = sh("record", "r", "--", "no-such-program")
    assert (done.status, done.err) == (2, "wiretape: cannot run no-such-program: No such file or directory\n")
    assert "r" not in sh.store


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.cold
def test_a_signal_is_passed_on_and_the_run_closes(sh, number):
    process = sh.start("record", "r", "--", "sh", "-c", "trap 'exit 9' INT TERM HUP; echo up; sleep 60 & wait")
    process.stdout.readline()
    process.send_signal(number)
    process.communicate(timeout=30)
    assert process.returncode == sh.store.open("r").closing.exit_status == 9


COUNTS_INTERRUPTS = """
import signal, sys, time
seen = []
signal.signal(signal.SIGINT, lambda *_: seen.append(1))
print("tty", sys.stdin.isatty(), input(), flush=True)
while not seen: time.sleep(0.01)
time.sleep(0.5)
print("interrupts", len(seen))
"""


@pytest.mark.cold
def test_on_a_terminal_the_command_reads_it_and_gets_ctrl_c_once(sh):
    words = [*WIRETAPE, "replay", "empty", "--store", str(sh.store.root), "--", *sh.python(COUNTS_INTERRUPTS)]
    master, slave = pty.openpty()
    take_terminal = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    process = subprocess.Popen([sys.executable, "-c", take_terminal, *words], stdin=slave, env=sh.env)
    with process, open(master, "r+b", buffering=0) as terminal:
        terminal.write(b"typed\n")
        eventually(lambda: b"tty True typed" in terminal.readline())
        terminal.write(b"\x03")
        assert b"interrupts 1" in terminal.readline()
        assert process.wait(30) == 0
    os.close(slave)


@pytest.mark.cold
def test_nothing_is_left_behind(sh):
    script = "sleep 600 & echo $!; setsid sh -c 'trap \"\" TERM; sleep 600' & echo $!; sleep 0.2"
    pids = sh("replay", "empty", "--", "sh", "-c", script).ok().out.split()
    assert [alive(pid) for pid in pids] == [False, False]
    assert list((sh.folder / "tmp").iterdir()) == []


@pytest.mark.cold
def test_the_command_does_not_outlive_a_killed_tap(sh):
    with sh.start("replay", "empty", "--", "sh", "-c", "echo $$; exec sleep 600") as process:
        pid = int(process.stdout.readline())
        process.kill()
    eventually(lambda: not alive(pid))


@pytest.mark.cold
def test_fail_fast_stops_the_command_at_the_first_miss(sh):
    done = sh("replay", "empty", "--fail-fast", "--", "sh", "-c", "curl -s http://a.test; sleep 60; touch later")
    assert (done.status, (sh.folder / "later").exists()) == (3, False)


def test_unplayed_steps_fail_when_none_was_asked_for_or_all_are_required(sh):
    write_run(sh.store, "r", [(b"1", b""), (b"2", b"")], url="http://a.test/")
    curl = ("--", "curl", "-sd1", "http://a.test/")
    assert "step 2: POST http://a.test/" in sh("replay", "r", *curl).ok().err
    assert sh("replay", "r", "--require-all", *curl).status == 3
    assert sh("replay", "r", "--", "true").status == 3


def test_it_says_what_to_do_when_nothing_was_recorded(sh, provider):
    assert "ignores HTTPS_PROXY" in sh("record", "a", "--", "curl", "-s", "--noproxy", "*", provider.http).err
    for verb, name in (("record", "b"), ("replay", "empty")):
        done = sh(verb, name, "--", "curl", "-s", "--cacert", sh.provider_ca, provider.https)
        assert f"a client refused the tap's certificate for localhost:{provider.port}. Make it trust" in done.err


def test_a_taken_name_is_refused_and_an_overwrite_that_records_nothing_keeps_the_old_run(sh, provider):
    digest = write_run(sh.store, "r", [(b"1", b"")]).digest
    done = sh("record", "r", "--", "touch", "ran")
    assert (done.status, "--overwrite" in done.err, (sh.folder / "ran").exists()) == (2, True, False)
    assert "left as it was" in sh("record", "r", "--overwrite", "--", "false").err
    assert sh.store.open("r").digest == digest
    sh("record", "r", "--overwrite", "--", "curl", "-s", provider.http).ok()
    assert (sh.store.open("r").steps[0].request.method, sh.store.names()) == ("GET", ["empty", "r"])


def test_a_standing_tap_keeps_one_private_ca_and_a_command_gets_a_throwaway(sh):
    with sh.tap("replay", "empty") as first, sh.tap("replay", "empty") as second:
        assert first.ca == second.ca
        taken = sh("replay", "empty", "--listen", first.url.removeprefix("http://"))
        assert (taken.status, "Address already in use" in taken.err) == (2, True)
    (key,) = [path for path in (sh.folder / "home").rglob("*.pem") if b"PRIVATE KEY" in path.read_bytes()]
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    shown = {sh("replay", "empty", "--", "sh", "-c", "head -9 $SSL_CERT_FILE").ok().out for _ in range(2)}
    assert len(shown) == 2


@pytest.mark.cold
def test_replay_does_not_load_mitmproxy(sh):
    imported = sh("replay", "empty", "--", "true", env={"PYTHONPROFILEIMPORTTIME": "1"}).ok().err
    assert "httptools" in imported
    assert "mitmproxy" not in imported
