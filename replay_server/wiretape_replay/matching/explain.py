"""Saying why no step answers a request."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from hashlib import sha256
from itertools import chain, islice
from typing import NamedTuple

from wiretape_protocols.limits import IN_MEMORY
from wiretape_protocols.overlap import common_text
from wiretape_protocols.printable import counted
from wiretape_protocols.providers import provider_at
from wiretape_protocols.wire.tools import tool_at
from wiretape_protocols.wire.urls import parse_url
from wiretape_replay.matching.content import Content, content_of
from wiretape_replay.matching.difference import Difference, target_differences
from wiretape_replay.matching.index import StepQueue
from wiretape_replay.matching.likeness import distance, most_alike
from wiretape_replay.matching.matcher import Matcher
from wiretape_replay.matching.miss import Cause, Miss
from wiretape_replay.matching.normaliser import NormalRequest
from wiretape_replay.matching.target import Target
from wiretape_replay.matching.tolerance.drift import Tolerance
from wiretape_replay.tap.request import Head
from wiretape_store.format.folders import Folder
from wiretape_store.step import Step

_SHORTLIST = 4
MAX_DIFFERENCES = 50
_MAX_TARGETS = 200
_MAX_ADDRESSES = 20

type Rerecord = Callable[[str], str]
"""Gives the command that records the named run afresh."""


type Searched = Sequence[tuple[Matcher, NormalRequest]]
"""A request in the form that each matcher has searched for."""


class _Candidate(NamedTuple):
    matcher: Matcher
    target: Target
    content: Content
    """With `target`, the request as this matcher sees it."""
    step: Step
    body: bytes


class Change(NamedTuple):
    """A request or a message, beside the recorded one that it is nearest to. Both bodies are redacted."""

    matcher: Matcher
    head: Head
    step: Step
    recorded: bytes
    received: bytes
    outside: tuple[Difference, ...] = ()
    """The differences that are not in the body."""

    def differences(self, tolerance: Tolerance, *, aligned: bool = False) -> list[Difference]:
        """Those that would count at a level of tolerance. Lists are compared by position, unless `aligned`."""
        matcher, head, request = self.matcher, self.head, self.step.request
        rules = matcher.normaliser.rules if tolerance is Tolerance.NONE else matcher.comparing.noise_rules()
        ours, theirs = ((), ()) if head.is_websocket else (request.headers, head.headers)
        recorded = content_of(self.recorded, ours, rules, parse_url(request.url), request.method)
        received = content_of(self.received, theirs, rules, head.url, head.method)
        provider = provider_at(head.url) if recorded.is_model_call and received.is_model_call else None
        walk = matcher.comparer.walk(provider, tolerance, (recorded.canonical, received.canonical))
        walk.aligns = aligned
        return list(islice(chain(walk.unexcused(self.outside), walk.contents(recorded, received)), MAX_DIFFERENCES))

    def realigned(self, by_position: Sequence[Difference]) -> tuple[Difference, ...]:
        """The differences once lists are aligned, with items that came or went first. Empty if nothing had shifted."""
        if sum("[" in each.path for each in by_position) < 2:
            return ()
        found = self.differences(self.matcher.comparer.tolerance, aligned=True)
        return () if set(found) == set(by_position) else tuple(sorted(found, key=lambda each: not each.is_one_sided))


def explain_used_up(head: Head, queues: Sequence[tuple[Matcher, StepQueue]], rerecord: Rerecord) -> Miss:
    matcher, last = queues[-1]
    last.missed += 1
    times, name = sum(len(queue.steps) for _, queue in queues), matcher.run.name
    why = f"it is used up: recorded {counted(times, 'time')}, asked {times + last.missed} times"
    advice = f"To give the last answer again, add --reuse. If the extra call is meant: {rerecord(name)}"
    url = matcher.normaliser.shown_url(head)
    return Miss(Cause.USED_UP, head.method, url, name, why, last.steps[-1].number, advice=advice)


def explain(head: Head, searched: Searched, rerecord: Rerecord) -> Miss:
    """Each matcher has searched to its end for its request."""
    first = searched[0][0]
    url = first.normaliser.shown_url(head)
    candidates = [found for matcher, request in searched for found in _shortlist(matcher, request)]
    if not candidates:
        why, advice = _never_recorded(head, searched)
        advice += f" To record it: {rerecord(first.run.name)}"
        return Miss(Cause.NEVER_RECORDED, head.method, url, first.run.name, why, advice=advice.strip())
    nearest = min(candidates, key=_remoteness)
    matcher, step = nearest.matcher, nearest.step
    recorded = step.request.body.read() if step.request.body.size <= IN_MEMORY else b""
    outside = tuple(target_differences(matcher.normaliser.step_target(step).target, nearest.target))
    outside += tuple(matcher.headers_ruling_out(step, head))
    subject = f"nearest is step {step.number}{' (played already)' if step.number in matcher.played else ''}, which"
    return explain_change(Change(matcher, head, step, recorded, nearest.body, outside), subject, rerecord)


def explain_change(change: Change, subject: str, rerecord: Rerecord) -> Miss:
    from wiretape_replay.matching.suggest import describe, suggest

    matcher, head, levels = change.matcher, change.head, list(Tolerance)
    left = {level: change.differences(level) for level in levels[levels.index(matcher.comparer.tolerance) :]}
    differences, folders = left[matcher.comparer.tolerance], matcher.normaliser.rules.folders
    mended_by = next((level for level, found in left.items() if not found), None) if differences else None
    suggestions = [suggest(difference, folders) for difference in differences]
    name, url = matcher.run.name, matcher.normaliser.shown_url(head)
    remedy = ""
    if differences and all(suggestions):
        remedy = describe(tuple(dict.fromkeys(chain(*suggestions))))
    elif differences:
        unexplained = [at for at, rules in enumerate(suggestions) if not rules]
        if matcher.comparer.tolerance is Tolerance.NONE:
            real, shown = _someones_change(differences, unexplained, left[Tolerance.NOISE], folders)
        else:  # What is left counts, even a date. Looking past it would show something that is tolerated.
            real, shown = unexplained[0], differences[unexplained[0]]
        differences = [shown, *differences[:real], *differences[real + 1 :]]
        suggestions.insert(0, suggestions.pop(real))
    # Rules and tolerance work by position, so advice to use them goes with the differences by position.
    aligned = () if remedy or mended_by else change.realigned(left[matcher.comparer.tolerance])
    why = f"{subject} differs {(aligned or differences)[0].place if differences else 'in a body too large to compare'}"
    advice = f"{remedy} If the change is meant: {rerecord(name)}".lstrip()
    miss = Miss(Cause.CHANGED, head.method, url, name, why, change.step.number, tuple(differences), advice)
    return replace(miss, suggestions=tuple(suggestions), remedy=remedy, mended_by=mended_by, aligned=aligned)


def _someones_change(
    differences: list[Difference], among: list[int], past_noise: list[Difference], folders: tuple[Folder, ...]
) -> tuple[int, Difference]:
    """The index of the difference to show first, and it as it is shown: past what changed by itself."""
    from wiretape_replay.matching.suggest import without_the_volatile

    real = {difference.path: difference for difference in past_noise}
    first = min(among, key=lambda at: differences[at].path not in real)
    shown = real.get(differences[first].path, differences[first])
    if shown.parting and shown.parting[0] > common_text(shown.recorded, shown.received):
        return first, shown
    return first, without_the_volatile(replace(differences[first], parting=None), folders)


def _shortlist(matcher: Matcher, request: NormalRequest) -> Iterator[_Candidate]:
    """A few steps of the same endpoint: the next in order, and the most alike by a cheap measure."""
    wanted, indexes = request.target, matcher.indexes
    steps = [step for target, index in indexes.items() if target[:3] == wanted[:3] for step in index.steps]
    if not (steps := steps or _at_a_volatile_address(matcher, wanted)):
        return
    steps = sorted((step for step in steps if step.number not in matcher.played), key=_number) or steps[::-1]
    read = indexes[wanted].bodies if wanted in indexes else {}
    alike = most_alike(
        {step.number: read[step.number] for step in steps if step.number in read}, request.body.canonical
    )
    digest = sha256(redacted := request.body.redacted()).hexdigest()
    same = [step for step in steps if step.request.body.sha256 == digest]
    # A body that is too large to keep has no parts, and is compared as if it were empty.
    body = redacted if request.body.canonical.parts else b""
    content = matcher.normaliser.content(request.head, body)
    for number in dict.fromkeys([*map(_number, steps[:_SHORTLIST]), *alike, *map(_number, same[:_MAX_TARGETS])]):
        yield _Candidate(matcher, wanted, content, matcher.run.step(number), body)


def _at_a_volatile_address(matcher: Matcher, wanted: Target) -> list[Step]:
    """The steps whose address differs only in something like a port or a UUID."""
    from wiretape_replay.matching.suggest import suggest

    def skeleton(target: Target) -> tuple[str, str, int]:
        return target.method, target.origin.rstrip("0123456789"), len(target.path)

    steps = []
    alike = (pair for pair in matcher.indexes.items() if skeleton(pair[0]) == skeleton(wanted))
    for target, index in islice(alike, _MAX_ADDRESSES):
        differences = target_differences(target._replace(query=wanted.query, headers=wanted.headers), wanted)
        if all(suggest(difference, ()) for difference in differences):
            steps += index.steps
    return steps


def _number(step: Step) -> int:
    return step.number


def _remoteness(candidate: _Candidate) -> tuple[bool, int, int]:
    matcher, step = candidate.matcher, candidate.step
    apart = distance(matcher.normaliser.step_content(step).canonical, candidate.content.canonical)
    for found in target_differences(matcher.normaliser.step_target(step).target, candidate.target):
        apart += distance(*(text.encode(errors="replace") for text in (found.recorded, found.received)))
    return step.number in matcher.played, apart, step.number


def _never_recorded(head: Head, searched: Searched) -> tuple[str, str]:
    host, wanted = head.url.host, searched[0][1].target
    for matcher, _ in searched:
        for tunnel in matcher.run.tunnels:
            if tunnel.host == host and tunnel.why == "pass":
                why = f"it was never recorded: {host} was let through unrecorded"
                return why, f"To let it through again, add --pass {host}."
    if tool := tool_at(str(head.url)):
        return f"it was never recorded: the run has no call of {tool.name}", ""
    known = [target for matcher, _ in searched for target in matcher.indexes]
    here = [target for target in known if target.origin == wanted.origin]
    if not here:
        origins = list(dict.fromkeys(target.origin for target in known))
        has = f"calls only {', '.join(origins[:3])}{', …' if len(origins) > 3 else ''}" if origins else "is empty"
        return f"it was never recorded: the run {has}", f"If the agent can do without it, add --block {host}."
    near = max(here[:_MAX_TARGETS], key=lambda target: _path_likeness(target, wanted))
    return f"it was never recorded: the nearest call to this host is {near.method} {near.path}", ""


def _path_likeness(one: Target, other: Target) -> float:
    from difflib import SequenceMatcher

    return SequenceMatcher(None, one.path[:200], other.path[:200]).quick_ratio()
