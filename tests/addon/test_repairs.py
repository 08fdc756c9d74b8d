"""The repairs that only show as memory, driven on mitmproxy's own classes with no socket and no clock."""

import asyncio
from types import SimpleNamespace

import pytest
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.events import StreamEnded
from mitmproxy import connection, http, options
from mitmproxy.addons.proxyserver import Proxyserver
from mitmproxy.proxy import commands, events, server
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layers import http as layers

from wiretape_addon import repairs
from wiretape_store.limits import MIB

GET = [(":method", "GET"), (":scheme", "https"), (":authority", "a.test"), (":path", "/")]
OPEN = connection.ConnectionState.OPEN


@pytest.fixture
def context():
    repairs.apply()
    settings = options.Options()
    Proxyserver().load(SimpleNamespace(add_option=settings.add_option))
    settings.update(http2_ping_keepalive=0)
    client = connection.Client(peername=("127.0.0.1", 1), sockname=("127.0.0.1", 2), state=OPEN)
    return Context(client, settings)


class Wire:
    """One of mitmproxy's HTTP/2 sides, and the peer that it talks to."""

    def __init__(self, side):
        self.side, self.seen = side, []
        self.peer = H2Connection(H2Configuration(client_side=isinstance(side, layers.Http2Server)))
        self.peer.initiate_connection()
        self.give(events.Start())

    def give(self, event):
        received = []
        for command in self.side.handle_event(event):
            if isinstance(command, commands.SendData):
                self.seen = self.peer.receive_data(command.data)
            elif isinstance(command, layers.ReceiveHttp):
                received.append(command.event)
        return received

    def flush(self):
        return self.give(events.DataReceived(self.side.conn, self.peer.data_to_send()))


def test_finished_streams_of_a_client_are_forgotten_and_an_open_one_is_not(context):
    wire = Wire(layers.Http2Server(context))
    for number in range(1, 10_000, 2):
        wire.peer.send_headers(number, GET, end_stream=True)
        wire.flush()
        if number > 1:
            wire.give(layers.ResponseHeaders(number, http.Response.make(), end_stream=True))
    assert len(wire.side.streams) < 1100
    assert len(wire.side.h2_conn._closed_streams) <= 4096
    wire.peer.reset_stream(1)
    assert [(type(event), event.stream_id) for event in wire.flush()] == [(layers.RequestProtocolError, 1)]


def test_finished_streams_to_a_provider_are_forgotten_and_an_open_one_is_not(context):
    wire = Wire(layers.Http2Client(context))
    wire.flush()

    def ask(number):
        request = http.Request.make("GET", "https://a.test/", headers={"host": "a.test"})
        wire.give(layers.RequestHeaders(number, request, end_stream=True))
        return next(event.stream_id for event in wire.seen if isinstance(event, StreamEnded))

    def answer(stream):
        wire.peer.send_headers(stream, [(":status", "200")], end_stream=True)
        return {event.stream_id for event in wire.flush()}

    slow = ask(7)
    for number in range(9, 3000, 2):
        assert answer(ask(number)) == {number}
    assert max(len(wire.side.our_stream_id), len(wire.side.their_stream_id)) < 1100
    assert answer(slow) == {7}


@pytest.mark.parametrize("relief", ["window", "reset", "disconnect"])
def test_a_provider_is_not_read_while_a_client_withholds_its_window(context, relief):
    wire = Wire(layers.Http2Server(context))
    wire.peer.send_headers(1, GET, end_stream=True)
    wire.flush()
    wire.give(layers.ResponseHeaders(1, http.Response(b"HTTP/2.0", 200, b"", http.Headers(), None, None, 0, None)))
    for _ in range(17):
        wire.give(layers.ResponseData(1, bytes(MIB)))

    async def read():
        reader_of_client = server.ConnectionIO(handler=asyncio.current_task())
        transports = {context.client: reader_of_client}
        handler = SimpleNamespace(client=context.client, transports=transports, _drain_lock=asyncio.Lock())
        reader_of_provider = asyncio.create_task(server.ConnectionHandler.drain_writers(handler))
        await server.ConnectionHandler.drain_writers(handler)  # The client is still read: its window comes that way.
        for _ in range(10):
            await asyncio.sleep(0)
        assert not reader_of_provider.done()
        if relief == "window":
            wire.peer.increment_flow_control_window(32 * MIB)
            wire.peer.increment_flow_control_window(32 * MIB, 1)
        elif relief == "reset":
            wire.peer.reset_stream(1)
        else:
            context.client.state = connection.ConnectionState.CLOSED
        wire.flush()
        await reader_of_provider

    asyncio.run(read())


def test_closed_connections_to_providers_are_forgotten_and_an_open_one_is_not(context):
    layer = layers.HttpLayer(context, layers.HTTPMode.regular)
    kept = connection.Server(address=("kept.test", 80))
    kept.state = OPEN
    closed = [connection.Server(address=("a.test", 80), timestamp_end=1.0) for _ in range(100)]
    layer.connections.update(dict.fromkeys([kept, *closed]))
    asked = next(layer.get_connection(layers.GetHttpConnection(("a.test", 80), False, None)))
    assert isinstance(asked, commands.OpenConnection)
    assert set(layer.connections) == {kept, asked.connection}
