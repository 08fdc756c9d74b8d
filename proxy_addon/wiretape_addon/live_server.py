"""mitmproxy, embedded: on a socket and with certificates of ours, and with none of a user's configuration."""

import asyncio
import logging
import socket

from wiretape_addon.addon import WiretapeAddon
from wiretape_addon.compat.embedding import EmbeddedMaster
from wiretape_addon.flow_handler import AddonState
from wiretape_replay.server.context import TapContext
from wiretape_replay.server.dispatch import TicketDispatcher, Tickets
from wiretape_replay.server.server import ReplayServer
from wiretape_replay.tap.authority import Authority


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
        self._master = EmbeddedMaster(self.addon, authority, context.settings.upstream.trust)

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
        handler = self._master.handler_for(reader, writer)
        self._clients[handler.client.id] = writer
        try:
            await handler.handle_client()
        except asyncio.CancelledError:
            pass  # The tap is closing, and asyncio would log this.
        finally:
            del self._clients[handler.client.id]
