"""Choosing, among the steps that have been read, the one that a request fits best."""

from collections import deque
from collections.abc import Callable, Container, Iterable, Mapping
from functools import partial
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

from wiretape_protocols.providers import provider_at, turns_field_at
from wiretape_protocols.providers.call import PartKind
from wiretape_replay.matching.difference import target_differences
from wiretape_replay.matching.index import StepIndex
from wiretape_replay.matching.normaliser import Normaliser, NormalRequest
from wiretape_replay.matching.target import Target
from wiretape_replay.matching.tolerance.drift import DriftKind
from wiretape_replay.matching.tolerance.requests import Comparer, Fit, Side
from wiretape_store.step import Step

_MOST_COMPARED = 256
_OF_TOOLS = (PartKind.TOOL_CALL, PartKind.TOOL_RESULT)
_OF_THE_MACHINE = frozenset(
    {DriftKind.DAY, DriftKind.TIME_ZONE, DriftKind.FOLDER, DriftKind.USER, DriftKind.HOST, DriftKind.SYSTEM}
)


class Fitting(NamedTuple):
    """A step that a request fits."""

    step: Step
    target: Target
    """The step's, which may differ from the request's in a value that is tolerated."""
    fit: Fit


class FitSearch:
    """The search for one request. It compares that with steps that have as many parts as it has."""

    def __init__(
        self, request: NormalRequest, normaliser: Normaliser, comparer: Comparer, is_anothers: Callable[[Step], bool]
    ) -> None:
        """`is_anothers` says whether a step's headers speak against it."""
        self._is_anothers = is_anothers
        head, body = request.head, request.body
        self._request = request
        self._normaliser = normaliser
        self._comparer = comparer
        self._provider = provider_at(head.url) if body.is_model_call() else None
        self._side = partial(Side, turns_field=turns_field_at(head.url))
        self._theirs = self._side(body.canonical, whole=lambda: normaliser.content(head, body.redacted()))

    def at_own_target(self, index: StepIndex, played: Container[int]) -> Fitting | None:
        may_fit = self._comparer.can_excuse() or self._uses_tools()
        return self._best(self._request.target, index, played) if may_fit else None

    def at_other_targets(self, indexes: Mapping[Target, StepIndex], played: Container[int]) -> Fitting | None:
        """For a URL or a header that holds the day, a folder or an echoed value."""
        wanted = self._request.target
        for target, index in indexes.items() if self._comparer.can_excuse() else ():
            if target == wanted or target.method != wanted.method or not index.has_unplayed(played):
                continue
            walk = self._comparer.walk()
            if any(walk.unexcused(target_differences(_unescaped(target), _unescaped(wanted)))):
                continue
            deque(index.search(self._theirs.body, lambda _: True, thorough=True), maxlen=0)
            if found := self._best(target, index, played):
                found.fit.drift.extend(walk.drift)
                for pair in walk.pairs.own.items():
                    found.fit.pairs.add(*pair)
                return found
        return None

    def _uses_tools(self) -> bool:
        """Even an exact replay lets results come in another order, and a call's arguments be spelled another way."""
        if not (provider := self._provider):
            return False
        messages = (provider.read_turn(self._theirs[at], ()) for at in reversed(self._theirs.body.turns))
        return any(part.kind in _OF_TOOLS for message in messages for part in message.parts)

    def _best(self, target: Target, index: StepIndex, played: Container[int]) -> Fitting | None:
        body = self._theirs.body
        steps = index.of_size(len(body.kept), played)
        if (first := next(steps, None)) is None:
            return None
        if self._is_anothers(first):
            own = [step for step in index.of_size(len(body.kept), played) if not self._is_anothers(step)]
            if own and (found := self._least_drift(own[0], own[1:], target, index)):
                return found
        return self._least_drift(first, steps, target, index)

    def _least_drift(self, first: Step, steps: Iterable[Step], target: Target, index: StepIndex) -> Fitting | None:
        """The earliest, if only the machine differs. Or else the earliest of those with the least drift."""
        body = self._theirs.body
        best = self._fitting(first, target, index)
        if best and all(drift.kind in _OF_THE_MACHINE for _, drift in best.fit.drift):
            return best
        apart = {step.number: len(self._comparer.unsettled(index.bodies[step.number], body)) for step in steps}
        for number in islice(sorted(apart, key=apart.__getitem__), _MOST_COMPARED):
            if best and not best.fit.cost[0] and apart[number] > len(best.fit.judged):
                break
            found = self._fitting(index.step(number), target, index)
            best = min(filter(None, (best, found)), key=_rank, default=None)
        return best

    def _fitting(self, step: Step, target: Target, index: StepIndex) -> Fitting | None:
        def is_stood_in_for(recorded: bytes, received: bytes) -> bool:
            return self._normaliser.stand_ins.fit(
                step,
                recorded,
                self._normaliser.secret_rules(step),
                received,
                self._normaliser.credentials(self._request.head),
            )

        ours = self._side(index.bodies[step.number], whole=partial(self._normaliser.step_content, step))
        fit = self._comparer.fit(ours, self._theirs, self._provider, is_stood_in_for)
        return None if fit is None else Fitting(step, target, fit)


def _rank(fitting: Fitting) -> tuple[object, int]:
    return fitting.fit.cost, fitting.step.number


def _unescaped(target: Target) -> Target:
    """An escaped slash is still not a slash."""
    return target._replace(path=unquote(target.path.replace("%2F", "%252F"), errors="backslashreplace"))
