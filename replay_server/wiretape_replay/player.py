"""The one place that decides what a request gets: a recorded step, or a miss."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from wiretape_replay.matching.explain import Rerecord, explain, explain_used_up
from wiretape_replay.matching.matcher import Matcher, Probe, Queue, address_of
from wiretape_replay.matching.miss import Cause, Miss
from wiretape_replay.play import Play
from wiretape_replay.report import Report, StepReference
from wiretape_replay.request import Head, Incoming
from wiretape_store.errors import Damage
from wiretape_store.limits import MIB
from wiretape_store.printable import counted
from wiretape_store.run import Run
from wiretape_store.step import Ending, Step

_MAX_MISSES = 1000
_TURN_SECONDS = 0.002


@dataclass(frozen=True, slots=True)
class PlayOptions:
    speed: float = 0
    """The recorded pace is multiplied by this; 0 is no waiting at all."""
    reuse: bool = False
    require_all: bool = False
    misses_go_live: bool = False
    headers: frozenset[str] = frozenset()


class Prepared(dict[object, bytes]):
    """Responses in their wire form, kept when they may be sent again."""

    def __init__(self, room: int) -> None:
        self._room = room

    def offer(self, key: object, data: bytes) -> None:
        if len(data) <= self._room:
            self._room -= len(data)
            self[key] = data


class Player:
    def __init__(
        self, runs: Sequence[Run], options: PlayOptions, rerecord: Rerecord, on_miss: Callable[[Miss], None]
    ) -> None:
        self.options = options
        self.matchers = [Matcher(run, options.headers) for run in runs]
        self.prepared = Prepared(32 * MIB if options.reuse else 0)
        self._rerecord = rerecord
        self._on_miss = on_miss
        self._hits = self._miss_count = 0
        self._misses: list[Miss] = []
        self._damage: list[str] = []

    def play_at_once(self, request: Incoming) -> Play | None:
        """The common case: the very bytes that were recorded. None means that `play` has to look."""
        if request.large:
            return None
        address = address_of(request.body)
        for matcher in self.matchers:
            if queue := matcher.same_bytes(request, address):
                step = matcher.unplayed(queue) or queue.last
                if step and not step.unreplayable:
                    return self._hit(matcher, step, request)
        return None

    async def play(self, request: Incoming) -> Play | Miss:
        """Raises Damage when a stored request that has to be read cannot be."""
        bodies = [matcher.redacted(request) for matcher in self.matchers]
        for matcher, body in zip(self.matchers, bodies, strict=True):
            queue = None if body is request.body else matcher.same_bytes(request, address_of(body))
            if queue and (step := matcher.unplayed(queue)):
                return self._hit_unless_unreplayable(matcher, step, request)
        searched: list[tuple[Matcher, Probe]] = []
        used_up: list[tuple[Matcher, Probe, Queue]] = []
        for matcher, body, large in zip_longest(self.matchers, bodies, request.large):
            probe = matcher.probe(request.head, body, large)
            await _in_turns(matcher.search(probe))
            searched.append((matcher, probe))
            queue = matcher.equal(probe)
            if not (queue and matcher.unplayed(queue)):
                queue = matcher.with_stand_ins(request.head, probe) or queue
            if queue and (step := matcher.unplayed(queue)):
                return self._hit_unless_unreplayable(matcher, step, request)
            used_up += [(matcher, probe, queue)] if queue else []
        if used_up and self.options.reuse:
            return self._reuse(*used_up[-1], request)
        if used_up:
            queues = [(matcher, queue) for matcher, _, queue in used_up]
            return self.miss(explain_used_up(request.head, queues, self._rerecord))
        return self.miss(explain(request.head, searched, self._rerecord))

    def is_immediate(self, play: Play) -> bool:
        """Whether the response may go out in one write."""
        step = play.step
        small = step.response is not None and step.response.body.size <= MIB
        return small and step.ending is Ending.COMPLETE and not self.options.speed

    def miss(self, miss: Miss) -> Miss:
        self._miss_count += 1
        if len(self._misses) < _MAX_MISSES:
            self._misses.append(miss)
        self._on_miss(miss)
        return miss

    def refuse(self, head: Head, why: str) -> Miss:
        """A request that was turned away before it could be matched is a miss too."""
        first = self.matchers[0]
        return self.miss(Miss(Cause.REFUSED, head.method, first.redactor.url(str(head.url)), first.run.name, why))

    def damaged(self, damage: Damage) -> None:
        if str(damage) not in self._damage:
            self._damage.append(str(damage))

    def unplayed(self) -> list[tuple[Matcher, Step]]:
        return [
            (matcher, step) for matcher in self.matchers for step in matcher.steps if step.number not in matcher.played
        ]

    def report(self) -> Report:
        unplayed = tuple(_reference(matcher, step) for matcher, step in self.unplayed())
        ambiguous = tuple(
            _reference(matcher, step)
            for matcher in self.matchers
            for step in matcher.steps
            if step.ambiguous and step.number in matcher.played
        )
        names = tuple(matcher.run.name for matcher in self.matchers)
        divergence = self._divergence(len(unplayed))
        return Report(
            names,
            self._hits,
            tuple(self._misses),
            self._miss_count,
            unplayed,
            divergence,
            tuple(self._damage),
            ambiguous,
        )

    def _divergence(self, unplayed: int) -> str:
        if self._miss_count and not self.options.misses_go_live:
            return counted(self._miss_count, "miss", "misses")
        if unplayed and not self._hits and not self.options.misses_go_live:
            return "none of the recorded steps was asked for"
        if unplayed and self.options.require_all:
            return f"{counted(unplayed, 'step')} not played, and --require-all is set"
        return ""

    def _reuse(self, matcher: Matcher, probe: Probe, queue: Queue, request: Incoming) -> Play | Miss:
        last = max(queue.steps, key=lambda step: matcher.played[step.number])
        if not request.large and (same := matcher.same_bytes(request, probe.address)):
            same.last = last
        return self._hit_unless_unreplayable(matcher, last, request)

    def _hit_unless_unreplayable(self, matcher: Matcher, step: Step, request: Incoming) -> Play | Miss:
        if not step.unreplayable:
            return self._hit(matcher, step, request)
        matcher.played.setdefault(step.number, self._hits)
        why = f"step {step.number} matches, but cannot be replayed: {step.unreplayable}"
        name = matcher.run.name
        return self.miss(Miss(Cause.UNREPLAYABLE, step.request.method, step.request.url, name, why, step.number))

    def _hit(self, matcher: Matcher, step: Step, request: Incoming) -> Play:
        self._hits += 1
        matcher.played.setdefault(step.number, self._hits)
        restorer = matcher.redactor.restorer
        return Play(step, request.head, (restorer,) if restorer else ())


async def _in_turns(work: Iterator[None]) -> None:
    turn_ends = time.monotonic() + _TURN_SECONDS
    for _ in work:
        if time.monotonic() > turn_ends:
            await asyncio.sleep(0)
            turn_ends = time.monotonic() + _TURN_SECONDS


def _reference(matcher: Matcher, step: Step) -> StepReference:
    return StepReference(matcher.run.name, step.number, step.request.method, step.request.url)
