"""What each hit shows of how today differs from the recording."""

from collections import Counter
from collections.abc import Container, Sequence
from itertools import chain, compress
from operator import itemgetter, ne

from wiretape_replay.matching.canonical import CanonicalPart, ignored_in, masked_in
from wiretape_replay.matching.rules import Taken
from wiretape_replay.matching.rules.echoes import Echoes
from wiretape_replay.matching.rules.rule import SECRET
from wiretape_replay.matching.rules.unordered import lined_up
from wiretape_replay.matching.tolerance.drift import Drift, DriftEntry, DriftKind, Tolerance
from wiretape_replay.matching.tolerance.requests import Comparer, Fit

type Parts = Sequence[CanonicalPart]

_MOST_DRIFT = 100_000


class Follower:
    """Takes in each request that matched a step of one run without being the same.

    It keeps the account of the rules that were needed and of the drift, and passes each pair of a recorded value and a
    present one on to both that need it: `echoes` puts today's value into later answers, and the comparer then knows it
    when the agent sends it back.
    """

    def __init__(self, run: str, echoes: Echoes, comparer: Comparer, own_ids: Container[str] = ()) -> None:
        """`own_ids` names the rules of a profile that tolerance chose. What they take out is drift."""
        self.rules_needed: Counter[str] = Counter()
        """For each rule, how many hits needed it."""
        self.drift: dict[Drift, DriftEntry] = {}
        self._run = run
        self._echoes = echoes
        self._comparer = comparer
        self._own_ids = own_ids
        self._seen: set[tuple[Taken | None, Taken | None]] = set()

    def follow(self, step: int, recorded: Parts, received: Parts, fit: Fit | None = None) -> None:
        """The parts are those of the two requests, with any that the URLs give."""
        if fit:
            self._comparer.accept(fit)
            for pair in fit.pairs.own.items():
                self._echoes.keep(*pair)
            for path, drift in fit.drift:
                self._note(step, path, drift)
        ours, theirs = list(masked_in(recorded)), list(masked_in(received))
        if len(ours) != len(theirs):
            ours, theirs = self._without_stand_ins(ours, theirs)
        masked = ours, lined_up(ours, theirs, self._echoes.today)
        learned = self._echoes.learn(*masked)
        # In a strict replay a mask reaches no further than the user wrote it.
        for pair in () if self._comparer.tolerance is Tolerance.NONE else learned:
            self._comparer.pairs.add(*pair)
        changes = _changes(*masked) | _changes(list(ignored_in(recorded)), list(ignored_in(received)))
        rules = set(map(itemgetter(0), filter(None, chain.from_iterable(changes))))
        self.rules_needed.update(rule for rule in rules if rule not in self._own_ids and rule is not SECRET)
        for old, new in sorted(changes - self._seen, key=lambda pair: [each or () for each in pair]):
            self._echoes.look_for_folders(old.value if old else "")
            if (taken := old or new) and taken.rule in self._own_ids:
                values = (each.value if each else "" for each in (old, new))
                self._note(step, taken.rule, Drift(DriftKind.AGENT_ID, *values))
        self._seen = changes

    def _without_stand_ins(self, ours: list[Taken], theirs: list[Taken]) -> tuple[list[Taken], list[Taken]]:
        """A dummy is not recognised as a secret, and so leaves a recorded one with no partner in the body.

        The request's head has paired that one. If this does not account for the gap, no secret is paired by a guess.
        """
        shown = {each.value for each in theirs} | {None}
        left = [each for each in ours if each.rule is not SECRET or self._echoes.today(each.value) in shown]
        if len(left) == len(theirs):
            return left, theirs
        return [each for each in ours if each.rule is not SECRET], [each for each in theirs if each.rule is not SECRET]

    def _note(self, step: int, path: str, drift: Drift) -> None:
        if drift not in self.drift and len(self.drift) < _MOST_DRIFT:
            self.drift[drift] = DriftEntry(drift.kind, self._run, step, path, drift.recorded, drift.received)
            if drift.kind is DriftKind.TOOL_RESULT:
                self._echoes.look_for_folders(drift.recorded)


def _changes(recorded: Sequence[Taken], received: Sequence[Taken]) -> set[tuple[Taken | None, Taken | None]]:
    """What rules took out of two requests, where that differs. A value that has no partner stands with None."""
    if len(recorded) == len(received):
        changed = list(map(ne, recorded, received))
        return set(zip(compress(recorded, changed), compress(received, changed), strict=True))
    ours, theirs = Counter(recorded), Counter(received)
    return {(old, None) for old in ours - theirs} | {(None, new) for new in theirs - ours}
