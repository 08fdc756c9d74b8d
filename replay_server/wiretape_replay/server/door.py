"""What a tap does with a request before any run is asked: refuse it, let it through, or take it in."""

import asyncio
import os
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import orjson

from wiretape_protocols.limits import MIB, Limits
from wiretape_protocols.wire.headers import Headers, header, without
from wiretape_protocols.wire.json_depth import nests_deeper
from wiretape_protocols.wire.urls import Url, join_authority, parse_url
from wiretape_replay.matching.incoming import BodyCollector, Incoming
from wiretape_replay.playback.play import Play
from wiretape_replay.playback.player import Player
from wiretape_replay.tap import answers
from wiretape_replay.tap.answers import Answer
from wiretape_replay.tap.guard import HEALTH, LOOPBACK_ALIAS, OWN_HEADERS, Guard
from wiretape_replay.tap.hosts import STDIO_HOST, HostRules
from wiretape_replay.tap.request import CONTROL_PREFIX, BadRequest, Head, base_url_target
from wiretape_replay.tap.upstream import Upstream

if TYPE_CHECKING:
    from wiretape_replay.playback.mixing import Mixer
    from wiretape_store.writing.recorder import Recorder, Recorders

TICKET_HEADER = "x-wiretape-ticket"

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_MAX_MARK = MIB


@dataclass
class Door:
    """The state that every connection to one tap shares, in either kind of tap."""

    hosts: HostRules = field(default_factory=HostRules)
    upstream: Upstream = field(default_factory=Upstream)
    limits: Limits = field(default_factory=Limits)
    player: Player | None = None
    mixer: "Mixer | None" = None
    """A tap that has a player and goes live has one."""
    recorder: "Recorders | None" = None
    guard: Guard = field(default_factory=Guard)
    routes: Callable[[Incoming], Awaitable[Answer]] | None = None
    """The control API, on the port that has it."""
    address: tuple[str, int] = ("", 0)
    passed: Counter[str] = field(default_factory=Counter)
    blocked: Counter[str] = field(default_factory=Counter)
    not_http: set[str] = field(default_factory=set)
    distrusted: set[str] = field(default_factory=set)
    """Hosts for which a client refused the tap's certificate."""
    on_distrust: Callable[[str], None] = lambda host: None
    warn: Callable[[str], None] = lambda message: None
    tickets: dict[str, Play | Head] = field(default_factory=dict)

    def head_of(self, method: str, target: str, headers: Headers, tunnel: Url | None, host: str = "") -> Head:
        """The target is in absolute form, or else it is relative to the tunnel or to the tap.

        Whoever opened a tunnel has been admitted. Raises BadRequest.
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
        if url and not tunnel:
            self.guard.admit_to_proxy(headers)
        given, headers = headers, headers if tunnel else without(headers, OWN_HEADERS)
        if url and url.host == LOOPBACK_ALIAS:
            url = replace(url, host="localhost")
        if url and not self.is_own(url.host, url.port):
            return self._as_recorded(Head(method, url, headers))
        # A client with both a base URL and a proxy variable asks the tap for the tap.
        host = host or header(headers, "host")
        path = self.guard.admit_to_tap(url.target if url else target, host, given, admitted=url is not None)
        headers = without(headers, OWN_HEADERS)
        if path.startswith(CONTROL_PREFIX):
            return Head(method, parse_url(f"http://tap{path}"), headers, for_tap=True)
        return self._as_recorded(Head(method, base_url_target(path), headers))

    def _as_recorded(self, head: Head) -> Head:
        if head.url.host != STDIO_HOST or self.player is None:
            return head
        from wiretape_replay.matching.namesakes import with_recorded_folders

        return with_recorded_folders(head, self.player.matchers)

    def turn_away(self, error: BadRequest, head: Head | None) -> Answer:
        if head and self.player and not head.for_tap and error.status != 407:
            return answers.missed(self.player.miss(self.player.refusal(head, str(error))).message, error.status)
        return answers.refusal("bad_request", f"wiretape: {error}", error.status)

    @property
    def had_visitors(self) -> bool:
        return bool(self.passed or self.not_http or self.blocked or self.distrusted)

    def no_run(self) -> BadRequest:
        return BadRequest(
            "this tap has no run to replay or record just now, so it lets nothing through. In pytest, that is so "
            "in imports and wider fixtures: add the host to `pass` under [replay]"
        )

    def recorder_for(self, head: Head) -> "Recorder | None":
        return self.recorder.for_request(head.headers) if self.recorder else None

    async def catch_up(self) -> None:
        """Holds one request back, where waiting for the disk would stop every stream."""
        while self.recorder and self.recorder.behind:
            await asyncio.sleep(0.01)

    def is_own(self, host: str, port: int) -> bool:
        return port == self.address[1] and host in (*_LOOPBACK, self.address[0])

    def collector(self, head: Head) -> BodyCollector:
        redactors = [matcher.lens.redactor for matcher in self.player.matchers] if self.player else []
        return BodyCollector(head, self.limits.body, redactors)

    def let_through(self, host: str) -> None:
        if self.recorder and host not in self.passed:
            self.recorder.note_tunnel(host, "pass")
        self.passed[host] += 1

    def refusal(self, url: Url) -> Answer | None:
        rule = self.hosts.blocking(url)
        if rule is None:
            return None
        self.blocked[rule] += 1
        return answers.blocked(rule)

    async def control(self, request: Incoming) -> Answer:
        if request.head.url.path == HEALTH:
            return answers.json_answer({"status": "ok"})
        if request.head.url.path == CONTROL_PREFIX + "marks" and request.head.method == "POST":
            await self.catch_up()
            return self._mark(request.head, request.body)
        if self.routes:
            return await self.routes(request)
        return answers.refusal("not_found", "this tap has no such route. `wiretape serve` has the control API", 404)

    def _mark(self, head: Head, body: bytes) -> Answer:
        """In replay a mark is taken and dropped, so that an agent need not know which mode it is in."""
        try:
            mark = orjson.loads(body) if len(body) <= _MAX_MARK and not nests_deeper(body, 100) else None
        except orjson.JSONDecodeError:
            mark = None
        if not isinstance(mark, dict):
            return answers.refusal("bad_request", 'a mark is a JSON object of up to 1 MiB, such as {"name": "routed"}')
        if recorder := self.recorder_for(head):
            recorder.note("mark", {"data": mark})
        return answers.json_answer({"recorded": self.recorder is not None})

    def distrust(self, host: str, port: int) -> None:
        host = join_authority(host, None if port == 443 else port)
        if host not in self.distrusted:
            self.distrusted.add(host)
            self.on_distrust(host)

    def ticket_for(self, play: Play | Head) -> str:
        """The addon matches a request, then sends it to the replay server with this in its place.

        For a conversation it has matched only the head.
        """
        ticket = os.urandom(16).hex()
        self.tickets[ticket] = play
        return ticket
