"""Comparing two runs step by step."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator

from wiretape_debugger.diffing import findings
from wiretape_debugger.diffing.alignment import Alignment, moved
from wiretape_debugger.diffing.comparison import Change, Pair, State, Subject
from wiretape_debugger.diffing.made_up import pattern_of
from wiretape_debugger.diffing.values import body_differences
from wiretape_debugger.diffing.views import Sent, View, Views, periods
from wiretape_protocols.patterns import regex
from wiretape_replay.matching.difference import Difference, target_differences

type Key = Callable[[View], Hashable]

_INDEX = regex(r"\[\d+\]")


def step_pairs(views: Views) -> list[Pair]:
    alignment = _aligned(views)
    judge = _Judge(views, {views.a[i]: views.b[j] for i, j in alignment.links.items()})
    rows = alignment.rows()
    pairs = []
    for i, j in rows:
        if i is not None and j is not None:
            pairs.append(judge.pair(views.a[i], views.b[j]))
        elif i is not None:
            pairs.append(findings.only_in("a", views.a[i].step, views.a[i].label, Subject.STEP))
        elif j is not None:
            pairs.append(findings.only_in("b", views.b[j].step, views.b[j].label, Subject.STEP))
    links = [
        (i, j) for (i, j), pair in zip(rows, pairs, strict=True) if i is not None and j is not None if not pair.changes
    ]
    out_of_order = moved(links, lambda: (periods(views.a), periods(views.b)))
    return [findings.as_moved(pair) if i in out_of_order else pair for (i, _), pair in zip(rows, pairs, strict=True)]


def _aligned(views: Views) -> Alignment[View]:
    asked = _by_address(views, lambda view: view.request_address, lambda view: view.request_key)
    answered = _by_address(views, lambda view: view.answer_address, lambda view: view.answer_key)
    alignment = _equal(views, asked, answered)
    if alignment.crosses:
        # Equal bytes can mislead: a JSON-RPC client that counts from elsewhere gives one call another's bytes.
        ours, theirs = (Counter(view.request_address for view in side) for side in (views.a, views.b))
        doubtful = {view.target for view in views.a if ours[view.request_address] != theirs[view.request_address]}
        alignment = _equal(
            views,
            lambda view: view.request_key if view.target in doubtful else asked(view),
            lambda view: view.answer_key if view.target in doubtful else answered(view),
        )
    # A conversation that changed early on still has the same newest message.
    alignment.pair_equal(lambda view: (newest, view.answer_key) if (newest := view.sent.newest) else None)
    alignment.pair_equal(lambda view: view.sent.newest, anywhere=False)
    alignment.pair_alike(_likeness)
    return alignment


def _equal(views: Views, asked: Key, answered: Key) -> Alignment[View]:
    alignment = Alignment(views.a, views.b)
    alignment.pair_equal(lambda view: (asked(view), answered(view)))
    alignment.pair_equal(asked)
    return alignment


def _by_address(views: Views, address: Key, by_value: Key) -> Key:
    """Parses a body only if its bytes are more frequent in one run than in the other, and then once."""
    ours, theirs = Counter(map(address, views.a)), Counter(map(address, views.b))
    keys: dict[Hashable, Hashable] = {found: found for found, count in ours.items() if theirs[found] == count}

    def key(view: View) -> Hashable:
        if (found := address(view)) not in keys:
            keys[found] = by_value(view)
        return keys[found]

    return key


def _likeness(a: View, b: View) -> float:
    """Steps on different routes are counterparts only if both call a model, or if they send the same body."""
    if a.route != b.route and not (a.completion and b.completion):
        sent = a.step.request.body
        return 0.01 if sent.size > 2 and sent.sha256 == b.step.request.body.sha256 else 0
    common = len(a.words & b.words)
    return (1 + common) / (1 + len(a.words) + len(b.words) - common) + (a.answer_key == b.answer_key) / 4


class _Judge:
    """Takes the pairs in order, and remembers each change so that it is reported once."""

    def __init__(self, views: Views, partners: dict[View, View]) -> None:
        self._views = views
        self._partners = partners
        self._known: dict[Hashable, Change] = {}

    def pair(self, a: View, b: View) -> Pair:
        changes: list[Change] = []
        inherited: list[Change] = []
        times: Counter[Hashable] = Counter()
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
        if answers := [findings.differs(Subject.ANSWER, a.step, found) for found in _in_answers(a, b)]:
            self._note_what_was_said(a, b, answers)
        changes += answers
        state = State.CHANGED if changes else State.INHERITED if inherited else State.SAME
        earliest = sorted(inherited, key=lambda change: change.step or 0)[:1]
        return Pair(a.step, b.step, a.label, state, tuple(changes), tuple(earliest))

    def _note_what_was_said(self, a: View, b: View, changes: list[Change]) -> None:
        """The next request brings it back."""
        if a.completion and b.completion:
            for change in changes:
                if change.path.startswith("$"):
                    self._known.setdefault((change.difference.recorded, change.difference.received), change)
            for ours, theirs in zip(a.tool_calls, b.tool_calls, strict=False):
                self._known.setdefault((ours.text, theirs.text), changes[0])

    def _in_requests(self, a: View, b: View) -> Iterator[Difference]:
        if a.request_address == b.request_address:
            return
        yield from target_differences(a.target, b.target)
        ours, theirs = a.sent, b.sent
        if ours.body != theirs.body:
            x, y = a.request.content, b.request.content
            yield from body_differences(x, y)
            if x.canonical != y.canonical:
                return
        yield from _in_tags(ours.tags, theirs.tags)
        if not self._refer_alike(ours, theirs):
            old, new = (b" ".join(side.ids).decode(errors="replace") for side in (ours, theirs))
            yield Difference("the ids", old, new)

    def _refer_alike(self, a: Sent, b: Sent) -> bool:
        """Whether the ids stand for the same calls, from the same answers."""
        made = self._views.made
        return pattern_of(a.ids) == pattern_of(b.ids) and all(
            any(self._partners.get(x) is y or x.answer_key == y.answer_key for x in made[ours] for y in made[theirs])
            for ours, theirs in set(zip(a.ids, b.ids, strict=True))
        )


def _in_answers(a: View, b: View) -> Iterator[Difference]:
    if a.answer_address == b.answer_address:
        return
    for name, ours, theirs in zip(("the status", "the ending"), a.outcome, b.outcome, strict=True):
        if ours != theirs:
            yield Difference(name, str(ours), str(theirs))
    x, y = a.answer, b.answer
    yield from body_differences(x.content, y.content)
    if x.content.canonical == y.content.canonical:
        yield from _in_tags(x.tags, y.tags)


def _in_tags(a: tuple[int, ...], b: tuple[int, ...]) -> Iterator[Difference]:
    if a != b:
        old, new = (", ".join(f"#{tag}" for tag in tags) for tags in (a, b))
        yield Difference("the redacted values", old, new)
