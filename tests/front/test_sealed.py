"""Under --sealed the tap is the only address that answers."""

import shutil
import signal
import subprocess
import sys

import pytest

from support.runs import write_run
from support.shell import WIRETAPE

pytestmark = pytest.mark.skipif(
    not shutil.which("unshare") or subprocess.run(["unshare", "-Urn", "true"], capture_output=True).returncode != 0,
    reason="needs user and network namespaces",
)

CURL_COULD_NOT_CONNECT = 7


def direct(provider):
    return "curl", "-s", "--noproxy", "*", provider.http


@pytest.mark.cold
def test_a_client_that_ignores_the_proxy_reaches_nothing(sh, provider):
    write_run(sh.store, "r", [])
    assert sh("replay", "r", "--sealed", "--", *direct(provider)).status == CURL_COULD_NOT_CONNECT
    assert provider.connections == 0
    sh("replay", "r", "--", *direct(provider)).ok()
    assert provider.connections == 1


@pytest.mark.cold
def test_a_run_replays_and_its_misses_are_recorded_through_the_tap(sh, provider):
    first, second = f"{provider.https}/1", f"{provider.https}/2"
    live = sh("record", "r", "--", "curl", "-s", first).ok().out
    assert sh("replay", "r", "--sealed", "--", "curl", "-s", first).ok().out == live
    assert provider.connections == 1
    both = sh("replay", "r", "--sealed", "--on-miss", "record", "--", "curl", "-s", first, second).ok().out
    assert both.startswith(live)
    assert [step.response.status for step in sh.store.open("r").steps] == [200, 200]


@pytest.mark.cold
def test_a_passed_host_is_reached_through_the_tap(sh, provider):
    write_run(sh.store, "r", [])
    curl = ("curl", "-sf", "--cacert", sh.provider_ca, provider.https)
    assert "let through" in sh("replay", "r", "--sealed", "--pass", "localhost", "--", *curl).ok().err
    assert provider.connections == 1


def test_a_user_without_privileges_is_sealed_in_and_keeps_the_uid(sh, provider):
    write_run(sh.store, "r", [])
    # Unlike setuid, this drops every capability and can still run a Python that lies in root's home.
    user = ("unshare", "--map-user=1234", "--map-group=1234")
    script = 'id -u; id -g; curl -s "$WIRETAPE_URL/_wiretape/health"; "$@"'
    done = sh.run(*user, *WIRETAPE, "replay", "r", "--sealed", "--", "sh", "-c", script, "-", *direct(provider))
    assert (done.status, done.out) == (CURL_COULD_NOT_CONNECT, '1234\n1234\n{"status":"ok"}'), done.err
    assert provider.connections == 0


@pytest.mark.cold
def test_the_command_inherits_no_descriptor_of_ours(sh):
    write_run(sh.store, "r", [])
    agent = sh.python("import os\nprint(sorted(os.listdir('/proc/self/fd')))")
    assert sh("replay", "r", "--sealed", "--", *agent).ok().out == "['0', '1', '2', '3']\n"


@pytest.mark.cold
def test_signals_input_and_exit_status_are_the_commands(sh):
    write_run(sh.store, "r", [])
    script = 'trap "exit 42" TERM; read word; echo $word; while :; do sleep 0.05; done'
    with sh.start("replay", "r", "--sealed", "--", "sh", "-c", script, stdin=subprocess.PIPE) as process:
        process.stdin.write(b"ready\n")
        process.stdin.flush()
        said = process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        assert (said, process.wait(30)) == (b"ready\n", 42)


def test_it_refuses_without_a_command(sh):
    write_run(sh.store, "r", [])
    done = sh("replay", "r", "--sealed")
    assert done.status == 2
    assert "--sealed needs a command" in done.err


def test_it_refuses_where_namespaces_are_not_available(sh):
    write_run(sh.store, "r", [])
    # A user whom the surrounding namespace does not map may make no other.
    done = sh.run("unshare", "-U", *WIRETAPE, "replay", "r", "--sealed", "--", sys.executable, "-c", "print('ran')")
    assert (done.status, done.out) == (2, "")
    assert "--sealed needs user and network namespaces" in done.err
