"""HTTP/1 as clients really speak it, recorded and then replayed."""

import socket
import ssl
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.runs import write_run
from wiretape_protocols.wire.encodings import encode
from wiretape_replay.server.http1_parsing import ChunkedBody, parse_head, split_length
from wiretape_replay.tap.request import BadRequest

PLAIN = "http://api.example.test/x"


def exchange(tap, data):
    with socket.create_connection(tap.address, timeout=20) as sock:
        sock.sendall(data)
        return sock.makefile("rb").read()


def test_bodiless_answers_and_repeated_headers_on_one_kept_alive_connection(sh, provider):
    def answer(call):
        status = int(call.target[1:])
        extra = [("Set-Cookie", "a=; Path=/"), ("X-Odd", "caf\xe9"), ("Set-Cookie", "b=; Path=/")]
        return call.reply(b"hello", status, extra) if status in (200, 302) else call.head(status, extra)

    def client(tap):
        connection, _ = tap.connect(provider.https)
        results = []
        for method, target in [("HEAD", "/200"), ("GET", "/204"), ("GET", "/304"), ("PURGE", "/302"), ("GET", "/200")]:
            connection.request(method, target)
            response = connection.getresponse()
            results.append((response.status, response.reason, response.getheaders(), response.read()))
            assert not response.will_close
        return results

    provider.answer = answer
    live, again = sh.both_ways(client)
    assert again == live
    assert ("Content-Length", "5") in again[0][2]


def test_uploads_that_are_chunked_compressed_binary_or_wait_for_continue(sh, provider):
    (sh.folder / "upload").write_bytes(bytes(range(256)) * 8000)

    def client(tap):
        curl = ("curl", "-sS", "--expect100-timeout", "500", "-H", "Expect: 100-continue", provider.https)
        return [
            tap.ask(provider.https, iter([b"\xff\x00", b"more"])).body,
            tap.ask(provider.https, encode(b"[1]", ["zstd"]), {"Content-Encoding": "zstd"}).body,
            sh.run(*curl, "--data-binary", "@upload", env=tap.env).ok().out,
            sh.run(*curl, "--data-binary", "small", env=tap.env).ok().out,
            sh.run(*curl, "-F", "file=@upload", env=tap.env).ok().out,
        ]

    live, again = sh.both_ways(client)
    assert again == live
    assert [step.request.body.read() for step in sh.store.open("r").steps[:2]] == [b"\xff\x00more", b"[1]"]


def test_headers_and_bytes_agree_after_decoding(sh, provider):
    text = b"the same words " * 500

    def answer(call):
        name = call.target[1:]
        body = text if name == "lying" else encode(text, [name])
        call.reply(body, headers=[("Content-Encoding", name.replace("lying", "gzip")), ("x-amz-crc32", "1")])

    names = ["gzip", "deflate", "br", "zstd"]

    def client(tap):
        asked = [tap.ask(f"{provider.https}/{name}", headers={"Accept-Encoding": name}) for name in names]
        return asked, tap.ask(provider.https + "/gzip"), tap.ask(provider.https + "/lying")

    provider.answer = answer
    (live, _, lying), (again, unasked, lying_again) = sh.both_ways(client)
    assert [got.body for got in live] == [encode(text, [name]) for name in names]
    assert [(got.body, got.headers) for got in again] == [(text, [("Content-Length", str(len(text)))])] * 4
    assert (unasked.header("content-encoding"), unasked.body) == ("gzip", encode(text, ["gzip"]))
    assert lying_again == lying


def test_a_stream_keeps_its_chunks_and_with_speed_its_pace(sh, provider):
    provider.answer = lambda call: call.stream([b"one", b"two", b"three"], gap=0.15)
    request = f"GET {provider.http}/ HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n".encode()

    def client(tap):
        started = time.monotonic()
        return exchange(tap, request).partition(b"\r\n\r\n")[2], time.monotonic() - started

    _, (body, took) = sh.both_ways(client, "--speed", "0.5")
    chunks = sh.store.open("r").steps[0].response.body.chunks
    assert body == b"3\r\none\r\n3\r\ntwo\r\n5\r\nthree\r\n0\r\n\r\n"
    assert took >= 2 * (chunks[-1].at - chunks[0].at) / 1e6 > 0


@pytest.fixture
def replaying(sh):
    chunks = {"response_headers": ()}
    write_run(sh.store, "r", [(b"hi", (b"a", b"b"), chunks), (b"hi", b"c", {"url": PLAIN + "/%C3%A9"})], url=PLAIN)
    with sh.tap("replay", "r", "--reuse", "--max-body", "1KiB") as tap:
        yield tap


def post(extra=b"", target=b"/http/api.example.test/x", version=b"1.1", body=b"Content-Length: 2\r\n\r\nhi"):
    return b"POST %b HTTP/%b\r\nHost: localhost\r\n%b%b" % (target, version, extra, body)


CLOSE = b"Connection: close\r\n"
CHUNKED = b"Transfer-Encoding: chunked\r\n\r\n1;x=y\r\nh\r\n1\r\ni\r\n0\r\nTrailer: 1\r\n\r\n"


def test_odd_but_lawful_requests_are_answered(replaying):
    answer = b"1\r\na\r\n1\r\nb\r\n0\r\n\r\n"
    java = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\n"
    pipelined = post(java) + post(body=CHUNKED) + b"\r\n" + post(CLOSE, body=b"content-length:2\r\n\r\nhi")
    assert exchange(replaying, pipelined).count(answer) == 3
    assert exchange(replaying, post(version=b"1.0")).endswith(b"\r\n\r\nab")
    assert b"\r\nc\r\n" in exchange(replaying, post(CLOSE, "/http/api.example.test/x/é".encode()))
    assert exchange(replaying, b"CONNECT api.example.test:80 HTTP/1.1\r\n\r\n" + post(CLOSE, b"/x")).endswith(answer)


def test_bad_requests_are_refused_with_the_cause_and_harm_no_other(replaying):
    stalled = socket.create_connection(replaying.address)
    stalled.sendall(post()[:-1])
    for request, status, cause in [
        (b"\x16\x03\x01 hello", b"400", b"not an HTTP/1 request"),
        (post(b"Bad Name: 1\r\n"), b"400", b"malformed"),
        (post(b"Content-Length: 5\r\n"), b"400", b"twice"),
        (post(body=b"Transfer-Encoding: chunked\r\n\r\nzz\r\n"), b"400", b"malformed"),
        (post(target=b"/v1/chat"), b"404", b"/https/api.openai.com"),
        (post(b"X: " + b"y" * 70_000 + b"\r\n"), b"431", b"64 KiB"),
        (post(body=b"Content-Length: 9999999999\r\n\r\n"), b"413", b"1 KiB"),
    ]:
        with socket.create_connection(replaying.address, timeout=20) as sock:
            sock.sendall(request)
            answer = sock.recv(65536)
        assert (answer[9:12], cause in answer) == (status, True), answer
    assert replaying.ask(PLAIN, encode(bytes(10**6), ["gzip"]), {"Content-Encoding": "gzip"}).status == 413
    assert replaying.ask(PLAIN, b"hi").body == b"ab"


def test_a_client_hello_sent_together_with_the_connect(replaying):
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    tls = replaying.context.wrap_bio(incoming, outgoing, server_hostname="h.test")
    with pytest.raises(ssl.SSLWantReadError):
        tls.do_handshake()
    with socket.create_connection(replaying.address, timeout=20) as sock, sock.makefile("rb") as reader:
        sock.sendall(b"CONNECT h.test:443 HTTP/1.1\r\n\r\n" + outgoing.read())
        assert b" 200 " in reader.readline() + reader.readline()
        incoming.write(reader.read1())
        tls.do_handshake()
    assert tls.getpeercert()["subjectAltName"] == (("DNS", "h.test"),)


def test_a_miss_has_the_form_that_sdks_show_and_do_not_retry(replaying):
    got = replaying.ask(PLAIN, {"jsonrpc": "2.0", "id": 7})
    assert (got.status, got.header("x-should-retry"), got.header("x-amzn-errortype")) == (400, "false", "ReplayMiss")
    message = got.json()["message"]
    error = {"type": "replay_miss", "code": 400, "status": "REPLAY_MISS", "message": message}
    assert got.json() == {"type": "error", "message": message, "jsonrpc": "2.0", "id": 7, "error": error}


def test_a_line_break_in_a_recorded_header_does_not_become_a_header(sh):
    write_run(sh.store, "r", [(b"", b"")], url=PLAIN, response_headers=(("x", "1\r\ninjected: €"), ("a\nb", "c")))
    with sh.tap("replay", "r") as tap:
        assert [name for name, _ in tap.ask(PLAIN, b"").headers] == ["x", "Transfer-Encoding"]


SCRAPS = [b"POST / HTTP/1.1\r\n", b"\r\n", b"Content-Length: ", b"Transfer-Encoding: chunked", b"1", b"0", b": "]


@given(st.lists(st.sampled_from(SCRAPS) | st.binary(max_size=4)).map(b"".join))
def test_the_parsers_answer_any_bytes_with_a_result_or_a_refusal(data):
    try:
        assert parse_head(split_length(SCRAPS[0] + data + b"\r\n\r\n")[0]).method == "POST"
        assert len(ChunkedBody().feed(data + b"0")[0]) <= len(data)
    except BadRequest as error:
        assert error.status in (400, 501)
