"""Whatever a client sends, the server neither raises nor hangs."""

import asyncio
import json
from datetime import timedelta

import hpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.playing import player_of
from support.runs import write_run
from wiretape_protocols.wire import json_rpc
from wiretape_protocols.wire.framing import Framing
from wiretape_protocols.wire.json_depth import nests_deeper
from wiretape_protocols.wire.urls import parse_url
from wiretape_replay.matching.transcript import whole_messages
from wiretape_replay.server.context import TapContext
from wiretape_replay.server.dispatch import Dispatcher
from wiretape_replay.server.server import ReplayServer
from wiretape_replay.tap.authority import Authority
from wiretape_replay.tap.routing import TapMode, TapSettings
from wiretape_store.redaction.editing import Edit, apply
from wiretape_store.store import Store

AUTHORITY = Authority.create(timedelta(days=1))


def frame(kind, flags, payload):
    return len(payload).to_bytes(3) + bytes([kind, flags]) + (1).to_bytes(4) + payload


def h2_head(*more):
    fields = [(":method", "POST"), (":scheme", "http"), (":path", "/http/a.test/"), (":authority", "a.test"), *more]
    return (
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes(3) + b"\4" + bytes(5) + frame(1, 4, hpack.Encoder().encode(fields))
    )


OPENINGS = [
    b"",
    b"POST http://a.test/ HTTP/1.1\r\n",
    b"CONNECT a.test:80 HTTP/1.1\r\n\r\n",
    b"GET /http/a.test/ HTTP/1.1\r\nUpgrade: websocket\r\nConnection: upgrade\r\n\r\n",
    h2_head(),
    h2_head(("content-type", "application/grpc"), ("grpc-encoding", "gzip")),
]
SCRAPS = [
    *(
        b"\r\n",
        b"Content-Length: 2\r\n",
        b"Transfer-Encoding: chunked\r\n",
        b"Content-Encoding: br\r\n",
        b"2\r\nhi\r\n",
    ),
    *(b"0\r\n\r\n", b"hi", b"GET ", b"/http/", b"[::", b"%", b" HTTP/1.1\r\n", b"\x16\3\1", b"\x81\x82\0\0\0\0hi"),
    *(
        b"\x88\x80\0\0\0\0",
        frame(0, 1, b"hi"),
        frame(0, 0, b"\1\0\0\0\1x"),
        frame(3, 0, bytes(4)),
        frame(8, 0, bytes(4)),
    ),
]


class Transport(asyncio.Transport):
    def __init__(self):
        super().__init__()
        self.written, self.closed = b"", False

    def write(self, data):
        self.written += data

    def close(self):
        self.closed = True

    def is_closing(self):
        return self.closed

    def resume_reading(self):
        pass


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    socket = {"method": "GET", "headers": (("upgrade", "websocket"),), "status": 101}
    return write_run(
        Store(tmp_path_factory.mktemp("s")), "r", [(b"hi", b"ok"), (b"", (), socket)], url="http://a.test/"
    )


@given(st.sampled_from(OPENINGS), st.lists(st.sampled_from(SCRAPS) | st.binary(min_size=1, max_size=9)))
def test_a_connection_takes_any_bytes(run, opening, parts):
    errors = []

    async def talk():
        asyncio.get_running_loop().set_exception_handler(lambda _, context: errors.append(context))
        dispatcher = Dispatcher(TapContext(TapSettings(TapMode.REPLAY), player_of(run)))
        connection, transport = ReplayServer(dispatcher, AUTHORITY)._accept(), Transport()
        connection.connection_made(transport)
        for part in filter(None, [opening, *parts]):
            if not transport.closed:
                connection.data_received(part)
            for _ in range(3):
                await asyncio.sleep(0)
        connection.connection_lost(None)
        await asyncio.sleep(0)

    asyncio.run(talk())
    assert errors == []


documents = st.recursive(
    st.integers(0, 2) | st.sampled_from(["id", '"]\\', "{"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["id", "params", "a"]), inner),
)


def depth_of(value):
    inner = value.values() if isinstance(value, dict) else value
    return 1 + max(map(depth_of, inner), default=0) if isinstance(value, dict | list) else 0


@given(documents, st.integers(1, 14), st.integers(0, 12))
def test_the_depth_of_json_is_exact(value, limit, wrapped):
    data = b"[" * wrapped + json.dumps(value).encode() + b"]" * wrapped
    assert nests_deeper(data, limit) == (depth_of(value) + wrapped > limit)


@given(documents, st.binary())
def test_only_the_id_of_an_answer_is_rewritten(result, noise):
    ids = json_rpc.pair_ids(*(json.dumps({"jsonrpc": "2.0", "method": "m", "id": n}).encode() for n in (1, "x")))
    batch = [{"result": result, "jsonrpc": "2.0", "id": 1}, {"jsonrpc": "2.0", "id": 1, "method": "the server's own"}]
    data = json.dumps(batch).encode()
    edits = [Edit(*edit) for edit in json_rpc.id_edits(data, Framing.DOCUMENT, ids)]
    assert json.loads(apply(data, edits)) == [batch[0] | {"id": "x"}, batch[1]]
    assert all(new == b'"x"' for _, _, new in json_rpc.id_edits(data[:-9] + noise, Framing.EVENTS, ids))


@given(st.binary())
def test_grpc_messages_lose_no_byte(data):
    whole, rest = whole_messages(data)
    assert b"".join(whole) + rest == data


@given(st.lists(st.sampled_from(["http://", "a", ":", "80", "[::1]", "/", "?", "@", "#"]) | st.text(max_size=2)))
def test_a_url_is_refused_or_has_one_spelling(parts):
    try:
        url = parse_url("".join(parts))
    except ValueError:
        return
    assert str(parse_url(str(url))) == str(url)
