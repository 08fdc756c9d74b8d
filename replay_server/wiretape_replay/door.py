"""What a tap does with a request before any run is asked: refuse it, let it through, or take it in."""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from wiretape_replay import answers
from wiretape_replay.answers import Answer
from wiretape_replay.hosts import HostRules
from wiretape_replay.play import Play
from wiretape_replay.player import Player
from wiretape_replay.request import CONTROL_PREFIX, BadRequest, BodyCollector, Head, Incoming, base_url_target
from wiretape_replay.upstream import Upstream
from wiretape_store.limits import Limits
from wiretape_store.urls import Url, join_authority, parse_url

TICKET_HEADER = "x-wiretape-ticket"

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


@dataclass
class Door:
    """The state that every connection to one tap shares, in either kind of tap."""

    hosts: HostRules = field(default_factory=HostRules)
    upstream: Upstream = field(default_factory=Upstream)
    limits: Limits = field(default_factory=Limits)
    player: Player | None = None
    address: tuple[str, int] = ("", 0)
    passed: Counter[str] = field(default_factory=Counter)
    blocked: Counter[str] = field(default_factory=Counter)
    distrusted: set[str] = field(default_factory=set)
    """Hosts for which a client refused the tap's certificate."""
    on_distrust: Callable[[str], None] = lambda host: None
    warn: Callable[[str], None] = lambda message: None
    tickets: dict[str, Play] = field(default_factory=dict)

    def locate(self, target: str, tunnel: Url | None) -> Url | None:
        """Where a request is meant to go; None if to the tap itself.

        The target is in absolute form, or else it is relative to the tunnel or to the tap.
        """
        try:
            if not target.startswith("/") and target != "*":
                url = parse_url(target)
            elif tunnel:
                url = parse_url(f"{tunnel.scheme}://{tunnel.authority}{target.lstrip('*')}")
            else:
                url = None
        except ValueError as error:
            raise BadRequest(f"the request's target is wrong: {error}") from None
        if url and url.scheme in ("ws", "wss"):
            url = parse_url("http" + str(url)[2:])
        if url and not self.is_own(url.host, url.port):
            return url
        # A client with both a base URL and a proxy variable asks the tap for the tap.
        path = url.target if url else target
        return None if path.startswith(CONTROL_PREFIX) else base_url_target(path)

    @property
    def had_visitors(self) -> bool:
        return bool(self.passed or self.blocked or self.distrusted)

    def is_own(self, host: str, port: int) -> bool:
        return port == self.address[1] and host in (*_LOOPBACK, self.address[0])

    def collector(self, head: Head) -> BodyCollector:
        redactors = [matcher.redactor for matcher in self.player.matchers] if self.player else []
        return BodyCollector(head, self.limits.body, redactors)

    def refusal(self, url: Url) -> Answer | None:
        rule = self.hosts.blocking(url)
        if rule is None:
            return None
        self.blocked[rule] += 1
        return answers.blocked(rule)

    def control(self, request: Incoming) -> Answer:
        if request.head.url.path == CONTROL_PREFIX + "health":
            return answers.json_answer({"status": "ok"})
        return answers.refusal("not_found", "wiretape has no such route", 404)

    def distrust(self, host: str, port: int) -> None:
        host = join_authority(host, None if port == 443 else port)
        if host not in self.distrusted:
            self.distrusted.add(host)
            self.on_distrust(host)

    def ticket_for(self, play: Play) -> str:
        """The addon matches a request, then sends it to the replay server with this in its place."""
        ticket = os.urandom(16).hex()
        self.tickets[ticket] = play
        return ticket
