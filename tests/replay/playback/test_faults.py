"""A client meets the same kind of failure live and in replay, and never a page that a proxy made up."""

import socket
import time

import httpx
import pytest

from support.shell import WIRETAPE
from wiretape_store.format.run_header import RunHeader
from wiretape_store.step import Ending
from wiretape_store.writing.writer import RunWriter

EVENT = b'data: {"tool": {"done": true, "type": "message_stop"}}\n\n'


def attempt(client, url, **options):
    """The status, the bytes that arrived, and how it failed."""
    status, body = None, b""
    try:
        with client.stream(options.pop("method", "POST"), url, **{"content": b"q"} | options) as response:
            status = response.status_code
            for part in response.iter_bytes():
                body += part
    except httpx.TransportError as error:
        return status, body, type(error).__name__
    return status, body, None


def misbehave(call):
    how = call.target[1:]
    if how.startswith("stream"):
        call.stream([EVENT], end=False)
    elif how.startswith("sized"):
        call.head(200, [("Content-Length", 10)])
        call.send(b"half")
    elif how.startswith("unframed"):
        call.head(200)
        call.send(b"half")
    elif how.startswith("garbage"):
        call.send(b"nonsense\r\n\r\n")
    if how.endswith("silence"):
        call.wait_for_hang_up()
    call.reset() if how.endswith("reset") else (time.sleep(0.05), call.close())


CASES = {
    "reset": Ending.RESET,
    "close": Ending.CLOSED,
    "garbage": Ending.CLOSED,
    "stream-reset": Ending.RESET,
    "stream-close": Ending.CLOSED,
    "sized-reset": Ending.RESET,
    "sized-close": Ending.CLOSED,
    "unframed-reset": Ending.RESET,
}


@pytest.mark.parametrize("http2", [False, True])
def test_faults_are_steps(sh, provider, http2):
    with socket.create_server(("127.0.0.1", 0)) as free:
        nobody = f"https://localhost:{free.getsockname()[1]}/"
    # The provider's certificate is not for its address.
    urls = [f"{provider.https}/{how}" for how in CASES] + [nobody, f"https://127.0.0.1:{provider.port}/"]

    def client(tap):
        with tap.httpx(http2=http2) as session:
            return [attempt(session, url) for url in urls]

    provider.answer = misbehave
    live, again = sh.both_ways(client)
    assert again == live
    assert all(failure for _, _, failure in live)
    assert [body for _, body, _ in live[3:8]] == [EVENT] * 2 + [b"half"] * 3
    assert [step.ending for step in sh.store.open("r").steps] == [
        *CASES.values(),
        Ending.REFUSED,
        Ending.HANDSHAKE_FAILED,
    ]


def test_a_failed_look_up_is_a_step(sh):
    """In a network namespace, where there is no resolver to ask."""
    curl = "curl -s -o /dev/null -w '%{http_code} %{exitcode}' https://nowhere.invalid/; true"
    inside = ("unshare", "-rn", "sh", "-c", 'python3 -c "$0" && exec "$@"', LOOPBACK_UP, *WIRETAPE)
    if sh.run("unshare", "-rn", "true").status:
        pytest.skip("there are no network namespaces here")
    live = sh.run(*inside, "record", "r", "--", "sh", "-c", curl).ok()
    assert live.out.startswith("000")
    assert sh.store.open("r").steps[0].ending is Ending.LOOKUP_FAILED
    assert sh("replay", "r", "--", "sh", "-c", curl).ok().out == live.out


LOOPBACK_UP = "import fcntl, socket, struct; fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH22x', b'lo', 1))"


@pytest.mark.parametrize("http2", [False, True])
@pytest.mark.parametrize("flags", [(), ("--on-miss", "live")])
def test_reset_then_500_then_200(sh, provider, http2, flags):
    answers = iter([lambda call: call.reset(), lambda call: call.reply(b"no", 500), lambda call: call.reply(b"yes")])
    provider.answer = lambda call: next(answers)(call)

    def client(tap):
        with tap.httpx(http2=http2) as session:
            return [attempt(session, provider.https) for _ in range(3)]

    live, again = sh.both_ways(client, *flags)
    assert again == live
    assert [status for status, _, _ in live] == [None, 500, 200]


def test_a_provider_that_comes_back_is_reached_on_the_same_http2_connection(sh, provider):
    """And a streamed upload, which never became whole while it was refused, replays in its turn."""
    listener = socket.socket()
    listener.bind(("127.0.0.1", 0))
    url = f"https://localhost:{listener.getsockname()[1]}/"

    def client(tap):
        with tap.httpx(http2=True) as session:
            first = attempt(session, url, content=iter([b"a", b"b"]))
            provider.also_on(listener)
            return first, attempt(session, url, content=iter([b"a", b"b"]))

    live, again = sh.both_ways(client)
    assert again == live
    assert (live[0][0], live[1][0], provider.calls[0].body) == (None, 200, b"ab")


@pytest.mark.slow
def test_a_client_that_gave_up_does_so_again(sh, provider):
    def client(tap):
        with tap.httpx(timeout=httpx.Timeout(30, read=1.5)) as session:
            return [attempt(session, f"{provider.http}/{how}") for how in ("silence", "stream-silence")]

    provider.answer = misbehave
    live, again = sh.both_ways(client)
    assert again == live == [(None, b"", "ReadTimeout"), (200, EVENT, "ReadTimeout")]


@pytest.mark.slow
def test_a_client_that_wants_more_than_was_recorded_gets_a_cut_and_a_miss(sh, provider):
    provider.answer = misbehave
    url = provider.http + "/stream-silence"
    with sh.tap("record", "r") as tap, tap.httpx() as session, session.stream("POST", url, content=b"q") as response:
        next(response.iter_bytes())
    with sh.tap("replay", "r") as tap, tap.httpx() as session:
        assert attempt(session, url) == (200, EVENT, "RemoteProtocolError")
    assert (tap.done.status, "this client waits on" in tap.done.err) == (3, True)


def test_interim_responses_and_trailers_hang_nobody(sh, provider):
    def answer(call):
        call.send(b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP/1.1 102 Processing\r\n\r\n")
        call.stream([b"body"], end=False)
        call.send(b"0\r\nX-Sum: 7\r\n\r\n")

    def client(tap):
        curl = ("curl", "-sS", "-D-", provider.https)
        return [sh.run(*curl, version, env=tap.env).ok().out.lower() for version in ("--http1.1", "--http2")]

    provider.answer = answer
    for outputs in sh.both_ways(client):
        assert [("body" in out, "x-sum: 7" in out) for out in outputs] == [(True, True)] * 2


def test_a_tunnel_that_is_not_http_passes_is_named_and_is_a_miss_in_replay(sh):
    with socket.create_server(("127.0.0.1", 0)) as server:

        def greet(tap):
            sock = socket.create_connection(tap.address, timeout=20)
            sock.sendall(b"CONNECT localhost:%d HTTP/1.1\r\n\r\n" % server.getsockname()[1])
            sock.recv(100)
            sock.sendall(b"SSH-2.0-test\r\n")
            return sock

        with sh.tap("record", "r") as tap, greet(tap), server.accept()[0] as peer:
            assert peer.recv(100) == b"SSH-2.0-test\r\n"
        assert "not HTTP, so tunnelled and not recorded: localhost" in tap.done.err
        assert "not recorded (not HTTP): localhost" in sh("show", "r").out
        with sh.tap("replay", "r") as tap, greet(tap) as sock:
            sock.recv(100)
    assert (tap.done.status, "--pass localhost" in tap.done.err) == (3, True)


def test_past_a_limit_recording_lets_the_traffic_through_and_marks_the_step(sh, provider):
    provider.answer = lambda call: call.reply(bytes(5000) if call.target == "/down" else b"ok")
    asks = [("/up", bytes(5000), {}), ("/down", b"", {}), ("/head", b"", {"x": "y" * 3000}), ("/deep", b"[" * 99, {})]
    limits = ("--max-body", "4KiB", "--max-headers", "2KiB", "--max-json-depth", "50")

    def client(tap):
        return [tap.ask(provider.https + path, body, headers) for path, body, headers in asks]

    with sh.tap("record", "r", *limits) as tap:
        assert [len(got.body) for got in client(tap)] == [2, 5000, 2, 2]
    assert all(f"step {number} (" in tap.done.err for number in (1, 2, 3, 4))
    assert sh("show", "r").out.count("cannot be replayed") == 4
    with sh.tap("replay", "r", *limits) as tap:
        refused = client(tap)
    assert [got.status for got in refused] == [413, 400, 431, 400]
    assert all("limit of" in got.json()["message"] for got in refused)
    assert "CONNECT" not in refused[2].json()["message"]
    assert "4 misses" in tap.done.err


def test_an_answer_that_came_before_the_upload_was_whole_replays(sh):
    writer = RunWriter(sh.store, "r", RunHeader())
    step = writer.begin(0, "POST", "http://a.test/", ())
    step.data(1, "request", b"the beginning")
    step.respond(2, 413, "", ())
    step.end(3, Ending.COMPLETE)
    writer.close(4)
    with sh.tap("replay", "r") as tap:
        assert [tap.ask("http://a.test/", body).status for body in (b"another", b"the beginning and more")] == [
            400,
            413,
        ]
