"""One request's way through a tap that goes live: to the provider, to the run, or to a refusal."""

import asyncio
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property, partial

from mitmproxy.http import HTTPFlow, Request

from wiretape_addon import forwarding
from wiretape_addon.capture import Capture
from wiretape_protocols.limits import MIB
from wiretape_protocols.wire.headers import from_wire
from wiretape_replay.matching.incoming import Incoming
from wiretape_replay.matching.miss import Miss
from wiretape_replay.playback.delivery import answer_miss, report_damage
from wiretape_replay.playback.going_live import Departures
from wiretape_replay.playback.mixing import Live, Mixer, Served
from wiretape_replay.playback.player import Player
from wiretape_replay.playback.two_way import has_step_for
from wiretape_replay.server.context import NO_RUN, TapContext
from wiretape_replay.server.dispatch import Tickets
from wiretape_replay.server.socket_calls.mixed_socket import MixedSocket, MixedSockets
from wiretape_replay.tap.request import BadRequest, Head
from wiretape_replay.tap.routing import Route, route_of
from wiretape_store.errors import Damage
from wiretape_store.step import Ending, Origin
from wiretape_store.writing.recorder import Recorder


@dataclass
class AddonState:
    """What the flows of one job share."""

    context: TapContext
    tickets: Tickets = field(default_factory=Tickets)
    is_over: bool = False
    """The tap has gone on to its next job. This one's run may be closing on another thread, and takes no more steps."""

    def mixing(self) -> tuple[Player, Mixer]:
        """For `Route.MIX`."""
        assert self.context.player and self.context.mixer
        return self.context.player, self.context.mixer

    @cached_property
    def departures(self) -> Departures:
        """For `Route.MIX`."""
        return Departures(self.mixing()[0], self.context.advise)

    @cached_property
    def sockets(self) -> MixedSockets:
        """For `Route.MIX`."""
        return MixedSockets(self.context, self.departures, lambda: self.is_over)


class FlowHandler:
    """Carries out the route of one flow. The addon calls it once for the head and once for the body."""

    def __init__(self, head: Head, state: AddonState) -> None:
        self.capture: Capture | None = None
        self.signs_in_for: Recorder | None = None
        """The flow is a sign-in that this run does not keep. Its answer is then read whole, for `signed_in`."""
        self._head = head
        self._state = state
        self._context = state.context
        self._route = route_of(state.context.settings, head)
        self._needs_body = self._runs_in_client = self._takes_own_snapshots = False
        self._snapshot: Future[None] | None = None

    def take_snapshot(self) -> None:
        """Of the workspace, while the provider is at work."""
        if not self._takes_own_snapshots:
            self._snapshot = self._context.snapshot()

    async def wait_for_snapshot(self) -> None:
        """An answer that came sooner could set a tool to work on files that have not been read yet."""
        if self._snapshot and not self._snapshot.done():
            await asyncio.shield(asyncio.wrap_future(self._snapshot))  # Other flows may wait for the same one.

    def head_arrived(self, flow: HTTPFlow) -> None:
        context, head = self._context, self._head
        match self._route:
            case Route.CONTROL:
                pass
            case Route.BLOCK:
                forwarding.answer(flow, context.answer_blocked(head.url))
                if capture := self._begin_step(flow):
                    capture.end(flow, Ending.BLOCKED)
            case Route.PASS:
                if not head.inside_tool:
                    context.traffic.note_passed(head.url.host)
                flow.request.stream = _is_long(flow.request)
                forwarding.go_upstream(flow, head.url, context.settings.upstream)
            case Route.RECORD:
                self._go_live(flow, streaming=_is_long(flow.request))
            case Route.MIX:
                self._mix_by_head(flow, *self._state.mixing())
            case Route.NO_RUN | Route.REPLAY:  # A tap that only replays is served by the replay server.
                forwarding.answer(flow, context.answer_bad_request(BadRequest(NO_RUN), None))

    async def body_arrived(self, flow: HTTPFlow) -> None:
        if self._route is Route.CONTROL:
            request = Incoming(self._head, flow.request.raw_content or b"")
            forwarding.answer(flow, await self._context.answer_control(request))
        elif self._needs_body:
            await self._mix_by_body(flow, *self._state.mixing())
        else:
            self._request_ended(flow)

    def signed_in(self, flow: HTTPFlow) -> None:
        """The agent may write a new token to a file or repeat it in a prompt, so the run has to know each."""
        if not ((recorder := self.signs_in_for) and flow.response):
            return
        for message in (flow.request, flow.response):
            headers, body = from_wire(message.headers.fields), message.get_content(strict=False) or b""
            recorder.submit(partial(recorder.writer.learn_from, headers, body, response=message is flow.response))

    def _mix_by_head(self, flow: HTTPFlow, player: Player, mixer: Mixer) -> None:
        head = self._head
        try:
            if not player.is_two_way(head):
                self._needs_body = True
            elif head.is_websocket and (handshake := self._state.sockets.handshake_for(head)):
                self._state.tickets.talks[head] = MixedSocket(self._state.sockets, handshake, self._recorder()).talk
                self._takes_own_snapshots = True
                forwarding.hand_over(flow, self._state.tickets, head)
            elif has_step_for(player, head):
                flow.request.stream = head.is_grpc
                forwarding.hand_over(flow, self._state.tickets, head)
            elif isinstance(decision := self._checked(mixer.decide_unread(head, player.explain_head(head))), Miss):
                self._refuse(flow, decision)
            else:
                self._go_live(flow, streaming=head.is_grpc)
                forwarding.set_headers(flow.request, decision.headers)
        except Damage as damage:
            forwarding.answer(flow, report_damage(player, damage))

    async def _mix_by_body(self, flow: HTTPFlow, player: Player, mixer: Mixer) -> None:
        head, body = self._head, b""
        try:
            collector = self._context.collector(head)
            collector.feed(flow.request.raw_content or b"")
            request = collector.finish()
            body = request.body
            decision = await mixer.decide(request)
        except BadRequest as error:
            decision = mixer.decide_unread(head, player.refusal(head, str(error)))
        except Damage as damage:
            return forwarding.answer(flow, report_damage(player, damage))
        if isinstance(decision, Served):
            self._state.departures.served(head, body, decision)
            return self._serve(flow, decision)
        if isinstance(decision := self._checked(decision, body), Miss):
            return self._refuse(flow, decision, body)
        if decision.kept is None:
            self._go_live(flow, streaming=False)
            if self.capture:
                self.capture.watcher = decision.watcher
        else:
            if recorder := self._recorder():
                recorder.copy(decision.kept, Origin.REPLAYED)
                self.signs_in_for = recorder
            forwarding.go_upstream(flow, head.url, self._context.settings.upstream)
        self._request_ended(flow)
        forwarding.set_headers(flow.request, decision.headers)
        if decision.body is not None:
            forwarding.replace_body(flow.request, decision.body)
        return None

    def _checked(self, decision: Live | Miss, body: bytes = b"") -> Live | Miss:
        if isinstance(decision, Miss):
            return decision
        if isinstance(checked := self._state.departures.check(self._head, body, decision), Miss):
            self._state.mixing()[0].withdraw(decision.miss)
        return checked

    def _serve(self, flow: HTTPFlow, served: Served) -> None:
        if (recorder := self._recorder()) and served.kept:
            recorder.copy(served.kept, served.origin)
        elif recorder:
            self.capture = Capture(recorder, flow, self._head)
            self.capture.exchange.came_from(served.origin)
            self.capture.request_ended(flow)
        forwarding.hand_over(flow, self._state.tickets, served.play)

    def _go_live(self, flow: HTTPFlow, *, streaming: bool) -> None:
        if self._head.calls_tool:  # Its client is told to run it, once the whole call has come.
            self._runs_in_client = True
            return
        self.capture = self._begin_step(flow)
        if self.capture and streaming:
            self.capture.stream_request(flow)
        forwarding.go_upstream(flow, self._head.url, self._context.settings.upstream)

    def _refuse(self, flow: HTTPFlow, miss: Miss, body: bytes = b"") -> None:
        forwarding.answer(flow, answer_miss(self._state.mixing()[0], self._head, body, miss))
        if capture := self._begin_step(flow):
            capture.request_ended(flow)
            capture.exchange.cannot_be_replayed("it was refused when this fork was made")
            capture.exchange.end(Ending.BLOCKED, miss.advice)

    def _recorder(self) -> Recorder | None:
        """For a step that is about to begin."""
        if not (recorders := self._context.recorders) or self._state.is_over:
            return None
        self.take_snapshot()
        return recorders.for_request(self._head.headers)

    def _begin_step(self, flow: HTTPFlow) -> Capture | None:
        recorder = self._recorder()
        return Capture(recorder, flow, self._head) if recorder else None

    def _request_ended(self, flow: HTTPFlow) -> None:
        if self._runs_in_client:
            calls, limit, body = self._context.tool_calls, self._context.settings.limits.body, flow.request.raw_content
            forwarding.answer(flow, calls.begin(self._recorder(), self._head, body or b"", flow.client_conn.id, limit))
        elif self.capture:
            forwarding.restore_expect(flow.request, self._head)
            self.capture.request_ended(flow)


def _is_long(request: Request) -> bool:
    """A short body is read first, so that it is on record even when the provider cannot be reached."""
    length = request.headers.get("content-length", "")
    return int(length) > MIB if length.isdecimal() else request.is_http2 or "transfer-encoding" in request.headers
