"""The replay server: one port for CONNECT, plain proxy requests and base URLs."""

import asyncio
import socket
from collections.abc import Awaitable
from typing import cast

from wiretape_protocols.wire.headers import Headers, header
from wiretape_protocols.wire.urls import Url, parse_url
from wiretape_replay.matching.incoming import Incoming
from wiretape_replay.playback.play import Play
from wiretape_replay.playback.player import Player
from wiretape_replay.server.connection import Connection, Skin
from wiretape_replay.server.door import TICKET_HEADER, Door
from wiretape_replay.server.http1 import Http1
from wiretape_replay.server.outbound import Pipe
from wiretape_replay.tap import answers
from wiretape_replay.tap.answers import Answer
from wiretape_replay.tap.authority import Authority
from wiretape_replay.tap.request import Head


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
        self.drop_connections(only_tunnels=False)

    def drop_connections(self, *, only_tunnels: bool) -> int:
        dropped = [each for each in self.connections if isinstance(each.skin, Pipe) or not only_tunnels]
        for connection in dropped:
            connection.close()
        return len(dropped)

    def head_of(self, method: str, target: str, headers: Headers, through: Url | None, host: str = "") -> Head:
        if self.tickets_only:  # The addon has admitted it, and its ticket says what it is.
            return Head(method, parse_url("http://replay/"), headers)
        return self.door.head_of(method, target, headers, through, host)

    def skin(self, connection: Connection, through: Url | None) -> Skin:
        """What reads a connection, or the inside of its tunnel to the given place."""
        return Http1(connection, self, through)

    def http2(self, connection: Connection, through: Url | None) -> Skin:
        from wiretape_replay.server.http2 import Http2

        return Http2(connection, self, through)

    def player(self) -> Player:
        if self.door.player is None:
            raise self.door.no_run()
        return self.door.player

    def passes(self, head: Head) -> bool:
        hosts, url = self.door.hosts, head.url
        return not (self.tickets_only or head.for_tap) and hosts.passes(url.host, url.port) and not hosts.blocking(url)

    def conversation(self, head: Head) -> Head | None:
        """The head to match, if this request is not to be read whole before it is answered."""
        if self.tickets_only:
            ticket = header(head.headers, TICKET_HEADER)
            held = self.door.tickets.get(ticket)
            return cast(Head, self.door.tickets.pop(ticket)) if isinstance(held, Head) else None
        if head.for_tap or self.door.hosts.blocking(head.url):
            return None
        return head if self.player().takes_as_conversation(head) else None

    def route(self, request: Incoming) -> Awaitable[Answer] | Answer | Play | None:
        """None leaves it to the player."""
        door, head = self.door, request.head
        if not self.tickets_only:
            return door.control(request) if head.for_tap else door.refusal(head.url)
        play = door.tickets.pop(header(head.headers, TICKET_HEADER), None)
        return (
            play if isinstance(play, Play) else answers.refusal("forbidden", "this port is for wiretape's own use", 403)
        )

    def _accept(self) -> Connection:
        connection = Connection(self.connections)
        connection.skin = self.skin(connection, None)
        return connection
