"""Saying why no step answers a request."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import sha256
from itertools import chain, islice
from typing import NamedTuple

from wiretape_protocols.printable import counted
from wiretape_replay.matching.content import Content
from wiretape_replay.matching.difference import Difference, content_differences, target_differences
from wiretape_replay.matching.index import StepQueue
from wiretape_replay.matching.likeness import distance, most_alike
from wiretape_replay.matching.matcher import Matcher
from wiretape_replay.matching.miss import Cause, Miss
from wiretape_replay.matching.normaliser import NormalRequest
from wiretape_replay.matching.target import Target
from wiretape_replay.tap.request import Head
from wiretape_store.step import Step

_SHORTLIST = 4
MAX_DIFFERENCES = 50
_MAX_TARGETS = 200
_MAX_ADDRESSES = 20

type Rerecord = Callable[[str], str]
"""Gives the command that records the named run afresh."""


class _Candidate(NamedTuple):
    matcher: Matcher
    target: Target
    content: Content
    """With `target`, the request as this matcher sees it."""
    step: Step


def explain_used_up(head: Head, queues: Sequence[tuple[Matcher, StepQueue]], rerecord: Rerecord) -> Miss:
    matcher, last = queues[-1]
    last.missed += 1
    times, name = sum(len(queue.steps) for _, queue in queues), matcher.run.name
    why = f"it is used up: recorded {counted(times, 'time')}, asked {times + last.missed} times"
    advice = f"To give the last answer again, add --reuse. If the extra call is meant: {rerecord(name)}"
    url = matcher.normaliser.redactor.url(str(head.url))
    return Miss(Cause.USED_UP, head.method, url, name, why, last.steps[-1].number, advice=advice)


def explain(head: Head, searched: Sequence[tuple[Matcher, NormalRequest]], rerecord: Rerecord) -> Miss:
    """Each matcher has searched to its end for its request."""
    first = searched[0][0]
    url = first.normaliser.redactor.url(str(head.url))
    candidates = [found for matcher, request in searched for found in _shortlist(matcher, request)]
    if not candidates:
        why, advice = _never_recorded(head, searched)
        advice += f" To record it: {rerecord(first.run.name)}"
        return Miss(Cause.NEVER_RECORDED, head.method, url, first.run.name, why, advice=advice.strip())
    nearest = min(candidates, key=_remoteness)
    number = nearest.step.number
    played = " (played already)" if number in nearest.matcher.played else ""
    return explain_change(
        head, nearest.matcher, number, f"nearest is step {number}{played}, which", _differences(nearest), rerecord
    )


def explain_change(
    head: Head, matcher: Matcher, number: int, subject: str, found: Iterable[Difference], rerecord: Rerecord
) -> Miss:
    from wiretape_replay.matching.suggest import describe, suggest, without_the_volatile

    differences = list(islice(found, MAX_DIFFERENCES))
    suggestions = [suggest(difference, matcher.normaliser.rules.folders) for difference in differences]
    name, url = matcher.run.name, matcher.normaliser.redactor.url(str(head.url))
    remedy = ""
    if differences and all(suggestions):
        remedy = describe(tuple(dict.fromkeys(chain(*suggestions))))
    elif differences:  # What someone changed comes before what changed by itself.
        real = suggestions.index(())
        differences.insert(0, without_the_volatile(differences.pop(real), matcher.normaliser.rules.folders))
        suggestions.insert(0, suggestions.pop(real))
    why = f"{subject} differs {differences[0].place if differences else 'in a body too large to compare'}"
    advice = f"{remedy} If the change is meant: {rerecord(name)}".lstrip()
    return Miss(
        Cause.CHANGED, head.method, url, name, why, number, tuple(differences), advice, tuple(suggestions), remedy
    )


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
    content = matcher.normaliser.content(request.head, redacted if request.body.canonical.parts else b"")
    for number in dict.fromkeys([*map(_number, steps[:_SHORTLIST]), *alike, *map(_number, same[:_MAX_TARGETS])]):
        yield _Candidate(matcher, wanted, content, matcher.run.step(number))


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


def _differences(candidate: _Candidate) -> Iterator[Difference]:
    matcher, target, content, step = candidate
    return chain(
        target_differences(matcher.normaliser.step_target(step).target, target),
        content_differences(matcher.normaliser.step_content(step), content),
    )


def _never_recorded(head: Head, searched: Sequence[tuple[Matcher, NormalRequest]]) -> tuple[str, str]:
    host, wanted = head.url.host, searched[0][1].target
    for matcher, _ in searched:
        for tunnel in matcher.run.tunnels:
            if tunnel.host == host and tunnel.why == "pass":
                why = f"it was never recorded: {host} was let through unrecorded"
                return why, f"To let it through again, add --pass {host}."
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
