"""The one place that decides what a request gets: a recorded step, or a miss."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import zip_longest

from wiretape_protocols.limits import MIB, Limits
from wiretape_protocols.printable import counted
from wiretape_protocols.wire.json_depth import DepthLimit
from wiretape_replay.matching.explain import Rerecord, explain, explain_used_up
from wiretape_replay.matching.incoming import Incoming
from wiretape_replay.matching.lens import Lens
from wiretape_replay.matching.matcher import Match, Matcher, Probe, Queue
from wiretape_replay.matching.miss import Cause, Miss
from wiretape_replay.matching.rules import Kind, Rule, RuleSet
from wiretape_replay.matching.script import is_two_way
from wiretape_replay.playback.order import Order, is_listening
from wiretape_replay.playback.play import Play
from wiretape_replay.playback.repeats import Addresses, LastAnswers, Prepared
from wiretape_replay.playback.report import Report, StepReference
from wiretape_replay.playback.stage import Stage
from wiretape_replay.tap.request import Head
from wiretape_store.bodies.hashing import Hashes
from wiretape_store.errors import Damage
from wiretape_store.format.folders import Folder
from wiretape_store.format.run import Run
from wiretape_store.sidecars.run_rules import RunRules
from wiretape_store.step import Ending, Step
from wiretape_store.store import LONG_RUN

_MAX_MISSES = 1000
_TURN_SECONDS = 0.002
_QUIET_SECONDS = 0.05
_LOOK_AHEAD = 512 * MIB


@dataclass(frozen=True, slots=True)
class PlayOptions:
    speed: float = 0
    """The recorded pace is multiplied by this; 0 is no waiting at all."""
    reuse: bool = False
    require_all: bool = False
    misses_go_live: bool = False
    headers: frozenset[str] = frozenset()
    json_depth: int = Limits().json_depth
    rules: tuple[Rule, ...] = ()
    ignored_headers: frozenset[str] = frozenset()
    folders: tuple[Folder, ...] = ()
    """Today's, for the `path` mask."""
    brought: Mapping[tuple[str, str], RunRules] = field(default_factory=dict)
    """The rules that hold for one run alone, by its name and digest."""


class Player:
    def __init__(
        self, runs: Sequence[Run], options: PlayOptions, rerecord: Rerecord, on_miss: Callable[[Miss], None]
    ) -> None:
        self.options = options
        self.matchers = [Matcher(run, _lens(run, options)) for run in runs]
        self.stages = {matcher: Stage(matcher) for matcher in self.matchers}
        self.orders = {matcher: Order(matcher.run, options.speed) for matcher in self.matchers}
        self.prepared = Prepared(32 * MIB if options.reuse else 0)
        self._hashes = Hashes()
        self._address_of = Addresses(32 * MIB, self._hashes).of if options.reuse else self._hashes.address
        self._last_answers = LastAnswers(self.matchers)
        self.rerecord = rerecord
        self.breaks: dict[int, Callable[[], Awaitable[None]]] = {}
        """What to wait for before a step is first sent, by the step's number."""
        self._on_miss = on_miss
        self._depth = DepthLimit(options.json_depth)
        self._hits = self._miss_count = self._failures = 0
        self._misses: list[Miss] = []
        self._damage: list[str] = []

    def play_at_once(self, request: Incoming) -> Play | None:
        """The common case: the very bytes that were recorded. None means that `play` has to look."""
        try:
            match = self._find_at_once(request)
        except Damage:  # `play` meets it again, where it can be told to the client.
            return None
        return match and self.take(match, request.head)

    async def play(self, request: Incoming) -> Play | Miss:
        """Raises Damage when a stored request that has to be read cannot be."""
        found = await self.find(request)
        return self.miss(found) if isinstance(found, Miss) else self.hit(found, request.head)

    async def find(self, request: Incoming) -> Match | Miss:
        """What `play` would give, with no step used up and no miss counted."""
        return self._find_at_once(request) or await self._search(request)

    async def look_ahead(self) -> None:
        """While no client is asking, read the requests of long runs, so that a miss is explained at once."""
        hits = -1
        for matcher in [matcher for matcher in self.matchers if len(matcher.run.steps) > LONG_RUN]:
            turn_ends = 0.0
            with suppress(Damage):  # It is reported if it comes to matter.
                for _ in matcher.indexing(_LOOK_AHEAD):
                    if time.monotonic() > turn_ends:
                        await asyncio.sleep(0)
                        while hits != self._hits:
                            hits = self._hits
                            await asyncio.sleep(_QUIET_SECONDS)
                        turn_ends = time.monotonic() + _TURN_SECONDS

    def hit(self, match: Match, head: Head) -> Play | Miss:
        return self.miss(self.cannot_replay(match)) if match.step.unreplayable else self.take(match, head)

    def take(self, match: Match, head: Head) -> Play:
        matcher, step, probe = match
        if probe:
            matcher.matched(step, probe)
        self._hits += 1
        if step.number not in matcher.played:
            matcher.played[step.number] = self._hits
            self.orders[matcher].asked(step)
        return Play(step, head, matcher)

    def pass_over(self, match: Match) -> None:
        """The step's request has come, and is answered in some other way."""
        match.matcher.played.setdefault(match.step.number, self._hits)
        self.orders[match.matcher].asked(match.step)
        self.orders[match.matcher].finished(match.step)

    def cannot_replay(self, match: Match) -> Miss:
        self.pass_over(match)
        step = match.step
        why = f"step {step.number} matches, but cannot be replayed: {step.unreplayable}"
        return Miss(Cause.UNREPLAYABLE, step.request.method, step.request.url, match.matcher.run.name, why, step.number)

    def takes_as_conversation(self, head: Head) -> bool:
        """A gRPC client may wait for the server before it ends its request, even just to hear of a miss."""
        if not head.is_grpc:
            return head.is_websocket
        steps = [step for matcher in self.matchers for step in matcher.steps_for(head)]
        return not steps or any(map(is_two_way, steps))

    def explain_head(self, head: Head) -> Miss:
        """For a conversation that no step is left to begin."""
        queues = [(matcher, Queue(steps)) for matcher in self.matchers if (steps := matcher.steps_for(head))]
        if queues:
            return explain_used_up(head, queues, self.rerecord)
        return explain(head, [(matcher, matcher.probe(head, b"", None)) for matcher in self.matchers], self.rerecord)

    def is_immediate(self, play: Play) -> bool:
        """Whether the response may go out in one write."""
        step = play.step
        if step.response is None or step.response.body.size > MIB or step.ending is not Ending.COMPLETE:
            return False
        waits = self.options.speed or step.number in self.breaks or self.orders[play.matcher].must_wait(step)
        return not (waits or is_listening(step))

    async def pause_before(self, step: Step) -> None:
        if pause := self.breaks.pop(step.number, None):
            await pause()

    def miss(self, miss: Miss, *, fatal: bool = False) -> Miss:
        """A fatal miss is one that comes too late for the request to be sent to the provider."""
        self._failures += fatal or not self.options.misses_go_live
        self._miss_count += 1
        if len(self._misses) < _MAX_MISSES:
            self._misses.append(miss)
        self._on_miss(miss)
        return miss

    def refusal(self, head: Head, why: str) -> Miss:
        """A request that is turned away before it can be matched is a miss too."""
        first = self.matchers[0]
        return Miss(Cause.REFUSED, head.method, first.lens.redactor.url(str(head.url)), first.run.name, why)

    def damaged(self, damage: Damage) -> None:
        if str(damage) not in self._damage:
            self._damage.append(str(damage))

    def unplayed(self) -> list[tuple[Matcher, Step]]:
        return [
            (matcher, step)
            for matcher in self.matchers
            for step in matcher.steps
            if step.number not in matcher.played or step.number in self.stages[matcher].unfinished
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
        played = [(hit, each.run.name, number) for each in self.matchers for number, hit in each.played.items()]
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
            dict(sum((matcher.rules_needed for matcher in self.matchers), Counter())),
            played=tuple((name, number) for _, name, number in sorted(played)),
        )

    def _divergence(self, unplayed: int) -> str:
        if self._failures:
            return counted(self._failures, "miss", "misses")
        if unplayed and not self._hits and not self.options.misses_go_live:
            return "none of the recorded steps was asked for"
        if unplayed and self.options.require_all:
            return f"{counted(unplayed, 'step')} not played, and --require-all is set"
        return ""

    def _find_at_once(self, request: Incoming) -> Match | None:
        if request.large:
            return None
        address = self._address_of(request.body)
        if self.options.reuse and (match := self._last_answers.to(request.head, address)):
            return match
        for matcher in self.matchers:
            if queue := matcher.same_bytes(request, address):
                step = matcher.unplayed(queue)
                if step and not (step.unreplayable or matcher.cut_short):
                    return Match(matcher, step)
        return None

    async def _search(self, request: Incoming) -> Match | Miss:
        head = request.head
        if self._depth.is_passed_by(request.body):
            depth = self._depth.limit
            return self.refusal(head, f"its JSON nests deeper than the limit of {depth}; --max-json-depth raises that")
        bodies = [matcher.lens.redacted(request) for matcher in self.matchers]
        for matcher, body in zip(self.matchers, bodies, strict=True):
            worth_it = not request.large and (body is not request.body or matcher.cut_short)
            queue = matcher.same_bytes(request, self._hashes.address(body)) if worth_it else None
            if queue and (step := matcher.unplayed(queue)):
                return Match(matcher, _earlier(matcher.begun_like(head, body), step))
        searched: list[tuple[Matcher, Probe]] = []
        used_up: list[tuple[Matcher, Probe, Queue]] = []
        for matcher, body, large in zip_longest(self.matchers, bodies, request.large):
            probe = matcher.probe(head, body, large)
            await _in_turns(matcher.grouping())
            await _in_turns(matcher.search(probe))
            searched.append((matcher, probe))
            queue, begun = matcher.equal(head, probe), matcher.begun_like(head, large.start if large else body)
            if step := (matcher.best(queue, probe) if queue else None) or begun:
                return Match(matcher, _earlier(begun, step), probe)
            used_up += [(matcher, probe, queue)] if queue else []
        if used_up and self.options.reuse:
            matcher, probe, queue = used_up[-1]
            match = Match(matcher, max(queue.steps, key=lambda step: matcher.played[step.number]), probe)
            if not (request.large or match.step.unreplayable or matcher.cut_short):
                self._last_answers.keep(head, self._address_of(request.body), match)
            return match
        if used_up:
            return explain_used_up(head, [(matcher, queue) for matcher, _, queue in used_up], self.rerecord)
        return explain(head, searched, self.rerecord)


def _lens(run: Run, options: PlayOptions) -> Lens:
    own = options.brought.get((run.name, run.digest), RunRules())
    rules = (*options.rules, *(Rule(Kind(kind), text, place) for kind, text, place in own.rules))
    counting = options.headers | {name.lower() for name in own.match_header}
    ignored = options.ignored_headers | ({name.lower() for name in own.ignore_header} - options.headers)
    return Lens(run, RuleSet(rules, run.header.folders + options.folders), counting, ignored)


def _earlier(one: Step | None, other: Step) -> Step:
    return one if one and one.number < other.number else other


async def _in_turns(work: Iterator[None]) -> None:
    turn_ends = time.monotonic() + _TURN_SECONDS
    for _ in work:
        if time.monotonic() > turn_ends:
            await asyncio.sleep(0)
            turn_ends = time.monotonic() + _TURN_SECONDS


def _reference(matcher: Matcher, step: Step) -> StepReference:
    return StepReference(matcher.run.name, step.number, step.request.method, step.request.url)
