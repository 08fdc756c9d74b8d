"""Replaying for a suite that was written for vcrpy, whose requests need not be the same twice.

vcrpy compares no body unless it is told to, so nothing has kept random values out of such a suite's requests, and
accepting one value does not help the next. Two kinds are let through when no step equals a request, each as drift: the
ids that an agent makes up for tool calls, and the parts that the suite's own `match_on` leaves out. The second never
holds for a model call, whose body is the question.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace

from wiretape.session.jobs.replaying import OnMiss, ReplayJob
from wiretape.settings.table import Settings
from wiretape_calls.reading import read_prompt
from wiretape_protocols.errors import UsageError
from wiretape_protocols.limits import IN_MEMORY
from wiretape_protocols.patterns import regex
from wiretape_protocols.providers.call import PartKind
from wiretape_replay.matching.content import Content
from wiretape_replay.matching.difference import target_differences
from wiretape_replay.matching.explain import Change, Rerecord
from wiretape_replay.matching.incoming import Incoming
from wiretape_replay.matching.matcher import Match
from wiretape_replay.matching.miss import Cause, Miss
from wiretape_replay.matching.normaliser import NormalRequest
from wiretape_replay.matching.places import operation_of
from wiretape_replay.matching.tolerance.drift import DriftEntry, DriftKind
from wiretape_replay.matching.transcript import is_two_way
from wiretape_replay.playback.options import PlayOptions
from wiretape_replay.playback.player import Player
from wiretape_replay.playback.report import Report, in_order_of_kind
from wiretape_store.format.run import Run
from wiretape_store.step import Step

_PARTS = frozenset({"body", "query"})
_ASKS_A_MODEL = frozenset({"model", "messages", "prompt", "contents", "inputs", "instances"})
_STRING = regex(rb'"(?:[^"\\]++|\\.)*+"')


class LenientPlayer(Player):
    """A player of one run that looks again at a request which no step equals."""

    def __init__(
        self, runs: Sequence[Run], options: PlayOptions, rerecord: Rerecord, on_miss: Callable[[Miss], None]
    ) -> None:
        super().__init__(runs, options, rerecord, on_miss)
        self.uncompared: frozenset[str] = frozenset()
        [self._matcher] = self.matchers
        self._drift: dict[tuple[str, str], DriftEntry] = {}

    async def find(self, request: Incoming) -> Match | Miss:
        found = await super().find(request)
        if isinstance(found, Match) or found.cause is Cause.REFUSED or request.large:
            return found
        normal = self._matcher.normaliser.request(request.head, request.body)
        if normal.body.is_model_call():
            return await self._under_recorded_ids(request, normal) or found
        return self._by_what_is_compared(normal) or found

    def report(self) -> Report:
        report = super().report()
        return replace(report, drift=in_order_of_kind([*report.drift, *self._drift.values()]))

    async def _under_recorded_ids(self, request: Incoming, normal: NormalRequest) -> Match | None:
        """An id that no answer has is a label that ties a result to its call. All else must match as usual."""
        today = _call_ids(request.head.method, str(request.head.url), normal.body.redacted())
        for step in self._unplayed_at(normal) if today else ():
            recorded = _call_ids(step.request.method, step.request.url, step.request.body.read())
            if len(recorded) != len(today):
                continue
            pairs = {ours: theirs for ours, theirs in zip(today, recorded, strict=True) if ours != theirs}
            if not pairs or any(map(self._is_in_an_answer, (*pairs, *pairs.values()))):
                continue
            found = await super().find(Incoming(request.head, _renamed(request.body, pairs)))
            if isinstance(found, Match):
                for ours, theirs in pairs.items():
                    self._note(DriftKind.AGENT_ID, found.step, "a tool call's id", theirs, ours)
                return found
        return None

    def _by_what_is_compared(self, request: NormalRequest) -> Match | None:
        """The first unplayed step that differs only in what is left out, as under vcrpy."""
        if not self.uncompared:
            return None
        matcher, normaliser, head = self._matcher, self._matcher.normaliser, request.head
        body = request.body.redacted()
        operation = operation_of(head.headers, request.target, normaliser.content(head, body))
        for step in self._unplayed_at(request):
            target, content = normaliser.step_target(step).target, normaliser.step_content(step)
            if (
                ("query" in self.uncompared or target.query == request.target.query)
                and ("body" in self.uncompared or normaliser.step_body(step)[0].key == request.body.canonical.key)
                and operation_of(step.request.headers, target, content) == operation
                and not (_may_ask_a_model(content) or matcher.headers_ruling_out(step, head))
            ):
                outside = tuple(target_differences(target, request.target))
                change = Change(matcher, head, step, step.request.body.read(), body, outside)
                if differences := change.differences(matcher.comparer.tolerance):
                    for each in differences:
                        self._note(DriftKind.UNCOMPARED, step, each.path, *each.excerpts())
                    return Match(matcher, step)
        return None

    def _unplayed_at(self, request: NormalRequest) -> list[Step]:
        """The steps of a request's endpoint that have its headers, in order."""
        matcher, wanted = self._matcher, request.target._replace(query=())
        indexes = (index for target, index in matcher.indexes.items() if target._replace(query=()) == wanted)
        steps = (step for index in indexes for step in index.steps if step.number not in matcher.played)
        whole = (step for step in steps if step.request.body.size <= IN_MEMORY and not is_two_way(step))
        return sorted(whole, key=lambda step: step.number)

    def _is_in_an_answer(self, text: str) -> bool:
        answers = (step.response.body for step in self._matcher.steps if step.response)
        return any(body.size > IN_MEMORY or text.encode(errors="replace") in body.read() for body in answers)

    def _note(self, kind: DriftKind, step: Step, path: str, recorded: str, received: str) -> None:
        entry = DriftEntry(kind, self._matcher.run.name, step.number, path, recorded, received)
        self._drift.setdefault((recorded, received), entry)


class LenientJob(ReplayJob):
    """Replays the run of a test that has, or had, a cassette."""

    player_class = LenientPlayer
    player: LenientPlayer

    def __init__(self, settings: Settings, name: str, uncompared: Sequence[str], on_miss: OnMiss) -> None:
        if not _PARTS.issuperset(uncompared):
            raise UsageError('uncompared may list "body" and "query"')
        super().__init__(settings, [name], (), on_miss)
        self.player.uncompared = frozenset(uncompared)


def _may_ask_a_model(content: Content) -> bool:
    """Also in a form that no provider's module knows."""
    return content.is_model_call or (isinstance(content.value, dict) and not _ASKS_A_MODEL.isdisjoint(content.value))


def _call_ids(method: str, url: str, body: bytes) -> list[str]:
    """Each once, in the order of their first use."""
    prompt = read_prompt(method, url, body)
    parts = (part for message in prompt.messages for part in message.parts) if prompt else ()
    return list(dict.fromkeys(part.id for part in parts if part.kind is PartKind.TOOL_CALL and part.id))


def _renamed(body: bytes, pairs: dict[str, str]) -> bytes:
    spelled = {json.dumps(old).encode(): json.dumps(new).encode() for old, new in pairs.items()}
    return _STRING.sub(lambda string: spelled.get(string[0], string[0]), body)
