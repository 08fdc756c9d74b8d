"""The replay server: one port for CONNECT, plain proxy requests and base URLs."""

import asyncio
import socket

from wiretape_replay.authority import Authority
from wiretape_replay.door import Door
from wiretape_replay.wire.connection import Connection, Skin
from wiretape_replay.wire.http1 import Http1
from wiretape_store.urls import Url


class ReplayServer:
    def __init__(self, door: Door, authority: Authority, *, tickets_only: bool = False) -> None:
        """Behind the addon it serves only what the addon has matched, and so needs no guard of its own."""
        self.door = door
        self.authority = authority
        self.tickets_only = tickets_only
        self.connections: set[Connection] = set()
        self._server: asyncio.Server | None = None

    async def start(self, listener: socket.socket) -> None:
        self._server = await asyncio.get_running_loop().create_server(self._accept, sock=listener, backlog=4096)

    def stop(self) -> None:
        if self._server:
            self._server.close()
        for connection in list(self.connections):
            connection.close()

    def skin(self, connection: Connection, through: Url | None) -> Skin:
        """What reads a connection, or the inside of its tunnel to the given place."""
        return Http1(connection, self, through)

    def _accept(self) -> Connection:
        connection = Connection(self.connections)
        connection.skin = self.skin(connection, None)
        return connection
