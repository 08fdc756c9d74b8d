"""The two-way steps of one run: their transcripts, and which client is playing each."""

from typing import Any

from wiretape_protocols.providers import provider_at, turns_field_at
from wiretape_protocols.wire import json_rpc
from wiretape_replay.matching.canonical import CanonicalBody, CanonicalPart
from wiretape_replay.matching.content import Content
from wiretape_replay.matching.matcher import Matcher
from wiretape_replay.matching.tolerance.requests import Fit, Side
from wiretape_replay.matching.transcript import Transcript, TwoWayMessage
from wiretape_replay.tap.request import Head
from wiretape_store.step import Step


class TwoWaySteps:
    """What the `TwoWayReplay`s of one run share, since they may exchange steps with each other."""

    def __init__(self, matcher: Matcher) -> None:
        self.holders: dict[int, Any] = {}
        """The replay that has each step now."""
        self.unfinished: set[int] = set()
        """Steps that the client left before it had said all."""
        self._matcher = matcher
        self._transcripts: dict[int, Transcript] = {}
        self._keys: dict[tuple[int, int], bytes] = {}

    def transcript(self, step: Step) -> Transcript:
        if step.number not in self._transcripts:
            self._transcripts[step.number] = Transcript.of(step)
        return self._transcripts[step.number]

    def key(self, head: Head, message: TwoWayMessage) -> bytes:
        return message.frame.encode() + self._matcher.normaliser.content(head, message.data).key

    def said_key(self, head: Head, transcript: Transcript, index: int) -> bytes:
        place = (transcript.step.number, index)
        if place not in self._keys:
            self._keys[place] = self.key(head, transcript.said[index])
        return self._keys[place]

    def fit(self, head: Head, recorded: TwoWayMessage, received: TwoWayMessage) -> Fit | None:
        """How a message is a recorded one but for what is tolerated, if it is."""
        comparer, content = self._matcher.comparer, self._matcher.normaliser.content(head, received.data)
        provider = provider_at(head.url) if content.is_model_call else None
        if recorded.frame is not received.frame or not (provider or comparer.can_excuse()):
            return None
        ours, theirs = self._matcher.normaliser.content(head, recorded.data), content
        return comparer.fit(_side(ours, head), _side(theirs, head), provider)

    def matched(self, head: Head, step: Step, recorded: bytes, received: bytes, fit: Fit | None) -> None:
        """The server's messages are to follow where the client's differs."""
        matcher = self._matcher
        if recorded == received:
            return
        if fit:
            matcher.follower.follow(step.number, fit.recorded, fit.received, fit)
        else:
            taken = (matcher.normaliser.content(head, data).taken for data in (recorded, received))
            ours, theirs = ([CanonicalPart(b"", each)] for each in taken)
            matcher.follower.follow(step.number, ours, theirs)
        if json_rpc.MARK in received:
            matcher.rewriter.note(step, recorded, received)


def _side(content: Content, head: Head) -> Side:
    field = turns_field_at(head.url)
    return Side(CanonicalBody.of(content, field), field, lambda: content)
