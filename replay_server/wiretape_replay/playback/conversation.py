"""Replaying a step in which both sides send messages.

Each of the server's is released once the client's before it have come and matched. Which of several
steps to one address a client is replaying shows only as it speaks, so a conversation may move to another
step that began in the same way.
"""

import asyncio
from collections.abc import Iterator
from typing import Protocol

from wiretape_replay.matching.difference import Difference, content_differences
from wiretape_replay.matching.explain import explain_change
from wiretape_replay.matching.matcher import Match, Matcher
from wiretape_replay.matching.miss import Cause, Miss
from wiretape_replay.matching.script import Message, Script
from wiretape_replay.playback.delivery import Delivery, ResponseWriter, report_damage
from wiretape_replay.playback.play import Play
from wiretape_replay.playback.player import Player
from wiretape_replay.tap import answers
from wiretape_replay.tap.request import Head
from wiretape_store.errors import Damage
from wiretape_store.step import Chunk, Ending, Frame, Step


class Line(ResponseWriter, Protocol):
    async def receive(self) -> Message: ...
    async def say(self, message: Message) -> None: ...


async def converse(player: Player, head: Head, line: Line) -> None:
    try:
        found = next(_free_steps(player, head), None)
        if found is None:
            miss = player.miss(player.explain_head(head))
            line.answer(answers.missed(miss.message))
        elif isinstance(play := player.hit(Match(*found), head), Miss):
            line.answer(answers.missed(play.message))
        elif head.is_websocket and not (play.step.response and play.step.response.status == 101):
            await Delivery(player, play, line).run()
        else:
            await Conversation(player, found[0], play, line).run()
    except Damage as damage:
        line.answer(report_damage(player, damage))


def can_converse(player: Player, head: Head) -> bool:
    return next(_free_steps(player, head), None) is not None


def _free_steps(player: Player, head: Head) -> Iterator[tuple[Matcher, Step]]:
    candidates = [(matcher, step) for matcher in player.matchers for step in matcher.steps_for(head)]
    yield from ((matcher, step) for matcher, step in candidates if step.number not in matcher.played)
    if player.options.reuse:
        yield from reversed(candidates)


class Conversation:
    def __init__(self, player: Player, matcher: Matcher, play: Play, line: Line) -> None:
        self._player = player
        self._matcher = matcher
        self._head = play.head
        self._line = line
        self._stage = player.stages[matcher]
        self._script = self._stage.script(play.step)
        self._heard: list[bytes] = []
        self._sent = 0
        self._started = False
        self._clock = (asyncio.get_running_loop().time(), play.step.started)

    async def run(self) -> None:
        holders = self._stage.holders
        holders[self._script.step.number] = self
        try:
            await self._player.pause_before(self._script.step)
            await self._talk()
        finally:
            step = self._script.step
            if holders.get(step.number) is self:
                del holders[step.number]
            unsaid = [message for message in self._script.said[len(self._heard) :] if message.frame is not Frame.CLOSE]
            if unsaid and self._sent < len(self._script.answered):
                self._stage.unfinished.add(step.number)

    async def _talk(self) -> None:
        while not await self._release():
            message = await self._line.receive()
            if message.frame is Frame.CLOSE and self._head.is_websocket:
                return await self._line.say(message)
            if miss := self._hear(message):
                message_text = self._player.miss(miss, fatal=True).message
                return self._line.answer(answers.missed(message_text))
        return None

    async def _release(self) -> bool:
        """Send all that is due. True when the step is over."""
        line = self._line
        while True:
            step, response = self._script.step, self._script.step.response
            answered = self._script.answered
            if response and not self._started:
                at = response.started
            else:
                at = answered[self._sent].at if self._sent < len(answered) else step.last_seen
            if self._script.needs(at) > len(self._heard):
                return False
            if await self._kept_waiting(at):
                continue  # It may have been moved to another step meanwhile.
            if response and not self._started:
                self._started = True
                line.start(Play(step, self._head, self._matcher).reply(response, streamed=True))
            elif response and self._sent < len(answered):
                message = answered[self._sent]
                self._sent += 1
                chunks = [Chunk(len(message.data), at, message.frame)]
                await line.say(
                    message._replace(data=self._matcher.rewriter.content(step, response, message.data, chunks)[0])
                )
                if message.frame is Frame.CLOSE:
                    return True
            elif step.ending.is_fault:
                await line.fail(step.ending)
                return True
            elif step.ending is Ending.COMPLETE and response and not self._head.is_websocket:
                line.finish(Play(step, self._head, self._matcher).reply(response, streamed=True).trailers)
                return True
            else:
                return False

    async def _kept_waiting(self, at: int) -> bool:
        speed, (real, recorded) = self._player.options.speed, self._clock
        delay = real + (at - recorded) / 1e6 / speed - asyncio.get_running_loop().time() if speed else 0
        if delay > 0.001:
            await asyncio.sleep(delay)
        return delay > 0.001

    def _hear(self, message: Message) -> Miss | None:
        matcher, index = self._matcher, len(self._heard)
        redacted = message._replace(data=matcher.normaliser.redacted_message(self._head, message.data))
        key = self._stage.key(self._head, redacted)
        if not self._follows(self._script, key) and not self._move(key):
            return self._miss(redacted)
        expected = self._script.said[index]
        self._stage.matched(self._head, self._script.step, expected.data, redacted.data)
        self._heard.append(key)
        self._clock = (asyncio.get_running_loop().time(), expected.at)
        return None

    def _follows(self, script: Script, *more: bytes) -> bool:
        """Whether that step begins with all that this client has said."""
        keys = [*self._heard, *more]
        start = len(self._heard) if script is self._script else 0
        return len(script.said) >= len(keys) and all(
            self._stage.said_key(self._head, script, index) == keys[index]
            for index in range(len(keys) - 1, start - 1, -1)
        )

    def _move(self, key: bytes) -> bool:
        matcher, mine = self._matcher, self._script
        for step in matcher.steps_for(self._head):
            holder = self._stage.holders.get(step.number)
            free = step.number not in matcher.played or self._player.options.reuse
            if step is mine.step or step.unreplayable or not (free or holder):
                continue
            script = self._stage.script(step)
            if not (self._follows(script, key) and self._can_take(script)):
                continue
            if holder and not free:
                if not (holder._follows(mine) and holder._can_take(mine)):
                    continue
                holder._script, self._stage.holders[mine.step.number] = mine, holder
            else:
                self._stage.holders.pop(mine.step.number, None)
                matcher.played[step.number] = matcher.played.pop(mine.step.number, 0)
            self._script, self._stage.holders[step.number] = script, self
            return True
        return False

    def _can_take(self, script: Script) -> bool:
        """What has been sent already must have been due in that step too, and no more than that."""
        due = sum(script.needs(message.at) <= len(self._heard) for message in script.answered)
        statuses = [each.step.response and each.step.response.status for each in (script, self._script)]
        return self._sent <= due and (not self._started or statuses[0] == statuses[1])

    def _miss(self, message: Message) -> Miss:
        matcher, head, script, index = self._matcher, self._head, self._script, len(self._heard)
        name, number, rerecord = matcher.run.name, script.step.number, self._player.rerecord
        expected = script.said[index] if index < len(script.said) else Message(Frame.CLOSE, b"")
        if expected.frame is Frame.CLOSE:
            why = f"the client sent message {index + 1}, and in step {number} it sent only {index}"
        elif message.frame is Frame.CLOSE:
            why = f"the client stopped after {index} of the messages that it sent in step {number}"
        else:
            found = list(
                content_differences(*(matcher.normaliser.content(head, each.data) for each in (expected, message)))
            )
            found = found or [Difference("the type of the message", expected.frame, message.frame)]
            return explain_change(head, matcher, number, f"message {index + 1} of step {number}", found, rerecord)
        url = matcher.normaliser.redactor.url(str(head.url))
        return Miss(Cause.CHANGED, head.method, url, name, why, number, advice=f"If that is meant: {rerecord(name)}")
