"""Recording changes nothing, and loses nothing."""

import base64
import hashlib
import resource
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import botocore.auth
import botocore.awsrequest
import botocore.credentials
import pytest

import wiretape_addon
from support.provider import model, openai_events
from support.shell import eventually
from wiretape_store.step import Ending


def test_a_signed_request_reaches_the_provider_untouched(sh, provider):
    target = "/model/a%3Ab/./c//d?x=%7e&a=1+2"
    request = botocore.awsrequest.AWSRequest("POST", provider.https + target, {"aCCept-Encoding": "br"}, b"{ }")
    botocore.auth.SigV4Auth(botocore.credentials.Credentials("AKIDDUMMY", "dummy", "tok3n"), "s", "r").add_auth(request)
    headers = [("Host", f"localhost:{provider.port}"), *request.headers.items()]
    headers += [("Expect", "100-continue"), ("Content-Length", "3")]
    with sh.tap("record", "r") as tap:
        tap.ask(provider.https + target, b"{ }", headers)
    (call,) = provider.calls
    assert (call.target, call.headers, call.body) == (target, headers, b"{ }")
    assert not any(secret in sh.stored_bytes() for secret in (b"AKIDDUMMY", b"tok3n", b"Signature="))


def test_each_event_reaches_the_agent_before_the_next_is_sent(sh, provider):
    received = threading.Semaphore(0)

    def events():
        for number in range(3):
            yield b"data: %d\n\n" % number
            assert received.acquire(timeout=20)

    provider.answer = lambda call: call.stream(events())
    with sh.tap("record", "r") as tap:
        connection, _ = tap.connect(provider.https)
        connection.request("GET", "/")
        response = connection.getresponse()
        for number in range(3):
            assert response.read1() == b"data: %d\n\n" % number
            received.release()
    assert [chunk.size for chunk in sh.store.open("r").steps[0].response.body.chunks] == [9, 9, 9]


def test_a_step_whose_client_left_after_the_last_event_replays_whole(sh, provider):
    events = openai_events(["a", "b"])

    def answer(call):
        call.stream(events, end=False)
        call.wait_for_hang_up()

    provider.answer = answer
    with sh.tap("record", "r") as tap:
        connection, _ = tap.connect(provider.https)
        connection.request("GET", "/")
        with connection.getresponse() as response:
            while b"[DONE]" not in response.readline():
                pass
        connection.close()
        eventually(lambda: [step for step in sh.store.open("r").steps if step.ending is Ending.CLIENT_LEFT])
    with sh.tap("replay", "r") as tap:
        assert tap.ask(provider.https).body == b"".join(events)


def test_an_upstream_proxy_is_used_with_its_password_and_its_no_proxy(sh, provider):
    proxy = provider.http.replace("//", "//ann:p%40ss@")
    with sh.tap("record", "r", env={"HTTPS_PROXY": proxy, "http_proxy": proxy, "NO_PROXY": "x.test,localhost"}) as tap:
        urls = ["https://api.example.test/a", "http://api.example.test/b", provider.https + "/c"]
        assert [tap.ask(url).status for url in urls] == [200] * 3
    login = "Basic " + base64.b64encode(b"ann:p@ss").decode()
    (connect,) = provider.connects
    assert (connect.target, connect.header("proxy-authorization")) == ("api.example.test:443", login)
    seen = [(call.target, call.header("proxy-authorization")) for call in provider.calls]
    assert seen == [("/a", None), (urls[1], login), ("/c", None)]
    assert [step.request.url for step in sh.store.open("r").steps] == urls


def test_a_providers_certificate_is_verified(sh, provider):
    with sh.tap("record", "r", env={"WIRETAPE_UPSTREAM_CA": ""}) as tap, pytest.raises(ConnectionError):
        tap.ask(provider.https)
    assert provider.calls == []
    assert sh.store.open("r").steps[0].ending is Ending.HANDSHAKE_FAILED
    assert "--upstream-ca" in tap.done.err


@pytest.mark.cold
def test_a_killed_recorder_leaves_its_steps_and_the_request_that_hung(sh, provider):
    provider.answer = lambda call: call.wait_for_hang_up() if call.target == "/hang" else model(call)
    with sh.tap("record", "r") as tap:
        hanging, _ = tap.connect(provider.https)
        hanging.request("POST", "/hang", b"why")
        live = [tap.ask(provider.https, [n]) for n in range(20)]
        eventually(lambda: sum(step.request.body.size > 0 for step in sh.store.open("r").steps) == 21)
        assert "recording" in sh("ls").out
        assert "another process" in sh("record", "r", "--overwrite", "--", "true").err
        tap.process.kill()
    hung = next(step for step in sh.store.open("r").steps if step.request.url.endswith("/hang"))
    assert (hung.request.body.read(), hung.ending) == (b"why", Ending.OPEN)
    assert "interrupted" in sh("ls").out
    with sh.tap("replay", "r") as tap:
        assert [tap.ask(provider.https, [n]) for n in range(20)] == live


@pytest.mark.cold
def test_a_full_disk_is_a_loud_failure_and_keeps_the_run_it_was_to_replace(sh, provider):
    sh("record", "r", "--", "curl", "-s", provider.https).ok()
    digest = sh.store.open("r").digest
    with sh.tap("record", "r", "--overwrite") as tap:
        resource.prlimit(tap.process.pid, resource.RLIMIT_FSIZE, (6000, 6000))
        assert all(tap.ask(provider.https, [hashlib.sha256(bytes(n)).hexdigest()]).status == 200 for n in range(30))
    assert tap.done.status == 2
    assert "File too large" in tap.done.err
    assert "is incomplete" in tap.done.err
    assert sh.store.open("r").digest == digest
    assert sh.store.open("last").closing is None


@pytest.mark.slow
def test_eight_recorders_share_a_store(sh, provider):
    (sh.folder / "document").write_bytes(base64.b64encode(hashlib.shake_128().digest(300_000)))

    def curl(n):
        return "curl", "-s", "--data-binary", "@document", f"{provider.https}/{n}"

    with ThreadPoolExecutor(8) as pool:
        live = list(pool.map(lambda n: sh("record", f"team/r{n}", "--", *curl(n)).ok().out, range(8)))
    assert "checked 8 runs: all sound" in sh("verify").ok().out
    assert sh("replay", "team/r5", "--", *curl(5)).ok().out == live[5]
    assert sum(path.stat().st_size for path in sh.store.objects.folder.iterdir()) < 400_000


def test_the_addon_loads_in_stock_mitmdump(sh, provider):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = [Path(sys.executable).with_name("mitmdump"), "-s", Path(wiretape_addon.__file__).with_name("script.py")]
    words += ["--listen-host", "127.0.0.1", "-p", str(port), "--set", "wiretape_run=stock"]
    words += ["--set", f"ssl_verify_upstream_trusted_ca={sh.provider_ca}"]
    curl = ("curl", "-sS", "-H", "x-api-key: hunter2", provider.https + "/x")
    with subprocess.Popen(words, cwd=sh.folder, env=sh.env) as mitmdump:
        try:
            eventually(lambda: "stock" in sh.store)
            ca = str(sh.folder / "home/.mitmproxy/mitmproxy-ca-cert.pem")
            live = sh.run(*curl, env={"HTTPS_PROXY": f"http://127.0.0.1:{port}", "CURL_CA_BUNDLE": ca}).ok()
            time.sleep(0.1)
        finally:
            mitmdump.send_signal(signal.SIGTERM)
    assert sh.store.open("stock").closing
    assert b"hunter2" not in sh.stored_bytes()
    assert sh("replay", "stock", "--", *curl).ok().out == live.out


def test_no_session_ticket_arrives_while_the_client_writes_its_request(sh, provider):
    with sh.tap("record", "r") as tap:
        connection, _ = tap.connect(provider.https)
        connection.connect()
        assert tap.ask(provider.https).status == 200  # The tap has had its turn.
        assert select.select([connection.sock], [], [], 0)[0] == []
        connection.request("GET", "/")
        assert connection.getresponse().status == 200
