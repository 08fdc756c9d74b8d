"""Comparing two runs step by step."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import product

from wiretape_debugger.diffing import findings
from wiretape_debugger.diffing.alignment import Alignment, moved
from wiretape_debugger.diffing.compared import ComparedRuns, ComparedStep, periods
from wiretape_debugger.diffing.comparison import Change, Pair, State, Subject
from wiretape_debugger.diffing.requests import SplitRequest
from wiretape_debugger.diffing.tolerating import Tolerator
from wiretape_protocols.patterns import regex
from wiretape_replay.matching.difference import Difference, target_differences

type StepKey = Callable[[ComparedStep], Hashable]

_INDEX = regex(r"\[\d+\]")


def step_pairs(runs: ComparedRuns) -> list[Pair]:
    alignment = _aligned(runs)
    finder = _ChangeFinder(runs, {runs.a[i]: runs.b[j] for i, j in alignment.links.items()})
    rows = alignment.rows()
    pairs = []
    for i, j in rows:
        if i is not None and j is not None:
            pairs.append(finder.pair(runs.a[i], runs.b[j]))
        elif i is not None:
            pairs.append(findings.only_in("a", runs.a[i].step, runs.a[i].label, Subject.STEP))
        elif j is not None:
            pairs.append(findings.only_in("b", runs.b[j].step, runs.b[j].label, Subject.STEP))
    links = [
        (i, j) for (i, j), pair in zip(rows, pairs, strict=True) if i is not None and j is not None if not pair.changes
    ]
    out_of_order = moved(links, lambda: (periods(runs.a), periods(runs.b)))
    return [findings.as_moved(pair) if i in out_of_order else pair for (i, _), pair in zip(rows, pairs, strict=True)]


def _aligned(runs: ComparedRuns) -> Alignment[ComparedStep]:
    asked = _by_fingerprint(runs, lambda each: each.request_fingerprint, lambda each: each.request_key)
    answered = _by_fingerprint(runs, lambda each: each.answer_fingerprint, lambda each: each.answer_key)
    alignment = _equal(runs, asked, answered)
    if alignment.crosses:
        # Equal bytes can mislead: a JSON-RPC client that counts from elsewhere gives one call another's bytes.
        ours, theirs = (Counter(each.request_fingerprint for each in side) for side in (runs.a, runs.b))
        uneven = {fingerprint for fingerprint, count in ours.items() if theirs[fingerprint] != count}
        doubtful = {each.target for each in runs.a if each.request_fingerprint in uneven}
        alignment = _equal(
            runs,
            lambda each: each.request_key if each.target in doubtful else asked(each),
            lambda each: each.answer_key if each.target in doubtful else answered(each),
        )
    if not runs.tolerator.is_strict:
        alignment.pair_equal(lambda each: each.outline)
        alignment.pair_equal(lambda each: each.outline and each.outline[0], anywhere=False)
    # A conversation that changed early on still has the same newest message.
    alignment.pair_equal(lambda each: (each.newest, each.answer_key) if each.newest else None)
    alignment.pair_equal(lambda each: each.newest, anywhere=False)
    alignment.pair_alike(_likeness)
    return alignment


def _equal(runs: ComparedRuns, asked: StepKey, answered: StepKey) -> Alignment[ComparedStep]:
    alignment = Alignment(runs.a, runs.b)
    alignment.pair_equal(lambda each: (asked(each), answered(each)))
    alignment.pair_equal(asked)
    return alignment


def _by_fingerprint(runs: ComparedRuns, fingerprint: StepKey, by_value: StepKey) -> StepKey:
    """A key that parses a body only if its bytes are more frequent in one run than in the other, and then once."""
    ours, theirs = Counter(map(fingerprint, runs.a)), Counter(map(fingerprint, runs.b))
    keys: dict[Hashable, Hashable] = {found: found for found, count in ours.items() if theirs[found] == count}

    def key(each: ComparedStep) -> Hashable:
        if (found := fingerprint(each)) not in keys:
            keys[found] = by_value(each)
        return keys[found]

    return key


def _likeness(a: ComparedStep, b: ComparedStep) -> float:
    """Steps on different routes are counterparts only if both call a model, or if they send the same body."""
    if a.route != b.route and not (a.completion and b.completion):
        sent = a.step.request.body
        return 0.01 if sent.size > 2 and sent.sha256 == b.step.request.body.sha256 else 0
    common = len(a.words & b.words)
    return (1 + common) / (1 + len(a.words) + len(b.words) - common) + (a.answer_key == b.answer_key) / 4


class _ChangeFinder:
    """Takes the pairs in order, and remembers each change so that it is reported once."""

    def __init__(self, runs: ComparedRuns, partners: dict[ComparedStep, ComparedStep]) -> None:
        self._runs = runs
        self._tolerator = runs.tolerator
        self._partners = partners
        self._known: dict[Hashable, Change] = {}
        self._same_ids: set[tuple[bytes, bytes]] = set()

    def pair(self, a: ComparedStep, b: ComparedStep) -> Pair:
        changes: list[Change] = []
        inherited: list[Change] = []
        times: Counter[Hashable] = Counter()
        self._tolerator.turn_to(a.step, b.step)
        for difference in self._in_requests(a, b):
            values = (difference.recorded, difference.received)
            # A message keeps its content and not its index. The same change in one more message is a new one.
            what = (a.route, _INDEX.sub("[]", difference.path), values)
            times[what] += 1
            if earlier := self._known.get((what, times[what])) or self._known.get(values):
                inherited.append(earlier)
            else:
                changes.append(findings.differs(Subject.REQUEST, a.step, difference))
                self._known[what, times[what]] = changes[-1]
        if answers := [findings.differs(Subject.ANSWER, a.step, found) for found in _in_answers(a, b, self._tolerator)]:
            self._note_what_was_said(a, b, answers)
        changes += answers
        state = State.CHANGED if changes else State.INHERITED if inherited else State.SAME
        earliest = sorted(inherited, key=lambda change: change.step or 0)[:1]
        return Pair(a.step, b.step, a.label, state, tuple(changes), tuple(earliest))

    def _note_what_was_said(self, a: ComparedStep, b: ComparedStep, changes: list[Change]) -> None:
        """The next request brings it back."""
        if a.completion and b.completion:
            for change in changes:
                if change.path.startswith("$"):
                    self._known.setdefault((change.difference.recorded, change.difference.received), change)
            for ours, theirs in zip(a.tool_calls, b.tool_calls, strict=False):
                self._known.setdefault((ours.text, theirs.text), changes[0])

    def _in_requests(self, a: ComparedStep, b: ComparedStep) -> Iterator[Difference]:
        if a.request_fingerprint == b.request_fingerprint:
            return
        yield from self._tolerator.outside_json(target_differences(a.target, b.target))
        ours, theirs = a.request, b.request
        if ours.key != theirs.key and (found := list(self._in_bodies(a, b))):
            yield from found
            return
        if self._runs.other_salt:
            yield from _in_tags(ours.tags, theirs.tags)
        if not self._refer_alike(old := ours.ids, new := theirs.ids):
            recorded, received = (b" ".join(ids).decode(errors="replace") for ids in (old, new))
            yield Difference("the ids", recorded, received)

    def _in_bodies(self, a: ComparedStep, b: ComparedStep) -> Iterable[Difference]:
        provider = a.provider if a.provider is b.provider else None
        match a.request, b.request:
            case SplitRequest() as ours, SplitRequest() as theirs if ours.turns_field == theirs.turns_field:
                return self._runs.splitter.differences(ours, theirs, provider)
        return self._tolerator.in_bodies(a.request_body.content, b.request_body.content, provider)

    def _refer_alike(self, a: Sequence[bytes], b: Sequence[bytes]) -> bool:
        """Whether two lists of ids stand for the same calls, from the same answers."""
        pairs, made = set(zip(a, b, strict=False)), self._runs.made
        if len(a) != len(b) or not len(pairs) == len(set(a)) == len(set(b)):
            return False
        for ours, theirs in pairs - self._same_ids:
            makers = product(made[ours], made[theirs])
            if not any(self._partners.get(x) is y or x.answer_key == y.answer_key for x, y in makers):
                return False
            self._same_ids.add((ours, theirs))
        return True


def _in_answers(a: ComparedStep, b: ComparedStep, tolerator: Tolerator) -> Iterator[Difference]:
    if a.answer_fingerprint == b.answer_fingerprint:
        return
    for name, ours, theirs in zip(("the status", "the ending"), a.outcome, b.outcome, strict=True):
        if ours != theirs:
            yield Difference(name, str(ours), str(theirs))
    x, y = a.answer, b.answer
    yield from tolerator.in_bodies(x.content, y.content)
    if x.content.canonical == y.content.canonical:
        yield from _in_tags(x.tags, y.tags)


def _in_tags(a: tuple[int, ...], b: tuple[int, ...]) -> Iterator[Difference]:
    if a != b:
        old, new = (", ".join(f"#{tag}" for tag in tags) for tags in (a, b))
        yield Difference("the redacted values", old, new)
