"""mitmproxy, embedded: on a socket and with certificates of ours, and with none of a user's configuration."""

import asyncio
import logging
import socket
import tempfile
from functools import lru_cache
from pathlib import Path

from mitmproxy import certs, options
from mitmproxy.addons import next_layer, proxyserver, tlsconfig
from mitmproxy.master import Master
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layers.modes import HttpProxy
from mitmproxy.proxy.mode_servers import ProxyConnectionHandler
from mitmproxy.proxy.mode_specs import ProxyMode

from wiretape_addon.addon import WiretapeAddon
from wiretape_addon.flow_handler import AddonState
from wiretape_replay.server.context import TapContext
from wiretape_replay.server.dispatch import TicketDispatcher, Tickets
from wiretape_replay.server.server import ReplayServer
from wiretape_replay.tap.authority import Authority

SETTINGS = {
    "connection_strategy": "lazy",  # Dial nobody before the request says where it is to go.
    "tcp_timeout": 365 * 24 * 3600,  # A model may be silent for long, and 0 would mean at once.
    "http2_ping_keepalive": 0,
    "validate_inbound_headers": False,  # The agent and the provider get what they would without a tap.
}


class _Certificates(tlsconfig.TlsConfig):
    def __init__(self, authority: Authority) -> None:
        self._issue = lru_cache(maxsize=1024)(lambda host: _entry(authority.issue(host)))

    def get_cert(self, conn_context: Context) -> certs.CertStoreEntry:
        address = conn_context.server.address
        return self._issue(conn_context.client.sni or (address[0] if address else "localhost"))


def _entry(pem: bytes) -> certs.CertStoreEntry:
    return certs.CertStoreEntry(certs.Cert.from_pem(pem), certs.load_pem_private_key(pem, None), None, [])


class LiveServer:
    """The server of a tap that goes live: mitmproxy with the addon, and behind it a replay server for the hits.

    Each has its own addons. mitmproxy's options are global, and are the same for all in a process.
    """

    def __init__(self, context: TapContext, authority: Authority) -> None:
        self._private = socket.create_server(("127.0.0.1", 0))
        tickets = Tickets(self._private.getsockname()[1])
        self._dispatcher = TicketDispatcher(context, tickets)
        self._replay = ReplayServer(self._dispatcher, authority)
        self._server: asyncio.Server | None = None
        self._clients: dict[str, asyncio.StreamWriter] = {}
        self.addon = WiretapeAddon(AddonState(context, tickets))
        # Its log lines quote URLs and bytes as they were sent, credentials and all.
        logging.getLogger("mitmproxy").setLevel(logging.CRITICAL)
        master = Master(options.Options())
        master._legacy_log_events.uninstall()
        manager = proxyserver.Proxyserver()
        master.addons.add(manager, self.addon, next_layer.NextLayer(), _Certificates(authority))
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "mitmproxy-ca.pem").write_bytes(authority.private_pem)
            trust = context.settings.upstream.trust
            master.options.update(
                confdir=folder, ssl_verify_upstream_trusted_ca=trust and str(trust), server=False, **SETTINGS
            )
        self._master = master

    def switch(self, context: TapContext) -> None:
        """Serve the tap's next job, on the connections that are open too."""
        self._dispatcher.tickets = Tickets(self._dispatcher.tickets.port)
        self._replay.switch(context)
        self.addon.switch(AddonState(context, self._dispatcher.tickets))

    async def start(self, listener: socket.socket) -> None:
        await self._replay.start(self._private)
        self._server = await asyncio.start_server(self._serve, sock=listener, backlog=4096)

    def stop(self) -> None:
        self._replay.stop()
        if self._server:
            self._server.close()
        self.drop_connections(only_tunnels=False)

    def drop_connections(self, *, only_tunnels: bool) -> int:
        dropped = [writer for client, writer in self._clients.items() if client in self.addon.blind or not only_tunnels]
        for writer in dropped:
            writer.close()
        return len(dropped)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        handler = ProxyConnectionHandler(self._master, reader, writer, self._master.options, ProxyMode.parse("regular"))
        handler.layer = HttpProxy(handler.layer.context)
        self._clients[handler.client.id] = writer
        try:
            await handler.handle_client()
        except asyncio.CancelledError:
            pass  # The tap is closing, and asyncio would log this.
        finally:
            del self._clients[handler.client.id]
