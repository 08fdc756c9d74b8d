"""One request's way through a tap that goes live: to the provider, to the run, or to a refusal."""

from dataclasses import dataclass

from mitmproxy.http import HTTPFlow, Request

from wiretape_addon import routing
from wiretape_addon.capture import Capture
from wiretape_protocols.limits import MIB
from wiretape_replay.matching.incoming import Incoming
from wiretape_replay.matching.miss import Miss
from wiretape_replay.playback.conversation import can_converse
from wiretape_replay.playback.delivery import report_damage
from wiretape_replay.playback.mixing import Mixer, Served
from wiretape_replay.playback.player import Player
from wiretape_replay.server.door import Door
from wiretape_replay.tap import answers
from wiretape_replay.tap.request import BadRequest, Head
from wiretape_store.errors import Damage
from wiretape_store.redaction import placeholders
from wiretape_store.step import Ending


@dataclass(slots=True)
class Passage:
    head: Head
    door: Door
    replay_port: int
    warned_of: set[str]
    """All passages share it, so that each warning is given once."""
    capture: Capture | None = None
    _undecided: bool = False
    """The run is asked once the body is there."""

    def head_arrived(self, flow: HTTPFlow) -> None:
        door, head = self.door, self.head
        if head.for_tap:
            return
        if refusal := door.refusal(head.url):
            routing.give(flow, refusal)
            if capture := self._begin_step(flow):
                capture.end(Ending.BLOCKED)
        elif door.hosts.passes(head.url.host, head.url.port):
            door.let_through(head.url.host)
            flow.request.stream = _is_long(flow.request)
            routing.go_upstream(flow, head.url, door)
        elif door.player and door.mixer:
            try:
                self._ask_by_head(flow, door.player, door.mixer)
            except Damage as damage:
                routing.give(flow, report_damage(door.player, damage))
        elif door.recorder:
            self._go_live(flow, streaming=_is_long(flow.request))
        else:
            routing.give(flow, door.turn_away(door.no_run(), None))

    async def body_arrived(self, flow: HTTPFlow) -> None:
        door = self.door
        if self.head.for_tap:
            routing.give(flow, await door.control(Incoming(self.head, flow.request.raw_content or b"")))
        elif self._undecided and door.player and door.mixer:
            await self._ask_by_body(flow, door.player, door.mixer)
        else:
            self._request_ended(flow)

    def _ask_by_head(self, flow: HTTPFlow, player: Player, mixer: Mixer) -> None:
        head = self.head
        if not player.takes_as_conversation(head):
            self._undecided = True
        elif can_converse(player, head):
            flow.request.stream = head.is_grpc
            routing.hand_over(flow, self.replay_port, self.door.ticket_for(head))
        elif isinstance(decision := mixer.decide_unread(head, player.explain_head(head)), Miss):
            self._refuse(flow, decision)
        else:
            self._go_live(flow, streaming=head.is_grpc)

    async def _ask_by_body(self, flow: HTTPFlow, player: Player, mixer: Mixer) -> None:
        head, body = self.head, b""
        try:
            collector = self.door.collector(head)
            collector.feed(flow.request.raw_content or b"")
            request = collector.finish()
            body = request.body
            decision = await mixer.decide(request)
        except BadRequest as error:
            decision = mixer.decide_unread(head, player.refusal(head, str(error)))
        except Damage as damage:
            return routing.give(flow, report_damage(player, damage))
        if isinstance(decision, Miss):
            return self._refuse(flow, decision, body)
        if isinstance(decision, Served):
            return self._serve(flow, decision)
        what = f"{head.method} {player.matchers[0].lens.redactor.url(str(head.url)).partition('?')[0]}"
        if what not in self.warned_of and _carries_placeholder(head, body):
            self.warned_of.add(what)
            self.door.warn(f"{what} goes live with a placeholder in it, where the run has a value redacted")
        self._go_live(flow, streaming=False)
        return self._request_ended(flow)

    def _serve(self, flow: HTTPFlow, served: Served) -> None:
        if (recorder := self.door.recorder_for(self.head)) and served.kept:
            recorder.copy(served.kept, served.origin)
        elif recorder:
            self.capture = Capture(recorder, flow, self.head)
            self.capture.exchange.came_from(served.origin)
            self.capture.request_ended()
        routing.hand_over(flow, self.replay_port, self.door.ticket_for(served.play))

    def _go_live(self, flow: HTTPFlow, *, streaming: bool) -> None:
        self.capture = self._begin_step(flow)
        if self.capture and streaming:
            self.capture.stream_request()
        routing.go_upstream(flow, self.head.url, self.door)

    def _refuse(self, flow: HTTPFlow, miss: Miss, body: bytes = b"") -> None:
        routing.give(flow, answers.missed(miss.message, 400, body))
        if capture := self._begin_step(flow):
            capture.request_ended()
            capture.exchange.cannot_be_replayed("it was refused when this fork was made")
            capture.exchange.end(Ending.BLOCKED, miss.advice)

    def _begin_step(self, flow: HTTPFlow) -> Capture | None:
        recorder = self.door.recorder_for(self.head)
        return Capture(recorder, flow, self.head) if recorder else None

    def _request_ended(self, flow: HTTPFlow) -> None:
        if self.capture:
            routing.restore_expect(flow.request, self.head)
            self.capture.request_ended()


def _carries_placeholder(head: Head, body: bytes) -> bool:
    return any(map(placeholders.ANY.search, (f"{head.url} {head.headers}".encode(), body)))


def _is_long(request: Request) -> bool:
    """A short body is read first, so that it is on record even when the provider cannot be reached."""
    length = request.headers.get("content-length", "")
    return int(length) > MIB if length.isdecimal() else request.is_http2 or "transfer-encoding" in request.headers
