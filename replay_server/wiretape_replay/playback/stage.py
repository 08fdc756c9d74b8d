"""What the conversations of one run have in common: its scripts, and who is playing which."""

from typing import Any

from wiretape_protocols.wire import json_rpc
from wiretape_replay.matching.canonical import CanonicalPart
from wiretape_replay.matching.matcher import Matcher
from wiretape_replay.matching.script import Message, Script
from wiretape_replay.tap.request import Head
from wiretape_store.step import Step


class Stage:
    def __init__(self, matcher: Matcher) -> None:
        self.holders: dict[int, Any] = {}
        """The conversation that has each step now."""
        self.unfinished: set[int] = set()
        """Steps that the client left before it had said all."""
        self._matcher = matcher
        self._scripts: dict[int, Script] = {}
        self._keys: dict[tuple[int, int], bytes] = {}

    def script(self, step: Step) -> Script:
        if step.number not in self._scripts:
            self._scripts[step.number] = Script.of(step)
        return self._scripts[step.number]

    def key(self, head: Head, message: Message) -> bytes:
        return message.frame.encode() + self._matcher.normaliser.content(head, message.data).key

    def said_key(self, head: Head, script: Script, index: int) -> bytes:
        place = (script.step.number, index)
        if place not in self._keys:
            self._keys[place] = self.key(head, script.said[index])
        return self._keys[place]

    def matched(self, head: Head, step: Step, recorded: bytes, received: bytes) -> None:
        """The server's messages are to follow where the client's differs."""
        matcher = self._matcher
        if recorded != received:
            ours, theirs = (
                CanonicalPart(b"", matcher.normaliser.content(head, data).taken) for data in (recorded, received)
            )
            matcher.follow_rules((ours.masked, theirs.masked), (ours.ignored, theirs.ignored))
            if json_rpc.MARK in received:
                matcher.rewriter.note(step, recorded, received)
