import json
import threading
from contextlib import ExitStack, suppress

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect
from websockets.sync.server import serve

from support.provider import AUTHORITY, nonce
from support.secrets import EMAIL, KEY


def realtime(socket):
    socket.send(json.dumps({"type": "session.created"}))
    with suppress(ConnectionClosed):
        for message in socket:
            if message == "bye":
                socket.close(4001, "so long")
            elif message == "no code":
                socket.close(None)
            elif message == "cut":
                socket.socket.shutdown(2)
            else:
                socket.send(message[::-1] if isinstance(message, bytes) else f"{message} {nonce()}")
                socket.send(nonce())


@pytest.fixture
def url():
    def guard(connection, request):
        return connection.respond(401, "no") if request.path == "/closed" else None

    context = AUTHORITY.server_context("localhost", ("http/1.1",))
    with serve(realtime, "127.0.0.1", 0, ssl=context, process_request=guard, subprotocols=["realtime"]) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"wss://localhost:{server.socket.getsockname()[1]}"


def open_socket(tap, url, key=KEY):
    return connect(url, proxy=tap.url, ssl=tap.context, subprotocols=["realtime", f"openai-insecure-api-key.{key}"])


def talk(socket, *messages):
    heard = []
    try:
        for message in messages:
            socket.send(message)
            heard += [socket.recv(20), socket.recv(20)]
    except ConnectionClosed as closed:
        heard.append(closed.rcvd and (closed.rcvd.code, closed.rcvd.reason))
    return heard


@pytest.mark.parametrize("flags", [(), ("--on-miss", "record")])
def test_a_conversation_replays(sh, url, flags):
    def client(tap):
        heard = []
        for last in ("bye", "no code", "cut", "and then the client closes"):
            with open_socket(tap, url) as socket:
                heard += [socket.subprotocol, socket.recv(20), socket.ping().wait(20)]
                with pytest.raises(TimeoutError):
                    socket.recv(0.05)
                heard += talk(socket, f"mail {EMAIL}", b"\0\xff" * 100_000, ["in ", "fragments"], "", last)
        with pytest.raises(InvalidStatus) as refused:
            open_socket(tap, url + "/closed")
        return [*heard, refused.value.response.status_code]

    live, again = sh.both_ways(client, *flags)
    assert again == live
    assert ((4001, "so long") in live, None in live, live[-1]) == (True, True, 401)
    assert not any(secret.encode() in sh.stored_bytes() for secret in (EMAIL, KEY))


def test_messages_match_by_value_and_one_that_differs_is_a_miss_with_a_diff(sh, url):
    with sh.tap("record", "r") as tap, open_socket(tap, url) as socket:
        live = [socket.recv(20), *talk(socket, '{"a": 1, "b": 2}', '{"text": "red"}')]
    with sh.tap("replay", "r") as tap:
        with open_socket(tap, url, "dummy") as socket:
            assert [socket.recv(20), *talk(socket, '{"b":2,"a":1}')] == live[:3]
            socket.send('{"text": "blue"}')
            error, (code, _) = socket.recv(20), *talk(socket, "more")
        with pytest.raises(InvalidStatus) as refused:
            open_socket(tap, url)
    assert (
        "message 2 of step 1 differs at $.text\n    recorded  red\n    received  blue" in json.loads(error)["message"]
    )
    assert (code, b"used up" in refused.value.response.body, tap.done.status) == (1008, True, 3)


def test_sockets_to_one_address_are_told_apart_by_what_the_client_says(sh, url):
    def client(tap, words):
        with ExitStack() as stack:
            sockets = [stack.enter_context(open_socket(tap, url)) for _ in words]
            return {word: [socket.recv(20), *talk(socket, word)] for word, socket in zip(words, sockets, strict=True)}

    with sh.tap("record", "r") as tap:
        live = client(tap, "abcd")
    with sh.tap("replay", "r", "--require-all") as tap:
        assert client(tap, "cab") | client(tap, "d") == live
    tap.done.ok()
