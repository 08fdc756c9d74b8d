"""One kept-alive connection in each version of HTTP. Neither reads ahead of the code that uses the answer."""

import http.client
import socket
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from h2 import events
from h2.connection import H2Connection
from h2.exceptions import H2Error

from benchmarks.bench import BenchError
from benchmarks.calls import Call
from benchmarks.running import Running

_PATIENCE = 120
_BLOCK = 65536


class Http1:
    name = "HTTP/1.1"

    def __init__(self, process: Running) -> None:
        self._prefix = process.prefix
        self._connection = http.client.HTTPConnection("127.0.0.1", process.port, timeout=_PATIENCE)
        self._connection.connect()
        self._connection.auto_open = 0  # A new connection would free what the old one had gathered.

    def answer(self, call: Call) -> Iterator[bytes]:
        self._connection.request("POST", self._prefix + call.path, call.body, dict(call.headers))
        response = self._connection.getresponse()
        while block := response.read(_BLOCK):
            yield block

    def close(self) -> None:
        self._connection.close()


class Http2:
    """The window is opened only for bytes that have been used. curl's is so large that it never holds a server back."""

    name = "HTTP/2"

    def __init__(self, process: Running) -> None:
        self._prefix, self._authority = process.prefix, f"127.0.0.1:{process.port}"
        self._socket = socket.create_connection(("127.0.0.1", process.port), _PATIENCE)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._h2 = H2Connection()
        self._h2.initiate_connection()

    def answer(self, call: Call) -> Iterator[bytes]:
        h2, stream = self._h2, self._h2.get_next_available_stream_id()
        target = {":method": "POST", ":scheme": "http", ":authority": self._authority}
        length = ("content-length", str(len(call.body)))
        h2.send_headers(stream, [*target.items(), (":path", self._prefix + call.path), *call.headers, length])
        rest = memoryview(call.body)
        while True:
            while rest and (room := min(h2.local_flow_control_window(stream), h2.max_outbound_frame_size)):
                h2.send_data(stream, bytes(rest[:room]), end_stream=len(rest) <= room)
                rest = rest[room:]
                if rest:
                    self._socket.sendall(h2.data_to_send())
            self._socket.sendall(h2.data_to_send())
            if not (received := self._socket.recv(_BLOCK)):
                raise ConnectionError("the connection was closed")
            for event in h2.receive_data(received):
                if isinstance(event, events.DataReceived):
                    yield event.data
                    h2.acknowledge_received_data(event.flow_controlled_length, stream)
                elif isinstance(event, events.StreamReset):
                    raise ConnectionError("the stream was reset")
                elif isinstance(event, events.StreamEnded):
                    return

    def close(self) -> None:
        self._socket.close()


type Client = Http1 | Http2


@contextmanager
def connected(kind: type[Client], process: Running) -> Iterator[Client]:
    try:
        with closing(kind(process)) as client:
            yield client
    except (OSError, http.client.HTTPException, H2Error) as error:
        raise BenchError(f"{process.name} did not answer over {kind.name}: {error!r}") from None


def check(client: Client, call: Call, pause: Callable[[], None] = lambda: None) -> None:
    """Make the call and compare its answer. `pause` runs once, when the first bytes are in."""
    expected, size = call.answer, 0
    for block in client.answer(call):
        if not expected.startswith(block, size):
            raise BenchError(f"the answer to {call.path} is wrong after {size} bytes: {block[:300]!r}")
        if block and not size:
            pause()
        size += len(block)
    if size != len(expected):
        raise BenchError(f"the answer to {call.path} ended after {size} of {len(expected)} bytes")
