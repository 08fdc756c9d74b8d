"""MCP with the official SDK, over HTTP and over stdio: record, then replay with the server gone."""

import http.client
import json
import os
import shlex
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from support import warm
from support.shell import WIRETAPE, eventually
from wiretape.stdio.back import Back
from wiretape.stdio.naming import ServerTarget, folder_tags, server_target
from wiretape.stdio.session import ServerSession
from wiretape_replay.matching.stdio_servers import nearest
from wiretape_replay.tap.hosts import STDIO_HEADER

SUPPORT = Path(__file__).parents[1] / "support"
# -P keeps support/secrets.py from shadowing the standard library.
SERVER = [warm.python(), "-P", str(SUPPORT / "mcp_server.py")]
# Cold, since it looks for the tap among its ancestors.
STDIO = json.dumps([*WIRETAPE, "mcp", "--", *SERVER, "stdio"])
PLAIN = [sys.executable, str(SUPPORT / "mcp_lines.py")]
SHIM = [warm.python(), "-m", "wiretape", "mcp", "--", *PLAIN]
BANNER = "a banner that is not JSON"

COUNTED = ["progress 1/2", "progress 2/2", "counted to 2"]
RESTOCKED = ["restocked", "changed"]


def agent(mode, server, *actions):
    return warm.python(), "-P", SUPPORT / "mcp_agent.py", mode, server, *actions


@contextmanager
def serving(sh, transport):
    if transport == "stdio":
        yield STDIO
        return
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/{'sse' if transport == 'sse' else 'mcp'}"
        words = [*SERVER, transport, str(listener.fileno())]
        process = subprocess.Popen(words, cwd=sh.folder, env=sh.env, pass_fds=[listener.fileno()])
    try:
        yield url
    finally:
        process.kill()
        process.wait()


def take_log(sh):
    """What the server has noted since this was last asked."""
    log = sh.folder / "server.log"
    noted = log.read_text().splitlines() if log.exists() else []
    log.unlink(missing_ok=True)
    return noted


def calls(*methods, first=1):
    return "".join(
        json.dumps({"jsonrpc": "2.0", "method": method} | ({} if "/" in method else {"id": number})) + "\n"
        for number, method in enumerate(methods, first)
    ).encode()


def answers(done):
    """By id: calls that are under way together may be answered in any order."""
    found = [json.loads(line) for line in done.out.splitlines() if line != BANNER]
    return sorted((answer["id"], answer.get("result") or answer["error"]) for answer in found)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


@pytest.mark.parametrize("mode", ["legacy", "auto"])
@pytest.mark.parametrize("transport", ["http", "stdio"])
@pytest.mark.slow
def test_calls_replay_under_other_ids_with_their_progress_and_news_in_place(sh, transport, mode):
    with serving(sh, transport) as server:
        words = agent(mode, server, "add 1 2", "count 2", "add 3 4", "restock")
        done = sh("record", "r", "--", *words, env={"TRACED": "1"}).ok()
    assert any(b'"traceparent"' in step.request.body.read() for step in sh.store.open("r").steps)
    assert done.out.splitlines() == ["3", *COUNTED, "7", *RESTOCKED]
    assert take_log(sh) == ["started", "add 1 2", "add 3 4"]
    words = agent(mode, server, "count 2", "add 3 4", "add 1 2", "restock")
    done = sh("replay", "r", "--require-all", "--", *words, env={"TRACED": "1" if mode == "auto" else ""})
    assert done.ok().out.splitlines() == [*COUNTED, "7", "3", *RESTOCKED]
    assert take_log(sh) == []


@pytest.mark.slow
@pytest.mark.parametrize("transport", ["sse", "http", "stdio"])
def test_calls_that_are_reordered_or_left_out_hold_up_no_other_and_no_news(sh, transport):
    with serving(sh, transport) as server:
        words = agent("legacy", server, "add 1 2", "count 2", "add 3 4", "restock", "add 5 6")
        recorded = sh("record", "r", "--", *words).ok()
    assert recorded.out.splitlines() == ["3", *COUNTED, "7", *RESTOCKED, "11"]
    assert sh("replay", "r", "--require-all", "--", *words).ok().out == recorded.out
    done = sh("replay", "r", "--", *agent("legacy", server, "add 5 6", "add 3 4", "restock", "count 2"))
    assert done.ok().out.splitlines() == ["11", "7", *RESTOCKED, *COUNTED]


@pytest.mark.parametrize("transport", ["sse", "http", "stdio"])
@pytest.mark.slow
def test_a_question_from_the_server_is_answered_before_the_call_ends_and_a_miss_reaches_the_client(sh, transport):
    with serving(sh, transport) as server:
        recorded = sh("record", "r", "--", *agent("legacy", server, "order", "add 1 2")).ok()
    assert recorded.out.splitlines() == ["asked Which size?", "ordered large", "3"]
    done = sh("replay", "r", "--", *agent("legacy", server, "add 1 5", "order", "add 1 2"))
    assert done.status == 3
    assert done.out.startswith("error:") and "$.params.arguments.b" in done.out
    assert done.out.endswith(recorded.out)
    done = sh("replay", "r", "--", *agent("legacy", server, "order", "add 1 2"), env={"SIZE": "small"})
    assert done.status == 3
    assert done.out.startswith("asked Which size?\nerror:") and "$.result.content.size" in done.out
    assert done.out.endswith("\n3\n")


def test_a_miss_says_when_its_call_was_recorded_in_another_session(sh):
    def sessions(*calls):
        return "sh", "-c", "; ".join(shlex.join(map(str, agent("legacy", server, call))) for call in calls)

    with serving(sh, "sse") as server:
        sh("record", "r", "--", *sessions("add 1 2", "add 3 4")).ok()
    swapped = sh("replay", "r", "--", *sessions("add 3 4", "add 1 2"))
    assert (swapped.status, swapped.out.count("This very call was recorded in another session")) == (3, 2)
    assert ("order in which they connect" in swapped.err, "--on-miss accept" in swapped.err) == (True, False)
    changed = sh("replay", "r", "--", *sessions("add 3 5"))
    assert (changed.status, "another session" in changed.err) == (3, False)


@pytest.mark.cold
def test_a_killed_recorder_keeps_what_the_get_stream_had_brought(sh):
    with serving(sh, "http") as server, sh.tap("record", "r") as tap:
        words = agent("legacy", server, "restock", "wait")
        with subprocess.Popen(words, env=sh.env | tap.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
            assert [client.stdout.readline().decode().strip() for _ in RESTOCKED] == RESTOCKED
            eventually(lambda: b"list_changed" in sh.stored_bytes())
            eventually(lambda: all(s.ended for s in sh.store.read("r").steps if s.request.method == "POST"))
            tap.process.kill()
            client.kill()
    done = sh("replay", "r", "--", *agent("legacy", server, "restock"))
    assert done.out.splitlines() == RESTOCKED


@pytest.mark.slow
def test_a_miss_starts_the_server_late_and_is_kept_beside_the_http_calls(sh, provider):
    before = ("add 1 2", f"get {provider.http}")
    sh("record", "r", "--", *agent("legacy", STDIO, *before)).ok()
    take_log(sh)
    for flags, noted in ((("--on-miss", "record"), ["started", "add 3 4"]), (("--require-all",), [])):
        done = sh("replay", "r", *flags, "--", *agent("legacy", STDIO, "add 3 4", *before)).ok()
        assert done.out.splitlines() == ["7", "3", "got 200"]
        assert (take_log(sh), provider.connections) == (noted, 1)


def test_a_late_server_is_told_the_handshake_and_nothing_else_that_the_run_answered(sh):
    opening = ("initialize", "notifications/initialized", "old")
    sh("record", "r", "--", *SHIM, input=calls(*opening)).ok()
    take_log(sh)
    done = sh("replay", "r", "--on-miss", "live", "--", *SHIM, input=calls(*opening, "new")).ok()
    assert answers(done) == [(1, {"to": "initialize"}), (3, {"to": "old"}), (4, {"to": "new"})]
    assert [json.loads(line)["method"] for line in take_log(sh)] == [*opening[:2], "new"]


def test_recording_keeps_every_line_and_its_order_even_if_it_is_not_json(sh):
    sent = b"not JSON\n" + calls(*(f"call{number}" for number in range(20)))
    direct = sh.run(*PLAIN, input=sent).ok()
    take_log(sh)
    recorded = sh("record", "r", "--", *SHIM, input=sent).ok()
    assert (recorded.out, take_log(sh)) == (direct.out, sent.decode().splitlines())
    assert "a word on stderr" in recorded.err
    assert not any(step.ending.is_fault for step in sh.store.open("r").steps)
    assert STDIO_HEADER.encode() not in sh.stored_bytes()
    replayed = sh("replay", "r", "--require-all", "--", *SHIM, input=sent).ok()
    assert answers(replayed) == answers(direct)


@pytest.mark.cold
def test_with_no_tap_the_server_takes_the_place_of_the_process(sh):
    with sh.start("mcp", *PLAIN, "--name", stdin=subprocess.PIPE) as shim:
        shim.stdin.write(calls("spawn", "crash"))
        shim.stdin.close()
        assert shim.stdout.readline().decode().strip() == BANNER
        pid, child = json.loads(shim.stdout.readline())["result"]
        os.kill(child, 9)
    assert (pid, shim.returncode) == (shim.pid, 7)


def test_a_tap_that_is_named_and_gone_is_an_error(sh):
    with sh.tap("record", "r") as tap:
        pass
    (marker := sh.folder / "wiretape-tap").mkdir()
    (marker / "url").write_text(tap.url)
    for env in ({"WIRETAPE_URL": tap.url}, {"PATH": str(marker)}):
        done = sh.run(*SHIM, env=env, input=calls("one"))
        assert (done.status, done.out, take_log(sh)) == (2, "", [])
        assert f"cannot reach the tap at {tap.url}" in done.err


def test_the_server_is_not_pointed_at_the_tap(sh):
    done = sh("record", "r", "--", *SHIM, input=calls("environment"), env={"MINE": "kept"}).ok()
    [(_, environment)] = answers(done)
    assert environment["MINE"] == "kept"
    assert not {"WIRETAPE_URL", "HTTPS_PROXY", "http_proxy", "NO_PROXY", "SSL_CERT_FILE"} & environment.keys()
    assert environment["PATH"] == sh.env["PATH"]


@pytest.mark.parametrize(
    ("server", "status", "said"),
    [(PLAIN, 7, "ended with status 7"), (["no-such-server"], 2, "cannot run no-such-server")],
)
def test_a_server_that_dies_or_cannot_start_does_so_in_replay_too(sh, server, status, said):
    for verb in ("record", "replay"):
        with sh.start(verb, "r", "--", *WIRETAPE, "mcp", "--", *server, stdin=subprocess.PIPE) as process:
            process.stdin.write(calls("crash"))
            process.stdin.flush()
            assert process.wait(30) == status
            err = process.stderr.read().decode()
        assert "Traceback" not in err
        assert (said if verb == "record" else f"ended with status {status}") in err


def test_a_busy_server_and_its_children_end_with_the_bridge(sh):
    with sh.tap("record", "r") as tap, sh.start("mcp", *PLAIN, env=tap.env, stdin=subprocess.PIPE) as shim:
        shim.stdin.write(calls("spawn", "hang"))
        shim.stdin.flush()
        shim.stdout.readline()
        pids = json.loads(shim.stdout.readline())["result"]
        assert all(map(is_running, pids))
        shim.terminate()
        assert shim.wait(30) == 143
        assert eventually(lambda: not any(map(is_running, pids)))


def test_only_the_holder_of_the_ticket_can_start_the_server():
    session = ServerSession(["no-such-server"], {}, print)
    with Back(session) as back, closing(http.client.HTTPConnection(*back.server_address)) as connection:
        connection.request("POST", "/", calls("one"), {STDIO_HEADER: back.ticket[:-1]})
        assert (connection.getresponse().status, session.finish()) == (403, 0)


@pytest.mark.parametrize(
    ("command", "target"),
    [
        ("/opt/a/.venv/bin/python3.12 -u /opt/a/shop.py", "/shop.py"),
        ("uv run --python 3.13 ./shop.py", "/shop.py"),
        (r"C:\Python\python.exe -m shop --root=C:\data\docs", "/shop?arg=--root%3Ddocs"),
        ("npx -y @scope/files /srv/docs/", "/@scope/files?arg=docs"),
        ("uv --directory /srv/weather run server.py", "/server.py?arg=weather"),
        ("shop --api-key hunter2", "/shop?arg=--api-key&arg=%5Bredacted:credential%5D"),
    ],
)
def test_a_server_is_named_without_its_launcher_its_folders_or_its_credentials(command, target):
    assert server_target(command.split()).path == target
    assert server_target(command.split(), "my shop") == ServerTarget("/my%20shop", "")


@pytest.mark.slow
def test_servers_of_one_name_keep_their_own_answers_in_any_order_and_in_another_checkout(sh):
    def script(checkout, *servers):
        shims = (shlex.join([*WIRETAPE, "mcp", "sh", f"{sh.folder}/{checkout}/{each}/server.sh"]) for each in servers)
        return "sh", "-c", "; ".join(f"{shim} < call" for shim in shims)

    def said(done):
        return [answer.get("result", "miss") for answer in map(json.loads, done.out.splitlines())]

    (sh.folder / "call").write_bytes(calls("who"))
    for name in ("shop", "weather"):
        (folder := sh.folder / "old" / name).mkdir(parents=True)
        answer = json.dumps({"jsonrpc": "2.0", "id": 1, "result": name})
        (folder / "server.sh").write_text(f"read line; echo '{answer}'; read line || true")
    assert said(sh("record", "r", "--", *script("old", "shop", "weather")).ok()) == ["shop", "weather"]
    done = sh("replay", "r", "--", *script("new", "bank", "weather", "shop"))
    assert (done.status, said(done)) == (3, ["miss", "weather", "shop"])
    assert "header x-wiretape-folders" in done.err


@pytest.mark.parametrize(
    ("command", "working"),
    [
        ("python /{root}/{own}/src/server.py", "/{root}"),
        ("/{root}/{own}/.venv/bin/python -m server", "/{root}"),
        ("{own}/server", "/{root}"),
        ("files --root=/{root}/{own}/docs/", "/"),
        ("python server.py", "/{root}/{own}"),
    ],
)
def test_folders_choose_between_namesakes_and_do_not_count_for_a_server_alone(command, working):
    def tags(**names):
        return folder_tags(command.format(**names).split(), working.format(**names))

    one, two = (tags(root="home/ann/app", own=own) for own in ("one", "two"))
    assert [nearest(tags(root="ci", own=own), {one, two}) for own in ("two", "one")] == [two, one]
    stranger = tags(root="ci", own="three")
    assert nearest(stranger, {one, two}) == stranger
    assert (nearest(stranger, {one}), nearest(stranger, {""})) == (one, "")
