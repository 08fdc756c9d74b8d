"""Which earlier model call a request continues.

No request says so, unless the provider keeps the conversation. But a request nearly always carries the answer to the
call before it, and the turns that this call had sent. The evidence is tried from the strongest to the weakest:

1. The request names an answer by its id, as with `previous_response_id`.
2. It begins with all the turns of an earlier request. The system prompt is left out, since many change on every call.
3. It carries an earlier answer, or that answer's tool call ids, though the turns before it have been changed. Agents
   drop old screenshots, reasoning and tool results, and keep a window of the latest turns.
4. It is shorter than a conversation that came before, and quotes a summary of it.
"""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from os.path import commonprefix
from typing import NamedTuple

import orjson

from wiretape_calls.reading import ModelAnswer, events_of
from wiretape_calls.turns import SplitPrompt, Turn, texts_of
from wiretape_protocols.patterns import regex
from wiretape_protocols.providers import BY_DIALECT
from wiretape_protocols.providers.call import Part, PartKind, Role
from wiretape_protocols.wire.loose import parse
from wiretape_store.step import Ending, Step

_CANDIDATES = 64
"""How many calls are tried under one key, and how far back a summary or the end of an earlier request is sought."""
_ANSWERS_TRIED = 3
"""The last answer in a request may be one that the agent made up, or one whose call the run lacks."""
_SAMPLE = 16
_SHORTEST_PHRASE = 12
# A quoted text may have lost its tags, or have been escaped as JSON.
_BETWEEN_PHRASES = regex(r'</?\w+>|[\n"\\]')


class _Mark(NamedTuple):
    """Something in an answer by which it can be known when a request brings it back."""

    kind: str
    value: Hashable


@dataclass(eq=False)
class LinkedCall:
    """A model call, and what a `Linker` has found out about it."""

    step: Step
    answer: ModelAnswer
    prompt: SplitPrompt
    link: "Link | None" = None
    next_calls: "list[LinkedCall]" = field(default_factory=list)
    """The calls that continue it."""

    @cached_property
    def failed(self) -> bool:
        said = self.answer.completion
        return bool(said.error) or not (said.finish_reason or (said.parts and self.step.ending is Ending.COMPLETE))

    @property
    def attempts(self) -> "list[LinkedCall]":
        """The failed calls that sent the same turns before it, in order, and then itself."""
        tried = [self]
        while (link := tried[0].link) and link.earlier.failed and link.old == len(self.prompt.turns):
            tried.insert(0, link.earlier)
        return tried

    @cached_property
    def text(self) -> str:
        return "".join(part.text for part in self.answer.completion.parts if part.kind is PartKind.TEXT)

    @cached_property
    def phrases(self) -> list[str]:
        return phrases_of(self.text)

    @cached_property
    def marks(self) -> frozenset[_Mark]:
        return _marks(self.answer.completion.parts)

    @cached_property
    def tool_calls(self) -> dict[int, Part]:
        """Those that the agent has to run, by their index among the answer's parts."""
        parts = enumerate(self.answer.completion.parts)
        return {index: part for index, part in parts if part.kind is PartKind.TOOL_CALL and not part.by_provider}


class Compaction(NamedTuple):
    """A conversation was replaced by its summary."""

    summary: LinkedCall
    last: LinkedCall
    """The last call of the conversation before that."""


class Link(NamedTuple):
    """That a call continues an earlier one."""

    earlier: LinkedCall
    old: int
    """How many of the request's turns, from the first, stand for what the earlier call had sent."""
    verbatim: bool = False
    """They are the very turns that it sent."""
    awaited: bool = False
    """The request carries its answer or tries it again, and is the first to do so."""
    sure: bool = False
    """No call further back could fit better."""
    compaction: Compaction | None = None


class Linker:
    """Takes the model calls of a run in order, and links each to the one that it continues.

    Calls are indexed by their answers and by their last turns, so a call costs the same however many came before it.
    """

    def __init__(self) -> None:
        self._index = defaultdict[Hashable, list[LinkedCall]](list)
        self._recent = deque[LinkedCall](maxlen=_CANDIDATES)
        self._by_answer_id: dict[str, LinkedCall] = {}
        self._ids_unread: list[LinkedCall] = []

    def add(self, step: Step, answer: ModelAnswer, prompt: SplitPrompt) -> LinkedCall:
        call = LinkedCall(step, answer, prompt, self.link_of(prompt))
        if call.link:
            call.link.earlier.next_calls.append(call)
        ends = [(len(prompt.turns), prompt.turns[-1]), prompt.turns[-1]] if prompt.turns else []
        for key in (*call.marks, *ends):
            self._index[key].append(call)
        self._recent.appendleft(call)
        if BY_DIALECT[answer.dialect].previous_answer_field:
            self._ids_unread.append(call)
        return call

    def link_of(self, prompt: SplitPrompt) -> Link | None:
        """The link that a call with this prompt would get if it were added next."""
        if prompt.previous_answer:
            earlier = self._answered_with(prompt.previous_answer)
            return Link(earlier, 0, sure=True) if earlier else None
        spoken = prompt.last_spoken
        extended = self._extended(prompt, spoken)
        if extended and (extended.sure or (spoken and extended.old > spoken.start)):
            return extended
        carried = self._carried(prompt, spoken)
        if extended and spoken and not (carried and carried.awaited and carried.earlier is not extended.earlier):
            # Otherwise this may be a window that keeps the task, and so begins with all of the first request.
            return extended
        if compacted := self._compacted(prompt, carried):
            return compacted
        if extended and not carried:
            # It keeps the opening of a conversation, and none of the answers.
            latest = _last_after(extended.earlier)
            return extended if latest is extended.earlier else Link(latest, extended.old)
        further = (
            self._extended(prompt, before) or self._carried(prompt, before)
            for before in islice(prompt.model_turns(), 1, _ANSWERS_TRIED)
        )
        return carried or next((link._replace(sure=False) for link in further if link), None)

    def _answered_with(self, answer_id: str) -> LinkedCall | None:
        for call in self._ids_unread:
            events = (event for _, event in events_of(call.step)[0])
            self._by_answer_id[BY_DIALECT[call.answer.dialect].answer_id(events)] = call
        self._ids_unread.clear()
        return self._by_answer_id.get(answer_id)

    def _under(self, keys: Iterable[Hashable]) -> set[LinkedCall]:
        return {call for key in keys for call in self._index.get(key, ())[-_CANDIDATES:]}

    def _extended(self, prompt: SplitPrompt, spoken: range) -> Link | None:
        """Find a request that this one begins with, and that ends where the model spoke or later."""
        turns, marks = prompt.turns, _marks_at(prompt, spoken)
        sizes = {spoken.start, *range(max(spoken.start, len(turns) - _CANDIDATES), len(turns) + 1)} - {0}
        ranked = []
        for call in self._under([*marks, *((size, turns[size - 1]) for size in sizes)]):
            size = len(call.prompt.turns)
            # To ask an opening question again, once it has been answered, is to begin another conversation.
            if not spoken and size == len(turns) and not call.failed:
                continue
            if size not in sizes or call.prompt.turns[-1] != turns[size - 1] or call.prompt.turns != turns[:size]:
                continue
            answered = bool(spoken) and size == spoken.start
            shared = marks & call.marks if answered else frozenset()
            same_tools = call.prompt.tool_names == prompt.tool_names
            same_setup = same_tools and call.prompt.instructions == prompt.instructions
            retried = call.failed and same_tools
            if answered or retried or same_setup:
                awaited = not call.next_calls and bool(shared or retried)
                sure = awaited and (retried or _has_ids(shared) == _has_ids(call.marks))
                rank = (awaited, size, len(shared), same_setup, not call.next_calls, call.step.number)
                ranked.append((rank, Link(call, size, verbatim=True, awaited=awaited, sure=sure)))
        return _best(ranked)

    def _carried(self, prompt: SplitPrompt, spoken: range) -> Link | None:
        """Find the call whose answer stands at `spoken`, whatever has become of the turns before it."""
        marks, before = _marks_at(prompt, spoken), prompt.turns[: spoken.start]
        candidates = self._under([*marks, *before[-1:]])
        sample = _sample(before) if candidates else set()
        ranked = []
        for call in candidates:
            theirs, shared = call.prompt.turns, marks & call.marks
            overlap = len(sample & _sample(theirs))
            by_id = _has_ids(shared)
            # Any model may say "OK", and any user "go on". With nothing before the answer, there is no more to ask.
            if by_id or overlap > 1 or (shared and (overlap or (not before and _resemble(prompt, call.prompt)))):
                same_start, same_end = theirs[:1] == before[:1], theirs[-1:] == before[-1:]
                awaited = bool(shared) and not call.next_calls
                sure = awaited and (same_start or same_end) and by_id == _has_ids(call.marks)
                link = Link(call, spoken.start, awaited=awaited, sure=sure)
                rank = (bool(shared), by_id, same_start or same_end, not call.next_calls, overlap, call.step.number)
                ranked.append((rank, link))
        return _best(ranked)

    def _compacted(self, prompt: SplitPrompt, carried: Link | None) -> Link | None:
        """Find a summary that the request quotes. `carried` is its link to the turns that it kept, if it kept any."""
        if carried and carried.old >= len(carried.earlier.prompt.turns):
            return None
        last_words = [call for call in self._recent if not (call.next_calls or call.tool_calls) and call.phrases]
        written = _opening_text(prompt) if last_words else ""
        for call in (each for each in last_words if quotes(written, each.phrases)):
            later = (each for each in self._recent if each.step.number > call.step.number)
            handed_on = (part for each in later for part in each.tool_calls.values())
            # What one sub-agent found is often part of the next one's task.
            if any(quotes(part.text, call.phrases) for part in handed_on) or not texts_of(call.prompt.turns[-1:]):
                continue
            if carried and call is not carried.earlier:
                # A summary stays in every later request. Only the first of them is the compaction.
                if not quotes(_opening_text(carried.earlier.prompt), call.phrases):
                    return carried._replace(compaction=Compaction(call, carried.earlier))
            elif not carried and (last := self._summarised_by(call, prompt)):
                return Link(call, 0, sure=True, compaction=Compaction(call, last))
        return None

    def _summarised_by(self, summary: LinkedCall, shorter: SplitPrompt) -> LinkedCall | None:
        """Find the last call of the conversation that `summary` was shown, as turns or as one text."""
        first = summary.attempts[0]
        if first.link:
            last = _last_after(first.link.earlier, but=first)
            longest = max(len(last.prompt.turns), len(summary.prompt.turns))
            return last if len(shorter.turns) < longest and _resemble(shorter, last.prompt) else None
        shown = "\n".join(texts_of([*summary.prompt.instructions, *summary.prompt.turns]))
        for call in self._recent:
            turns = call.prompt.turns
            is_open = call.step.number < first.step.number and not call.next_calls
            if is_open and len(shorter.turns) < len(turns) and _resemble(shorter, call.prompt):
                parts = (part for turn in _sample(turns) for part in turn.message.parts)
                if any(quotes(shown, phrases_of(part.text)) for part in parts):
                    return call
        return None


def phrases_of(text: str) -> list[str]:
    """The longest stretches of a text that would survive its being quoted."""
    phrases = (phrase.strip() for phrase in _BETWEEN_PHRASES.split(text))
    return sorted((phrase for phrase in phrases if len(phrase) >= _SHORTEST_PHRASE), key=len)[-_SAMPLE:]


def quotes(text: str, phrases: Sequence[str]) -> bool:
    """Whether a text holds a fair share of the phrases. Agents often keep only one section of an answer."""
    found = sum(len(phrase) for phrase in phrases if phrase in text)
    return found > 0 and 5 * found >= sum(map(len, phrases))


def is_aside(call: LinkedCall, earlier: LinkedCall) -> bool:
    """Whether a call only asks about the conversation, as for a title: it has another setup, and nothing follows."""
    brings_results = any(turn.has(PartKind.TOOL_RESULT) for turn in call.prompt.turns[-1:])
    return not (call.next_calls or brings_results or _resemble(call.prompt, earlier.prompt))


def changed_messages(call: LinkedCall) -> Iterator[int]:
    """The indices of the messages that count as old, and yet are not what the earlier call sent.

    A message that only lost a screenshot, reasoning or a tool's output is not among them.
    """
    if not call.link or not call.link.old:
        return
    prompt, before, old = call.prompt, call.link.earlier.prompt, call.link.old
    yield from (index for index, turn in enumerate(prompt.instructions) if turn not in before.instructions)
    if call.link.verbatim:
        return
    resent, dropped = set(map(id, before.turns)), len(before.turns) - old
    for index, turn in enumerate(prompt.turns[:old]):
        if id(turn) in resent or turn.message.role is Role.ASSISTANT or turn.has(PartKind.TOOL_RESULT):
            continue
        in_its_place = [before.turns[at] for at in (index, index + dropped) if 0 <= at < len(before.turns)]
        if not any(was.has(PartKind.MEDIA) for was in in_its_place) and turn not in before.turns:
            yield len(prompt.instructions) + index


def _best(ranked: Sequence[tuple[tuple[int, ...], Link]]) -> Link | None:
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


def _last_after(call: LinkedCall, but: LinkedCall | None = None) -> LinkedCall:
    while following := [each for each in call.next_calls if each is not but]:
        call = following[-1]
    return call


def _opening_text(prompt: SplitPrompt) -> str:
    parts = (part for turn in (*prompt.instructions, *prompt.turns[:_SAMPLE]) for part in turn.message.parts)
    return "\n".join(part.text for part in parts if part.kind is PartKind.TEXT)


def _sample(turns: Sequence[Turn]) -> set[Turn]:
    return {*turns[: _SAMPLE // 4], *turns[-_SAMPLE // 2 :]}


def _resemble(one: SplitPrompt, other: SplitPrompt) -> bool:
    """Whether two prompts look like one agent's: the same tools or, with none, much the same system prompt."""
    if one.tool_names or other.tool_names:
        return one.tool_names == other.tool_names
    ours, theirs = ("".join(texts_of(prompt.instructions)) for prompt in (one, other))
    shared = len(commonprefix([ours, theirs])) + len(commonprefix([ours[::-1], theirs[::-1]]))  # noqa: RUF071
    return 2 * shared >= min(len(ours), len(theirs)) and bool(ours) == bool(theirs)


def _has_ids(marks: Iterable[_Mark]) -> bool:
    return any(mark.kind == "id" for mark in marks)


def _marks_at(prompt: SplitPrompt, spoken: range) -> frozenset[_Mark]:
    """The marks of the answer at `spoken`. Its results give its ids too, in case a window has cut the answer off."""
    said = [part for turn in prompt.turns[spoken.start : spoken.stop] for part in turn.message.parts]
    following = (part for turn in prompt.turns[spoken.stop : spoken.stop + 1] for part in turn.message.parts)
    return _marks(said) | {_Mark("id", part.id) for part in following if part.kind is PartKind.TOOL_RESULT and part.id}


def _marks(parts: Sequence[Part]) -> frozenset[_Mark]:
    """Some dialects have no ids, and some frameworks make up their own, so a tool call is also known by its value."""
    calls = [part for part in parts if part.kind is PartKind.TOOL_CALL]
    marks = [_Mark("id", call.id) for call in calls if call.id]
    marks += [_Mark("call", (call.name, arguments_by_value(call.text))) for call in calls]
    if words := "".join("".join(part.text for part in parts if part.kind is PartKind.TEXT).split()):
        marks.append(_Mark("text", words))
    return frozenset(marks)


def arguments_by_value(arguments: str) -> bytes | str:
    """A tool call's arguments, whatever their spacing and the order of their keys."""
    if (value := parse(arguments)) is None:
        return arguments
    try:
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError:
        return arguments
