"""The replay server: one port for CONNECT, plain proxy requests and base URLs."""

import asyncio
import socket

from wiretape_replay.server.connection import Connection
from wiretape_replay.server.context import TapContext
from wiretape_replay.server.dispatch import Dispatcher
from wiretape_replay.server.http1 import Http1
from wiretape_replay.server.outbound import Pipe
from wiretape_replay.tap.authority import Authority


class ReplayServer:
    """Accepts connections and answers their requests from a run, with no mitmproxy.

    Each connection begins as HTTP/1, which hands it on to a tunnel, to HTTP/2 or to a WebSocket when the client asks.
    All of them learn from the one dispatcher what a request is to get.
    """

    def __init__(self, dispatcher: Dispatcher, authority: Authority) -> None:
        self._dispatcher = dispatcher
        self._authority = authority
        self._connections: set[Connection] = set()
        self._server: asyncio.Server | None = None

    async def start(self, listener: socket.socket) -> None:
        self._server = await asyncio.get_running_loop().create_server(self._accept, sock=listener, backlog=4096)

    def switch(self, context: TapContext) -> None:
        """Serve the tap's next job, on the connections that are open too."""
        self._dispatcher.context = context

    def stop(self) -> None:
        if self._server:
            self._server.close()
        self.drop_connections(only_tunnels=False)

    def drop_connections(self, *, only_tunnels: bool) -> int:
        dropped = [each for each in self._connections if isinstance(each.protocol, Pipe) or not only_tunnels]
        for connection in dropped:
            connection.close()
        return len(dropped)

    def _accept(self) -> Connection:
        connection = Connection(self._connections)
        connection.protocol = Http1(connection, self._dispatcher, self._authority)
        return connection
