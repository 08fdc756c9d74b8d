"""Finding the step of one run that answers a request."""

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from wiretape_protocols.limits import IN_MEMORY
from wiretape_protocols.wire import json_rpc
from wiretape_protocols.wire.headers import boundary_of
from wiretape_replay.matching.adapter import Adapter
from wiretape_replay.matching.content import Content
from wiretape_replay.matching.incoming import Incoming
from wiretape_replay.matching.large import LargeBody
from wiretape_replay.matching.lens import Lens
from wiretape_replay.matching.likeness import Sketch, sketch_of
from wiretape_replay.matching.rules import Taken
from wiretape_replay.matching.script import is_two_way
from wiretape_replay.matching.stand_ins import Ends, stands_in
from wiretape_replay.matching.target import Target
from wiretape_replay.tap.request import Head
from wiretape_store.format.run import Run
from wiretape_store.redaction import placeholders
from wiretape_store.step import Ending, Step

_MAX_COMPARED = 256


@dataclass(slots=True)
class Queue:
    """The steps that answer one request, in recorded order."""

    steps: list[Step] = field(default_factory=list)
    passed: int = 0
    """So many at the front are known to be played."""
    missed: int = 0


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
    body: bytes
    content: Content
    key: bytes
    taken: tuple[Taken, ...]


class Match(NamedTuple):
    matcher: "Matcher"
    step: Step
    probe: Probe | None = None
    """The request, if it matched by value and not by its bytes."""


class Matcher:
    def __init__(self, run: Run, lens: Lens) -> None:
        self.run = run
        self.lens = lens
        self.adapter = Adapter(lens.redactor)
        self.played: dict[int, int] = {}
        """For each step that was played, which hit it was."""
        self.rules_needed: Counter[str] = Counter()
        self.cut_short: list[Step] = []
        """Steps that were answered, or failed, before their request was whole."""
        self._numbers: list[int] = []
        self._by_address: dict[str | None, list[int]] = {}
        for number, _, _, address in run.outlines:
            if address is None and not was_asked(step := run.step(number)):
                continue
            self._numbers.append(number)
            if address or step.request.ended is not None:
                self._by_address.setdefault(address or step.request.body.sha256, []).append(number)
            elif not is_two_way(step):
                self.cut_short.append(step)
        self._by_bytes: dict[str, dict[Target, Queue]] = {}
        self._taken: dict[int, tuple[Taken, ...]] = {}
        self._groups: dict[Target, Group] = {}
        self._grouped = 0

    @cached_property
    def steps(self) -> list[Step]:
        return list(map(self.run.step, self._numbers))

    @property
    def groups(self) -> dict[Target, Group]:
        deque(self.grouping(), maxlen=0)
        return self._groups

    def grouping(self) -> Iterator[None]:
        """Works `groups` out, pausing after each step so that others get a turn."""
        while self._grouped < len(self._numbers):
            step = self.run.step(self._numbers[self._grouped])
            target = self.lens.step_aim(step).target
            (self._groups.get(target) or self._groups.setdefault(target, Group())).steps.append(step)
            self._grouped += 1
            yield

    def indexing(self, room: int) -> Iterator[None]:
        """Does ahead of time what a search would, for up to so many bytes of requests."""
        yield from self.grouping()
        for group in self.groups.values():
            while group.indexed < len(group.steps) and room > 0:
                room -= group.steps[group.indexed].request.body.size
                self._index_next(group)
                yield

    def same_bytes(self, request: Incoming, address: str) -> Queue | None:
        """The steps recorded with exactly this body. Nothing is parsed and no stored body is read."""
        queues = self._by_bytes.get(address)
        if queues is None:
            if address not in self._by_address:
                return None
            queues = {}
            # Calls that differ only in their id are one queue, and the same bytes must not jump it.
            for step in () if json_rpc.is_call(request.body) else map(self.run.step, self._by_address[address]):
                queues.setdefault(self.lens.step_aim(step).target, Queue()).steps.append(step)
            self._by_bytes[address] = queues
        target, masked = self.lens.aim(request.head)
        return None if masked else queues.get(target)

    def unplayed(self, queue: Queue) -> Step | None:
        while queue.passed < len(queue.steps):
            if (step := queue.steps[queue.passed]).number not in self.played:
                return step
            queue.passed += 1
        return None

    def steps_for(self, head: Head) -> list[Step]:
        group = self.groups.get(self.lens.aim(head).target)
        return group.steps if group else []

    def probe(self, head: Head, body: bytes, large: LargeBody | None) -> Probe:
        """The body is redacted already."""
        aim, content = self.lens.aim(head), self.lens.content(head, body)
        return Probe(aim.target, body, content, large.key() if large else content.key, aim.taken + content.taken)

    def search(self, probe: Probe) -> Iterator[None]:
        """Reads steps until an unplayed one equals the probe, pausing after each so that others get a turn.

        Where masks make steps alike, the first that is equal need not be the best, and all are read.
        """
        group = self.groups.get(probe.target)
        to_the_end = any(item.masked for item in probe.taken)
        while group and group.indexed < len(group.steps):
            if not to_the_end and (queue := group.by_key.get(probe.key)) and self.unplayed(queue):
                return
            self._index_next(group)
            yield

    def equal(self, head: Head, probe: Probe) -> Queue | None:
        """After a search: the steps that equal the probe by value, or but for stand-ins for their secrets."""
        group = self.groups.get(probe.target)
        queue = group.by_key.get(probe.key) if group else None
        if group is None or (queue and self.unplayed(queue)):
            return queue
        canonical = probe.content.canonical
        fitting = [step for step, ends in group.with_secrets if ends.fit(canonical)]
        credentials = self.lens.credentials(head) if fitting else set()
        steps = []
        for step in fitting:
            rules = [match[1] for match in placeholders.ANY.finditer(step.request.body.read())]
            if stands_in(self.lens.step_content(step).canonical, rules, canonical, credentials):
                steps.append(step)
        return Queue(steps) if steps and (queue is None or len(steps) > len(queue.steps)) else queue

    def best(self, queue: Queue, probe: Probe) -> Step | None:
        """The earliest unplayed step, unless another agrees better in what the rules took out."""
        if not (self.unplayed(queue) and probe.taken):
            return self.unplayed(queue)
        free = (step for step in queue.steps[queue.passed :] if step.number not in self.played)
        echoes = self.adapter.echoes
        return max(
            islice(free, _MAX_COMPARED), key=lambda step: echoes.agreement(self._taken[step.number], probe.taken)
        )

    def begun_like(self, head: Head, body: bytes) -> Step | None:
        """The first unplayed step that was cut short after the bytes that this body begins with."""
        for step in self.cut_short:
            if step.number not in self.played and self.lens.step_aim(step).target == self.lens.aim(head).target:
                begun = next(step.request.body.blocks(), b"")
                if boundary := boundary_of(step.request.headers):
                    begun = begun.replace(boundary, boundary_of(head.headers))
                if begun[: len(body)] == body[: len(begun)] and (body or not begun):
                    return step
        return None

    def matched(self, step: Step, probe: Probe) -> None:
        """A request has matched by value. The answers are to follow where it differs."""
        self.follow(self._taken.get(step.number, probe.taken), probe.taken)
        if json_rpc.MARK in probe.body:
            self.adapter.note(step, step.request.body.read(), probe.body)

    def follow(self, recorded: tuple[Taken, ...], received: tuple[Taken, ...]) -> None:
        self.adapter.echoes.learn(recorded, received)
        if recorded != received:
            for rule in {item.rule for item in recorded + received}:
                ours, theirs = ([item for item in side if item.rule == rule] for side in (recorded, received))
                self.rules_needed[rule] += ours != theirs

    def _index_next(self, group: Group) -> None:
        self._index(group, group.steps[group.indexed])
        group.indexed += 1

    def _index(self, group: Group, step: Step) -> None:
        if step.request.ended is None:
            return
        content = self.lens.step_content(step)
        key = content.key
        if step.request.body.size > IN_MEMORY:
            large = LargeBody(step.request.headers)
            for block in step.request.body.blocks():
                large.feed(block)
            key = large.key()
        group.by_key.setdefault(key, Queue()).steps.append(step)
        group.sketches[step.number] = sketch_of(content.canonical)
        self._taken[step.number] = self.lens.step_aim(step).taken + content.taken
        if step.request.body.redacted and (ends := Ends.of(content.canonical)):
            group.with_secrets.append((step, ends))


def was_asked(step: Step) -> bool:
    """A request that a rule blocked, or one that the client never finished, is on record but answers nothing."""
    answered = step.request.ended is not None or step.response is not None or step.ending.is_fault
    return answered and (step.ending is not Ending.BLOCKED or bool(step.unreplayable))
