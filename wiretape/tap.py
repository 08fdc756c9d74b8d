"""A tap: one listening port, doing one job."""

import os
import socket
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

from wiretape.console import say
from wiretape.environment import tap_environment
from wiretape.jobs import Job
from wiretape.settings import Settings
from wiretape.trust import Trust
from wiretape_replay.door import Door
from wiretape_replay.server import ReplayServer
from wiretape_replay.upstream import Upstream
from wiretape_store.errors import UsageError
from wiretape_store.urls import join_authority

if TYPE_CHECKING:
    from wiretape.sealing import Seal


class Server(Protocol):
    async def start(self, listener: socket.socket) -> None: ...
    def stop(self) -> None: ...


class Tap:
    def __init__(self, settings: Settings, trust: Trust) -> None:
        self.trust = trust
        self.seal: Seal | None = None
        self._listener = self._reserved = _bind(*settings.listen)
        if settings.sealed:
            from wiretape import sealing

            # The port stays bound outside, so that no service that is let through can have the tap's address.
            self.seal = sealing.Seal(self._reserved.family)
            self._listener = _bind(settings.listen[0], self._reserved.getsockname()[1], self.seal.socket)
        self._listener.listen(4096)
        host, port = self._listener.getsockname()[:2]
        self.url = "http://" + join_authority({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port)
        self.environment = tap_environment(self.url, trust.bundle)
        self.door = Door(limits=settings.limits, address=(host, port), on_distrust=self._distrusted, warn=say)
        self._server: Server | None = None

    async def start(self, job: Job) -> None:
        door = self.door
        door.hosts, door.player = job.hosts, job.player
        if job.goes_live or job.hosts.passed or job.hosts.only:
            door.upstream = self._upstream()
        if job.goes_live:
            from wiretape_addon.live_server import LiveServer

            self._server = LiveServer(door, self.trust.authority, job.recorder)
        else:
            self._server = ReplayServer(door, self.trust.authority)
        await self._server.start(self._listener)

    def stop(self) -> None:
        if self._server:
            self._server.stop()
        else:
            self._listener.close()
        if self.seal:
            self.seal.close()
            self._reserved.close()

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
