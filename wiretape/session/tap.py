"""A tap: one listening port, doing one job at a time."""

import asyncio
import os
import socket
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

from wiretape.console import say
from wiretape.launch.environment import tap_environment
from wiretape.launch.environment.address import TapAddress, reachable
from wiretape.launch.trust import Trust
from wiretape.session.jobs import Job
from wiretape.settings.table import Settings
from wiretape_protocols.errors import UsageError
from wiretape_protocols.wire.urls import join_authority
from wiretape_replay.playback.player import Player
from wiretape_replay.server.door import Door
from wiretape_replay.server.server import ReplayServer
from wiretape_replay.tap.guard import Guard, is_loopback
from wiretape_replay.tap.upstream import Upstream

if TYPE_CHECKING:
    from wiretape.launch.sealing import Seal


class Server(Protocol):
    door: Door

    async def start(self, listener: socket.socket) -> None: ...
    def drop_connections(self, *, only_tunnels: bool) -> int: ...
    def stop(self) -> None: ...


class Tap:
    def __init__(self, settings: Settings, trust: Trust) -> None:
        if not (settings.token or is_loopback(settings.listen[0])):
            raise UsageError(
                f"others can reach {settings.listen[0]}, so a tap there needs a token: set WIRETAPE_TOKEN or --token"
            )
        self.trust = trust
        self.seal: Seal | None = None
        self._listener = self._reserved = _bind(*settings.listen)
        if settings.sealed:
            from wiretape.launch import sealing

            # The port stays bound outside, so that no service that is let through can have the tap's address.
            self.seal = sealing.Seal(self._reserved.family)
            host, port = self._reserved.getsockname()[:2]
            self._listener = _bind(host, port, self.seal.socket)
        self._listener.listen(4096)
        host, port = self._listener.getsockname()[:2]
        self.door = Door(address=(host, port), guard=Guard(settings.token))
        self._latest: tuple[str, dict[str, str]] = ("", {})
        self.url, self.environment = self.reached_as(reachable(host))
        self._server: Server | None = None
        self._live = False
        self._looking_ahead: asyncio.Task[None] | None = None

    def reached_as(self, host: str) -> tuple[str, dict[str, str]]:
        """The proxy URL and the variables, for clients that know this machine by that name."""
        proxy = TapAddress(host, self.door.address[1], self.door.guard.token).proxy
        if self._latest[0] != proxy:  # Every switch asks, and working it out takes milliseconds.
            self._latest = proxy, tap_environment(proxy, self.trust.bundle)
        return self._latest

    async def start(self, job: Job) -> None:
        """Begin a job, or go on to the next. Connections stay open unless another kind of server is needed."""
        self._look_ahead(job.player)
        old = self.door
        door = self.door = Door(
            hosts=job.hosts,
            limits=job.settings.limits,
            player=job.player,
            mixer=job.mixer,
            recorder=job.recorders,
            address=old.address,
            guard=old.guard,
            on_distrust=self._distrusted,
            warn=say,
        )
        if job.goes_live or job.hosts.passed or job.hosts.only:
            door.upstream = self._upstream()
        idle = not (job.player or job.recorders)
        if self._server and (idle or self._live == job.goes_live):
            self._server.door = door
            if door.hosts != old.hosts:  # A tunnel that one job opened must not carry the next one's traffic.
                await self._drop(self._server, only_tunnels="*" not in door.hosts.passed)
            return
        if self._server:
            await self._drop(self._server, only_tunnels=False)
            self._server.stop()
        self._live = job.goes_live
        if job.goes_live:
            from wiretape_addon.live_server import LiveServer

            self._server = LiveServer(door, self.trust.authority)
        else:
            self._server = ReplayServer(door, self.trust.authority)
        await self._server.start(self._listener.dup())

    async def settle(self) -> None:
        """Let the loop see the last bytes and hang-ups of a client that has just finished."""
        recorder = self.door.recorder
        for _ in range(25):
            if not (recorder and recorder.open_steps):
                return
            await asyncio.sleep(0.002)

    def stop(self) -> None:
        self._look_ahead(None)
        if self._server:
            self._server.stop()
        self._listener.close()
        self._reserved.close()
        if self.seal:
            self.seal.close()

    def _look_ahead(self, player: Player | None) -> None:
        if self._looking_ahead:
            self._looking_ahead.cancel()
        self._looking_ahead = asyncio.create_task(player.look_ahead()) if player else None

    @staticmethod
    async def _drop(server: Server, *, only_tunnels: bool) -> None:
        """A client must see its connection close before it is told to go on, or it sends into it."""
        if server.drop_connections(only_tunnels=only_tunnels):
            await asyncio.sleep(0.01)

    def _upstream(self) -> Upstream:
        """Without the tap itself, which a shell that was set up for it names as its proxy."""
        upstream = Upstream.from_environment(os.environ, self.trust.roots)
        others = {key: to for key, to in upstream.proxies.items() if not self.door.is_own(to.host, to.port)}
        return replace(upstream, proxies=others)

    def _distrusted(self, host: str) -> None:
        say(
            f"a client refused the tap's certificate for {host}. Make it trust the file in $SSL_CERT_FILE, "
            f"give it the base URL $WIRETAPE_URL/https/{host}, or add --pass {host}"
        )


def _bind(host: str, port: int, inside: socket.socket | None = None) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        bound = inside or socket.socket(family)
        if os.name == "posix":  # On Windows this would let another program take the port.
            bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if family == socket.AF_INET6:
            bound.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
        bound.bind((host, port))
        return bound
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host here"
        raise UsageError(f"cannot listen on {join_authority(host, port)}: {reason}. Choose another --listen") from None
