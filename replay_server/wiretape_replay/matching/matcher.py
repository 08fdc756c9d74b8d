"""Finding the step of one run that answers a request."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl

from wiretape_replay import json_rpc
from wiretape_replay.adapter import Adapter
from wiretape_replay.matching.content import Content, content_of
from wiretape_replay.matching.large import LargeBody
from wiretape_replay.matching.likeness import Sketch, sketch_of
from wiretape_replay.matching.script import Message, Script, is_two_way
from wiretape_replay.matching.stand_ins import Ends, Parameters, recorded_parameters, stands_in, with_dummies_replaced
from wiretape_replay.matching.target import COUNTING_HEADERS, Target, target_of
from wiretape_replay.request import Head, Incoming
from wiretape_store.editing import Found, apply
from wiretape_store.headers import boundary_of
from wiretape_store.limits import IN_MEMORY
from wiretape_store.redaction import Redactor, placeholders
from wiretape_store.redaction.credentials import DOUBTFUL_PARAMETERS
from wiretape_store.run import Run
from wiretape_store.step import Ending, Step


@dataclass(slots=True)
class Queue:
    """The steps that answer one request, in recorded order."""

    steps: list[Step] = field(default_factory=list)
    passed: int = 0
    """So many at the front are known to be played."""
    missed: int = 0
    last: Step | None = None
    """Set once every step that this request could match is played: the answer to reuse."""


@dataclass(slots=True)
class Group:
    """The steps with one target. Their bodies are read only when a request's bytes match none."""

    steps: list[Step] = field(default_factory=list)
    indexed: int = 0
    by_key: dict[bytes, Queue] = field(default_factory=dict)
    sketches: dict[int, Sketch] = field(default_factory=dict)
    with_secrets: list[tuple[Step, Ends]] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Probe:
    """A request as this run would have stored it."""

    target: Target
    content: Content
    address: str
    key: bytes


class Matcher:
    def __init__(self, run: Run, extra_headers: frozenset[str] = frozenset()) -> None:
        self.run = run
        self.steps = [step for step in run.steps if _was_asked(step)]
        self.played: dict[int, int] = {}
        """For each step that was played, which hit it was."""
        self.redactor = Redactor(run.header.redaction, remember=True)
        self.unfinished: set[int] = set()
        """Conversations that the client left before it had said all."""
        self.conversations: dict[int, Any] = {}
        self.adapter = Adapter(self.redactor)
        self.cut_short = [step for step in self.steps if step.request.ended is None and not is_two_way(step)]
        """Steps that were answered, or failed, before their request was whole."""
        self._scripts: dict[int, Script] = {}
        self._said: dict[tuple[int, int], bytes] = {}
        self._counting = COUNTING_HEADERS | extra_headers
        self._by_address: dict[str | None, list[Step]] = {}
        for step in self.steps:
            if step.request.ended is not None:
                self._by_address.setdefault(step.request.body.sha256, []).append(step)
        self._by_bytes: dict[str, dict[Target, Queue]] = {}
        self._groups: dict[Target, Group] | None = None
        self._parameters: Parameters | None = None
        self.target = lru_cache(maxsize=512)(self._target_of)

    def same_bytes(self, request: Incoming, address: str) -> Queue | None:
        """The steps recorded with exactly this body. Nothing is parsed and no stored body is read."""
        queues = self._by_bytes.get(address)
        if queues is None:
            if address not in self._by_address:
                return None
            queues = self._by_bytes[address] = {}
            # Calls that differ only in their id are one queue, and the same bytes must not jump it.
            for step in () if json_rpc.is_call(request.body) else self._by_address[address]:
                queues.setdefault(self.step_target(step), Queue()).steps.append(step)
        return queues.get(self.target(request.head))

    def unplayed(self, queue: Queue) -> Step | None:
        while queue.passed < len(queue.steps):
            if (step := queue.steps[queue.passed]).number not in self.played:
                return step
            queue.passed += 1
        return None

    def begun_like(self, head: Head, body: bytes) -> Step | None:
        """The first unplayed step that was cut short after the bytes that this body begins with."""
        for step in self.cut_short:
            if step.number not in self.played and self.step_target(step) == self.target(head):
                begun = next(step.request.body.blocks(), b"")
                if boundary := boundary_of(step.request.headers):
                    begun = begun.replace(boundary, boundary_of(head.headers))
                if begun[: len(body)] == body[: len(begun)] and (body or not begun):
                    return step
        return None

    def steps_for(self, head: Head) -> list[Step]:
        group = self.groups.get(self.target(head))
        return group.steps if group else []

    def script(self, step: Step) -> Script:
        if step.number not in self._scripts:
            self._scripts[step.number] = Script.of(step)
        return self._scripts[step.number]

    def redacted_message(self, head: Head, data: bytes) -> bytes:
        ends = (lambda _: iter([len(data)])) if head.is_websocket else None
        scan = self.redactor.scan(head.headers, response=False, message_ends=ends)
        return apply(data, scan.scan(data, True)[1]) if scan else data

    def message_content(self, head: Head, message: Message) -> Content:
        return content_of(message.data, () if head.is_websocket else head.headers)

    def message_key(self, head: Head, message: Message) -> bytes:
        return message.frame.encode() + self.message_content(head, message).key

    def said_key(self, head: Head, script: Script, index: int) -> bytes:
        place = (script.step.number, index)
        if place not in self._said:
            self._said[place] = self.message_key(head, script.said[index])
        return self._said[place]

    def learn(self, step: Step, head: Head, recorded: bytes, received: bytes) -> None:
        """Two bodies have matched by value. The answers are to follow where they differ."""
        if json_rpc.MARK in received:
            self.adapter.note(step, recorded, received)

    def redacted(self, request: Incoming) -> bytes:
        self.target(request.head)  # The headers show which values in the body are credentials.
        return self.redactor.body(request.body, request.head.headers)

    def probe(self, head: Head, body: bytes, large: LargeBody | None) -> Probe:
        """The body is redacted already."""
        content = content_of(body, head.headers)
        key = large.key() if large else content.key
        return Probe(self.target(head), content, address_of(body), key)

    def search(self, probe: Probe) -> Iterator[None]:
        """Reads steps until an unplayed one equals the probe, pausing after each so that others get a turn."""
        group = self.groups.get(probe.target)
        while group and group.indexed < len(group.steps):
            if (queue := group.by_key.get(probe.key)) and self.unplayed(queue):
                return
            self._index(group, group.steps[group.indexed])
            group.indexed += 1
            yield

    def equal(self, probe: Probe) -> Queue | None:
        """The steps found so far that equal the probe by value."""
        group = self.groups.get(probe.target)
        return group.by_key.get(probe.key) if group else None

    def with_stand_ins(self, head: Head, probe: Probe) -> Queue | None:
        """After a whole search: the steps that equal the probe but for what stands in for their secrets."""
        group = self.groups.get(probe.target)
        fitting = [step for step, ends in group.with_secrets if ends.fit(probe.content.canonical)] if group else []
        if not fitting:
            return None
        found: list[Found] = []
        self.redactor.headers(head.headers, found)
        self.redactor.url(str(head.url), found)
        credentials = {item.value for item in found if not item.tagged}
        credentials |= {value.encode() for name, value in parse_qsl(head.url.query[1:]) if name in DOUBTFUL_PARAMETERS}
        queue = Queue()
        for step in fitting:
            rules = [match[1] for match in placeholders.ANY.finditer(step.request.body.read())]
            if stands_in(self.step_content(step).canonical, rules, probe.content.canonical, credentials):
                queue.steps.append(step)
        return queue if queue.steps else None

    @property
    def groups(self) -> dict[Target, Group]:
        if self._groups is None:
            self._groups = {}
            for step in self.steps:
                self._groups.setdefault(self.step_target(step), Group()).steps.append(step)
        return self._groups

    def step_target(self, step: Step) -> Target:
        return target_of(step.request.method, step.request.url, step.request.headers, self._counting)

    def step_content(self, step: Step) -> Content:
        body = step.request.body
        return content_of(body.read() if body.size <= IN_MEMORY else b"", step.request.headers)

    def _index(self, group: Group, step: Step) -> None:
        if step.request.ended is None:
            return
        content = self.step_content(step)
        key = content.key
        if step.request.body.size > IN_MEMORY:
            large = LargeBody(step.request.headers)
            for block in step.request.body.blocks():
                large.feed(block)
            key = large.key()
        group.by_key.setdefault(key, Queue()).steps.append(step)
        group.sketches[step.number] = sketch_of(content.canonical)
        if step.request.body.redacted and (ends := Ends.of(content.canonical)):
            group.with_secrets.append((step, ends))

    def _target_of(self, head: Head) -> Target:
        target = target_of(
            head.method, self.redactor.url(str(head.url)), self.redactor.headers(head.headers), self._counting
        )
        if not any(name.lower() in DOUBTFUL_PARAMETERS for name, _ in target.query):
            return target
        if self._parameters is None:
            self._parameters = recorded_parameters(self.groups)
        return with_dummies_replaced(target, self._parameters)


def address_of(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()


def _was_asked(step: Step) -> bool:
    """A blocked request, or one that the client never finished, is on record but answers nothing."""
    answered = step.request.ended is not None or step.response is not None or step.ending.is_fault
    return answered and step.ending is not Ending.BLOCKED
