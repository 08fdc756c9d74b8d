import asyncio
import hashlib
import socket

import httpx
import pytest

from support.http2_provider import Http2Provider
from support.provider import nonce
from support.runs import write_run

LARGE = hashlib.shake_128().digest(6_000_000)


async def answer(stream):
    body = await stream.body()
    stream.head(("x-got", hashlib.sha256(body).hexdigest()), ("set-cookie", "a="), ("set-cookie", "b="))
    await stream.send(LARGE if body else nonce().encode())
    if stream.path == "/cut":
        await asyncio.sleep(0.05)
        stream.reset()
    else:
        stream.end(("x-sum", "7"))


def test_a_run_recorded_over_http2_replays_to_a_client_of_either_version(sh):
    def client(tap, http2=True):
        with tap.httpx(http2=http2) as session:
            answers = [session.get(provider.https), session.post(provider.https, content=iter([LARGE]))]
            with pytest.raises(httpx.TransportError):
                session.get(provider.https + "/cut")
        assert {got.http_version for got in answers} == {"HTTP/2" if http2 else "HTTP/1.1"}
        return [(got.content, got.headers["x-got"], got.headers.get_list("set-cookie")) for got in answers]

    with Http2Provider(answer) as provider:
        live, again = sh.both_ways(client)
    assert again == live
    assert live[1][:2] == (LARGE, hashlib.sha256(LARGE).hexdigest())
    first = sh.store.open("r").steps[0]
    assert (first.request.http, first.response.trailers) == ("2", (("x-sum", "7"),))
    with sh.tap("replay", "r") as tap:
        assert client(tap, http2=False) == live


def test_an_upload_over_the_limit_is_answered(sh):
    write_run(sh.store, "r", [])
    with sh.tap("replay", "r", "--max-body", "1MiB") as tap, tap.httpx(http2=True) as session:
        assert session.post("https://a.test/", content=LARGE).status_code == 413


def test_a_miss_and_a_head_request_over_http2(sh):
    headers = (("Content-Length", "5"), ("Connection", "keep-alive"))
    write_run(sh.store, "r", [(b"", b"")], url="https://a.test/", method="HEAD", response_headers=headers)
    with sh.tap("replay", "r") as tap, tap.httpx(http2=True) as session:
        assert session.head("https://a.test/").headers["content-length"] == "5"
        assert "never recorded" in session.get("https://a.test/other").json()["message"]
        with socket.create_connection(tap.address) as broken:
            broken.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + b"\0\0\1\1\4\0\0\0\0\xff")
            assert broken.makefile("rb").read()
        assert session.head("https://a.test/").status_code == 400
