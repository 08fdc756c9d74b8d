"""Sending a step to a client at the right pace and with the right ending, whatever the protocol."""

import asyncio
import re
from typing import Protocol

from wiretape_replay import answers
from wiretape_replay.answers import Answer
from wiretape_replay.matching.miss import Miss
from wiretape_replay.play import Play, Reply
from wiretape_replay.player import Player
from wiretape_replay.request import Incoming
from wiretape_store.errors import Damage
from wiretape_store.headers import Headers
from wiretape_store.step import Ending

# SDKs hang up on reading one of these, often before the server has closed the stream.
_LAST_EVENT = re.compile(
    rb'(?:\[DONE\]|"type": ?"(?:message_stop|response\.(?:completed|incomplete|failed))"[^\n]*'
    rb'|"done": ?true[^\n]*)\s*\Z'
)


class Sink(Protocol):
    """One response on its way to a client. When the client leaves, the task that writes to it is cancelled."""

    def answer(self, answer: Answer) -> None: ...
    def start(self, reply: Reply) -> None: ...
    async def send(self, data: bytes) -> None: ...
    def finish(self, trailers: Headers) -> None: ...
    async def fail(self, ending: Ending) -> None: ...


async def respond(player: Player, request: Incoming, found: Play | None, sink: Sink) -> None:
    try:
        outcome = found or player.play_at_once(request) or await player.play(request)
    except Damage as damage:
        return _report_damage(player, damage, sink)
    if isinstance(outcome, Miss):
        return sink.answer(answers.refusal("replay_miss", outcome.message, 400, request.body))
    return await _Delivery(player, outcome, sink).run()


class _Delivery:
    def __init__(self, player: Player, play: Play, sink: Sink) -> None:
        self._player = player
        self._play = play
        self._step = play.step
        self._sink = sink
        self._loop = asyncio.get_running_loop()
        self._began = self._loop.time()
        self._started = False

    async def run(self) -> None:
        try:
            await self._send()
        except Damage as damage:
            if not self._started:
                return _report_damage(self._player, damage, self._sink)
            self._player.damaged(damage)
            await self._sink.fail(Ending.RESET)
        return None

    async def _send(self) -> None:
        step, sink = self._step, self._sink
        whole = step.ending is Ending.COMPLETE
        trailers: Headers = ()
        if step.response:
            reply = self._play.reply(step.response)
            chunks = iter(reply.chunks)
            current = next(chunks, None)  # Read first, so that damage is found while it can still be told.
            await self._wait_until(step.response.started)
            self._started = True
            sink.start(reply)
            sent, last = 0, b""
            while current:
                chunk, last = current
                current = next(chunks, None)
                await self._wait_until(chunk.at)
                await sink.send(last)
                sent += len(last)
            trailers = reply.trailers
            if step.ending in (Ending.CLIENT_LEFT, Ending.OPEN):
                whole = sent == reply.size or bool(_LAST_EVENT.search(last))
        if whole:
            sink.finish(trailers)
        elif step.ending in (Ending.CLIENT_LEFT, Ending.OPEN):
            await self._loop.create_future()
        else:
            await self._wait_until(step.last_seen)
            await sink.fail(step.ending)

    async def _wait_until(self, at: int) -> None:
        if speed := self._player.options.speed:
            asked = min(at, self._step.request.ended or self._step.started)
            await asyncio.sleep(self._began + (at - asked) / 1e6 / speed - self._loop.time())


def _report_damage(player: Player, damage: Damage, sink: Sink) -> None:
    player.damaged(damage)
    sink.answer(answers.refusal("replay_damage", f"wiretape: {damage}"))
