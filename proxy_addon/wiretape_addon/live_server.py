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
from mitmproxy.proxy.mode_servers import RegularInstance

from wiretape_addon.addon import Wiretape
from wiretape_replay.authority import Authority
from wiretape_replay.door import Door
from wiretape_replay.server import ReplayServer
from wiretape_store.recorder import Recorder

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
    """mitmproxy keeps its state in globals, so a process has one of these."""

    def __init__(self, door: Door, authority: Authority, recorder: Recorder | None) -> None:
        private = socket.create_server(("127.0.0.1", 0))
        self._replay = ReplayServer(door, authority, tickets_only=True)
        self._private = private
        self._server: asyncio.Server | None = None
        self._clients: set[asyncio.StreamWriter] = set()
        self.addon = Wiretape(door, recorder, private.getsockname()[1])
        # Its log lines quote URLs and bytes as they were sent, credentials and all.
        logging.getLogger("mitmproxy").setLevel(logging.CRITICAL)
        master = Master(options.Options())
        master._legacy_log_events.uninstall()
        manager = proxyserver.Proxyserver()
        master.addons.add(manager, self.addon, next_layer.NextLayer(), _Certificates(authority))
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "mitmproxy-ca.pem").write_bytes(authority.private_pem)
            trust = door.upstream.trust
            master.options.update(
                confdir=folder, ssl_verify_upstream_trusted_ca=trust and str(trust), server=False, **SETTINGS
            )
        self._instance = RegularInstance.make("regular", manager)

    async def start(self, listener: socket.socket) -> None:
        await self._replay.start(self._private)
        self._server = await asyncio.start_server(self._serve, sock=listener, backlog=4096)

    def stop(self) -> None:
        self._replay.stop()
        if self._server:
            self._server.close()
        for client in self._clients:
            client.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._clients.add(writer)
        try:
            await self._instance.handle_stream(reader, writer)
        except asyncio.CancelledError:
            pass  # The tap is closing, and asyncio would log this.
        finally:
            self._clients.discard(writer)
