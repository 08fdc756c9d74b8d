"""Which recorded step stands at the place of a request that differs from all of them. Only accepting asks.

A place is an endpoint and, for a model call, the call that it continues. Today's calls are linked to each other as the
recorded ones are, so a call that continues today's version of step 3 stands where the recorded continuation of step 3
does. All calls that open a thread share one place, and so do all plain requests to one endpoint. Among the steps of one
place, a request belongs to the one whose own words it has kept. Arrival order is no evidence: calls that are made at
once come in any order, and so do those of an agent that has been rearranged.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from wiretape_calls.linking import LinkedCall, Linker
from wiretape_calls.reading import read_answer
from wiretape_calls.threads import ThreadedCall, read_threads
from wiretape_calls.timeline import is_timed
from wiretape_calls.turns import PromptReader, SplitPrompt
from wiretape_protocols.limits import IN_MEMORY
from wiretape_protocols.patterns import regex
from wiretape_protocols.providers import turns_field_at
from wiretape_protocols.providers.ollama import Ollama
from wiretape_protocols.wire import json_rpc
from wiretape_protocols.wire.framing import Framing, framing_of
from wiretape_protocols.wire.headers import Headers, header
from wiretape_protocols.wire.loose import as_text, get
from wiretape_protocols.wire.urls import Url, parse_url
from wiretape_replay.matching.content import Content
from wiretape_replay.matching.index import StepQueue
from wiretape_replay.matching.matcher import Matcher
from wiretape_replay.matching.normaliser import NormalRequest
from wiretape_replay.matching.target import Target
from wiretape_replay.matching.transcript import is_two_way
from wiretape_store.step import Body, Origin, Request, Step

_WORD = regex(r"[\u2e80-\ud7ff]|[^\W\u2e80-\ud7ff]+|[^\w\s]")
"""Chinese and Japanese have no spaces, so there each character is a word."""
_CLEAR_LEAD = 0.5
_LISTED = 6
_SETUP_FIELDS = frozenset({"system", "instructions", "systemInstruction", "system_instruction", "tools", "toolConfig"})


class NoPlace(Exception):
    """No step clearly stands at a request's place. Its text says why."""


class _Words(NamedTuple):
    """A request as three bags of words. Either of the first two can tell steps apart, and the third breaks a tie."""

    said: Counter[str]
    """A model call's conversation, or another request's body."""
    setup: Counter[str]
    """A model call's system prompt and tools, or another request's query."""
    rest: Counter[str]


class Places:
    """Follows the requests of one replay, and finds the step at the place of one that has changed."""

    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher
        self._linker, self._reader = Linker(), PromptReader()
        self._unlinked: list[tuple[Step, Body]] = []
        self._stands_for: dict[LinkedCall, int] = {}
        self._words: dict[int, _Words] = {}
        self._operations: dict[int, Hashable] = {}

    def note(self, step: Step, body: Body) -> None:
        """A step has answered a request with this redacted body. Nothing is read until a place is asked for."""
        self._unlinked.append((step, body))

    def step_for(self, request: NormalRequest) -> Step:
        """Raises NoPlace, and Damage."""
        head, body = request.head, request.body.redacted()
        content = self._matcher.normaliser.content(head, body)
        steps = self._at_endpoint(request, content)
        asked = Request(head.method, str(head.url), head.headers, Body.of(body), 0)
        if prompt := self._reader.read(replace(steps[0], request=asked)):
            steps = self._in_thread(steps, prompt)
        step = steps[0]
        # Nearly every call of a long conversation is alone at its place, and its words are slow to count.
        if steps[1:] or not (prompt and self._continues_a_call(step)):
            step = self._among(steps, words := _words_of(content, request.target, head.url), request)
            if not self._continues_a_call(step):
                self._require_its_turn(step, words)
        if prompt and self._is_in_another_form(step, prompt):
            raise NoPlace(f"`stream` has changed, so the answer of step {step.number} is not in the form it asks for")
        return step

    # The place

    def _at_endpoint(self, request: NormalRequest, content: Content) -> list[Step]:
        indexes = [index for target, index in self._matcher.indexes.items() if target[:3] == request.target[:3]]
        steps = [step for index in indexes for step in index.steps if _can_take_another_request(step)]
        wanted = operation_of(request.head.headers, request.target, content)
        if not (steps := [step for step in steps if self._operation_of(step) == wanted]):
            raise NoPlace("no step has its endpoint, and an answer is never taken from another")
        return sorted(steps, key=lambda step: step.number)

    def _operation_of(self, step: Step) -> Hashable:
        if step.number not in self._operations:
            normaliser = self._matcher.normaliser
            content = None if step.number in self._recorded else normaliser.step_content(step)
            self._operations[step.number] = operation_of(step.request.headers, normaliser.step_target(step)[0], content)
        return self._operations[step.number]

    @cached_property
    def _recorded(self) -> dict[int, ThreadedCall]:
        return read_threads(self._matcher.run)

    def _continues_a_call(self, step: Step) -> bool:
        return step.number in self._recorded and self._recorded[step.number].continues.step is not None

    def _in_thread(self, steps: list[Step], prompt: SplitPrompt) -> list[Step]:
        earlier, played = self._continued_by(prompt), self._matcher.played
        calls = [call for step in steps if (call := self._recorded.get(step.number)) and call.prompt.is_read]
        here = [call.step for call in calls if call.continues.step == earlier]
        free = [call for call in calls if call.step.number not in played and call.continues.step in (None, *played)]
        # Threads that have said the same so far are linked by chance, and today's chance may be another.
        twins = [call.step for call in free if prompt.turns and call.prompt.turns == prompt.turns]
        # A cassette may have kept no request body, or one that an edit has broken. Then only its order gives a place.
        read = {call.step.number for call in calls}
        broken = {step.number for step in steps if step.origin is Origin.IMPORTED} - read
        unread = [step for step in steps if step.number in broken or not step.request.body.size]
        for found in (here, twins, unread):
            if any(step.number not in played for step in found):
                return found
        if earlier:
            raise NoPlace(f"it continues step {earlier}, and no unplayed step at its endpoint does")
        raise NoPlace("it begins a thread, and no unplayed step at its endpoint does")

    def _continued_by(self, prompt: SplitPrompt) -> int | None:
        """The step that answered the call of today's which this one continues."""
        for step, body in self._unlinked:
            today = replace(step, number=len(self._stands_for) + 1, request=replace(step.request, body=body))
            if (answer := read_answer(today)) and (asked := self._reader.read(today)):
                self._stands_for[self._linker.add(today, answer, asked)] = step.number
        self._unlinked.clear()
        link = self._linker.link_of(prompt)
        return self._stands_for[link.earlier] if link else None

    def _is_in_another_form(self, step: Step, prompt: SplitPrompt) -> bool:
        call, response = self._recorded.get(step.number), step.response
        if not (call and response and response.status < 300) or _streams(call.prompt) == _streams(prompt):
            return False
        return _streams(prompt) == (framing_of(response.headers) is Framing.DOCUMENT)

    # The step among those of one place

    def _among(self, steps: list[Step], words: _Words, request: NormalRequest) -> Step:
        played = self._matcher.played
        if not (free := [step for step in steps if step.number not in played]):
            raise NoPlace("every step at its endpoint has been played")
        best = free[0]
        for step in free[1:]:
            best = step if self._lead(step, best, words) > 0 else best
        level = [step for step in free if step is best or self._lead(best, step, words) <= 0]
        if level[1:]:
            best = self._first_of(level, words, request)
        if done := next((each for each in steps if each.number in played and self._lead(each, best, words) > 0), None):
            raise NoPlace(f"it is more like step {done.number}, which has been played, than like step {best.number}")
        return best

    def _require_its_turn(self, step: Step, words: _Words) -> None:
        """A step that was passed over may be the last one left only because the agent no longer makes its call."""
        own = self._words_in(step)
        if _resembles(own.said, words.said) or not (later := self._overtaken_by(step)):
            return
        if own != self._words_in(later) and self._lead(step, later, words) <= 0:
            raise NoPlace(f"it is little like step {step.number}, whose turn was before step {later.number}")

    def _first_of(self, level: list[Step], words: _Words, request: NormalRequest) -> Step:
        """Of steps that the request's words do not tell apart."""
        first = level[0]
        if all(self._words_in(step) == self._words_in(first) for step in level[1:]):
            # Equal requests are answered in recorded order, unless a header tells them apart.
            if eligible := self._matcher.headers.eligible(StepQueue(level), request.other_headers).steps:
                return min(eligible, key=lambda step: self._matcher.headers.gap(step, request.other_headers))
        elif self._is_a_cassette and not any(self._lead(step, first, words) > 0 for step in level[1:]):
            return first
        raise NoPlace(f"steps {_listed(level)} could each stand at its place, and it is not clearly like one of them")

    @cached_property
    def _is_a_cassette(self) -> bool:
        """A cassette keeps no times, and its requests may long have been stale: vcrpy plays it by order alone."""
        run = self._matcher.run
        return all(step.origin is Origin.IMPORTED for step in run.steps) and not is_timed(run)

    def _overtaken_by(self, step: Step) -> Step | None:
        """A played step of the same endpoint that began only after this one had ended."""
        matcher, endpoint = self._matcher, self._matcher.normaliser.step_target(step).target[:3]
        later = (each for each in map(matcher.run.step, matcher.played) if each.started > step.last_seen)
        return next((each for each in later if matcher.normaliser.step_target(each).target[:3] == endpoint), None)

    def _lead(self, one: Step, other: Step, words: _Words) -> int:
        """1 if the request is clearly a version of `one` and not of `other`, -1 for the reverse, and else 0."""
        said, setup, rest = map(_evidence, self._words_in(one), self._words_in(other), words)
        return max(-1, min(1, said + setup)) if said or setup else rest

    def _words_in(self, step: Step) -> _Words:
        if step.number not in self._words:
            normaliser = self._matcher.normaliser
            content, target = normaliser.step_content(step), normaliser.step_target(step).target
            self._words[step.number] = _words_of(content, target, parse_url(step.request.url))
        return self._words[step.number]


def _can_take_another_request(step: Step) -> bool:
    return step.request.ended is not None and step.request.body.size <= IN_MEMORY and not is_two_way(step)


def operation_of(headers: Headers, target: Target, content: Content | None) -> Hashable:
    """What is asked for where one URL serves many operations: JSON-RPC and MCP, GraphQL, SOAP, and AWS's two ways."""
    value = content.value if content and not content.is_model_call else None
    calls = [(call["method"], get(call, "params", "name")) for call in json_rpc.calls_in(value)]
    in_body = (calls, get(value, "operationName"), get(value, "Action"), dict(target.query).get("Action"))
    return repr(in_body), header(headers, "x-amz-target"), header(headers, "soapaction")


def _streams(prompt: SplitPrompt) -> bool:
    return bool(prompt.setup.parameters.get("stream", prompt.setup.dialect == Ollama.dialect))


def _words_of(content: Content, target: Target, url: Url) -> _Words:
    if not content.is_model_call:
        return _Words(_bag(content.value), _bag([f"{name} {value}" for name, value in target.query]), _bag(target[4:]))
    rest = dict(content.value)
    turns = rest.pop(turns_field_at(url), [])
    turns = turns if isinstance(turns, list) else [turns]
    system = [turn for turn in turns if get(turn, "role") in ("system", "developer")]
    setup = [*system, *(rest.pop(name) for name in _SETUP_FIELDS & rest.keys())]
    said = [turn for turn in turns if turn not in system]
    return _Words(_bag(said), _bag(setup), _bag([rest, target.query, target.headers]))


def _bag(value: Any) -> Counter[str]:
    return Counter(_words_under("", value))


def _words_under(key: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _words_under(name, inner)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _words_under(key, inner)
    elif isinstance(value, bytes):
        yield from _WORD.findall(value.decode(errors="replace"))
    elif not isinstance(value, str) or key in ("role", "type", "model"):
        yield f"{key}={value if isinstance(value, str) else as_text(value)}"
    else:
        yield from _WORD.findall(value)


def _evidence(one: Counter[str], other: Counter[str], asked: Counter[str]) -> int:
    """Only the words that one step has and the other lacks are evidence, however long the text that they share."""
    beyond = asked - (one & other)
    ours, theirs = (_share(own, beyond) if own else None for own in (one - other, other - one))
    if ours is None and theirs is None:
        return 0
    # A step that has no words of its own is known by the lack of the other's.
    lead = (1 - (theirs or 0) if ours is None else ours) - (1 - (ours or 0) if theirs is None else theirs)
    return (lead >= _CLEAR_LEAD) - (lead <= -_CLEAR_LEAD)


def _share(words: Counter[str], within: Counter[str]) -> float:
    return (words & within).total() / words.total()


def _resembles(recorded: Counter[str], asked: Counter[str]) -> bool:
    return not recorded or _share(recorded, asked) > _CLEAR_LEAD


def _listed(steps: Sequence[Step]) -> str:
    numbers = (str(step.number) for step in steps[:_LISTED])
    return ", ".join(numbers) + (", …" if len(steps) > _LISTED else "")
