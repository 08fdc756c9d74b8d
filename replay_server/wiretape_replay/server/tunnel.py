"""The inside of a CONNECT: deciding from the first bytes whether it is TLS."""

from collections.abc import Callable

from wiretape_protocols.wire.urls import Url
from wiretape_replay.server.connection import AppProtocol, Connection
from wiretape_replay.server.dispatch import Dispatcher
from wiretape_replay.tap.authority import Authority

_TLS_HANDSHAKE = 0x16


class OpenedTunnel:
    """A tunnel whose client has yet to speak. `inside` makes the protocol that reads requests to a given origin."""

    def __init__(
        self,
        connection: Connection,
        dispatcher: Dispatcher,
        authority: Authority,
        url: Url,
        inside: Callable[[Url], AppProtocol],
    ) -> None:
        self._connection = connection
        self._dispatcher = dispatcher
        self._authority = authority
        self._url = url
        self._inside = inside

    def receive(self, data: bytes) -> None:
        connection, dispatcher, url = self._connection, self._dispatcher, self._url
        if data[0] == _TLS_HANDSHAKE:
            connection.protocol = self._inside(url)
            # Requests to a host that is let through in part are forwarded one by one, in HTTP/1.
            passes = dispatcher.context.settings.hosts.passes(url.host, url.port)
            tls = self._authority.server_context(url.host, ("http/1.1",) if passes else ("h2", "http/1.1"))
            connection.start_tls(tls, lambda: dispatcher.context.traffic.note_distrust(url.host, url.port))
            connection.data_received(data)
        else:
            connection.protocol = self._inside(url._replace(scheme="http"))
            connection.protocol.receive(data)

    def lost(self) -> None:
        pass
