"""CONNECT: deciding from the first bytes what is spoken inside it."""

from typing import TYPE_CHECKING

from wiretape_protocols.wire.urls import Url, split_authority
from wiretape_replay.server import outbound
from wiretape_replay.server.connection import Connection
from wiretape_replay.tap.request import BadRequest

if TYPE_CHECKING:
    from wiretape_replay.server.server import ReplayServer

_TLS_HANDSHAKE = 0x16


def target(authority: str) -> Url:
    try:
        return Url("https", *split_authority(authority, 443), "/", "")
    except ValueError as error:
        raise BadRequest(f"the CONNECT's target is wrong: {error}") from None


def connect(connection: Connection, server: "ReplayServer", url: Url, early: bytes) -> None:
    door = server.door
    if server.tickets_only:
        connection.close()
    elif door.hosts.tunnels(url.host, url.port) and not door.is_own(url.host, url.port):
        outbound.tunnel(connection, door, url, early)
    else:
        connection.write(outbound.ESTABLISHED)
        connection.skin = _Undecided(connection, server, url)
        if early:
            connection.skin.receive(early)


class _Undecided:
    def __init__(self, connection: Connection, server: "ReplayServer", url: Url) -> None:
        self._connection = connection
        self._server = server
        self._url = url

    def receive(self, data: bytes) -> None:
        connection, server, url = self._connection, self._server, self._url
        if data[0] == _TLS_HANDSHAKE:
            connection.skin = server.skin(connection, url)
            # Requests to a host that is let through in part are forwarded one by one, in HTTP/1.
            protocols = ("http/1.1",) if server.door.hosts.passes(url.host, url.port) else ("h2", "http/1.1")
            context = server.authority.server_context(url.host, protocols)
            connection.start_tls(context, lambda: server.door.distrust(url.host, url.port))
            connection.data_received(data)
        else:
            connection.skin = server.skin(connection, Url("http", url.host, url.port, "/", ""))
            connection.skin.receive(data)

    def lost(self) -> None:
        pass
