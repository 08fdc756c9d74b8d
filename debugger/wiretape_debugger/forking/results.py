"""The tool results that a model call carries, and its request with others in their place or in another order."""

import json
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, takewhile
from operator import attrgetter
from typing import Any, NamedTuple

from wiretape_calls.threads import answers_by_name
from wiretape_protocols.limits import IN_MEMORY
from wiretape_protocols.providers import PROVIDERS, endpoint_of
from wiretape_protocols.providers.call import Part, PartKind, Place, Role
from wiretape_protocols.providers.provider import Provider
from wiretape_protocols.providers.writing import encoded
from wiretape_protocols.wire.json_members import Member, Split, Splitter
from wiretape_protocols.wire.loose import Json, as_text, fields, get, items, parse, text, without
from wiretape_replay.matching.incoming import Incoming
from wiretape_replay.matching.tolerance.results import results_in
from wiretape_store.step import Step

type Returned = Json | str
"""What a tool returned: the provider's `result_fields`, or the text of a result that is sent as a user's words."""

type Splice = tuple[int, int, bytes]

_CACHE_MARKS = tuple(filter(None, (provider.cache_mark_field for provider in PROVIDERS)))
_CONTENT_FIELDS = tuple(provider.result_fields[0] for provider in PROVIDERS)


@dataclass(frozen=True, slots=True, eq=False)
class Replacement:
    """What the model is told in place of a tool's result."""

    told: Returned
    is_edit: bool
    """It was given to `--result`. Otherwise it is what the tool returned in an earlier run."""


class ToolResult(NamedTuple):
    """One result in a request."""

    key: Hashable
    """The same in each request of a conversation that carries this result."""
    turn: int
    follows: int
    """The index of the model's latest turn before it, or -1."""
    part: Part
    """Its places start from the turn."""
    returned: Returned
    call: Part | None
    """None if the provider keeps the conversation. For an agent that has no tool calls, the model's words."""

    @property
    def tool(self) -> str:
        return self.part.name or (self.call.name if self.call else "")

    @property
    def arguments(self) -> str:
        return self.call.text if self.call else ""


class _Turn:
    """A turn that is parsed once, in however many requests it stands."""

    def __init__(self, provider: Provider, member: Member) -> None:
        self.spelled = member.value
        self.sorted_versions: dict[Hashable, list[bytes]] = {}
        """For this turn and those that have the other results of one answer, their JSON in the order of the calls."""
        self._provider = provider
        self._versions: dict[Hashable, bytes] = {}
        value = fields(parse(member.value)) if member.position is not None else {}
        self.message = provider.read_turn(value, ())
        self.calls = [part for part in self.message.parts if part.kind is PartKind.TOOL_CALL and not part.by_provider]
        self.results = list(self._results(value))
        """Those that it holds if it follows a turn of the model's."""

    def _results(self, value: Json) -> Iterator[tuple[Part, Returned]]:
        is_plain_text = not any(part.kind is PartKind.TOOL_RESULT for part in self.message.parts)
        for part in results_in(self._provider, [{"role": "assistant"}, value], 1):
            if not is_plain_text:
                result = self.result_at(value, part.place)
                yield part, {key: _unmarked(result[key]) for key in self._provider.result_fields if key in result}
            elif part.text_place:
                yield part, part.text

    def result_at(self, value: Json, place: Place) -> Json:
        # Gemini takes a list of one part as that part alone.
        return self._provider.result_in(fields(value, *place)) or self._provider.result_in(fields(value, "parts"))

    def saying(self, changes: Sequence[tuple[Part, Replacement]]) -> bytes:
        """Its JSON, with these of its results replaced."""
        key = tuple((part.place, replacement) for part, replacement in changes)
        if key not in self._versions:
            value = json.loads(self.spelled.decode(errors="replace"))
            for part, replacement in changes:
                if isinstance(replacement.told, str):
                    get(value, *part.text_place[:-1])[part.text_place[-1]] = replacement.told
                    continue
                result = self.result_at(value, part.place)
                for name in set(self._provider.result_fields) - replacement.told.keys():
                    result.pop(name, None)
                result.update(replacement.told)
            self._versions[key] = encoded(value)
        return self._versions[key]


class CarriedResults:
    """The results that one request carries, in order. `ResultReader` gives one."""

    def __init__(self, provider: Provider, body: bytes, split: Split[_Turn]) -> None:
        self.provider = provider
        self._turns = split.items or []
        self._ends = split.bounds[1:]
        self.turns = len(self._turns)
        span = split.spans.get(provider.previous_answer_field or "")
        self.results = list(_results_in(self._turns, body[slice(*span)] if span else b""))

    def written(self, result: ToolResult, said: str) -> Returned:
        """What this result would hold had its tool succeeded, and said that. Raises UsageError."""
        if isinstance(result.returned, str):
            return said
        turn = self._turns[result.turn]
        return self.provider.write_result(turn.result_at(fields(parse(turn.spelled)), result.part.place), said)

    def splices(self, replacements: Mapping[Hashable, Replacement]) -> list[Splice]:
        """The turns to exchange. All other bytes stay, so that the provider's prompt cache still holds."""
        changes: dict[int, list[tuple[Part, Replacement]]] = {}
        for result in self.results:
            if (replacement := replacements.get(result.key)) and replacement.told != result.returned:
                changes.setdefault(result.turn, []).append((result.part, replacement))
        turns = ((self._turns[at], self._ends[at], own) for at, own in changes.items())
        return [(end - len(turn.spelled), end, turn.saying(own)) for turn, end, own in turns]

    def sorting(self) -> list[Splice]:
        """The turns to exchange so that results which name their calls come in the order of those."""
        splices: list[Splice] = []
        for spoken, group in groupby(self.results, attrgetter("follows")):
            results = list(group)
            if len(results) > 1 and all(
                each.call and each.part.id and each.call.id == each.part.id for each in results
            ):
                turns = (self._turns[at] for at in range(spoken, -1, -1))
                answer = list(takewhile(lambda turn: turn.message.role is Role.ASSISTANT, turns))[::-1]
                order = {call.id: at for at, call in enumerate(call for turn in answer for call in turn.calls)}
                if (wanted := sorted(results, key=lambda each: order[each.part.id])) != results:
                    splices += self._exchanging(results, wanted)
        return splices

    def _exchanging(self, results: list[ToolResult], wanted: list[ToolResult]) -> Iterator[Splice]:
        turns = {each.turn: self._turns[each.turn] for each in results}
        versions = turns[results[0].turn].sorted_versions
        if (key := (*turns.values(), *(each.part.id for each in wanted))) not in versions:
            versions[key] = _exchanged({at: turn.spelled for at, turn in turns.items()}, results, wanted)
        for (at, turn), new in zip(turns.items(), versions[key], strict=True):
            yield self._ends[at] - len(turn.spelled), self._ends[at], new


class ResultReader:
    """Finds the results in requests, stored or live. Each distinct turn is parsed once."""

    def __init__(self) -> None:
        self._splitters: dict[Provider, Splitter[_Turn]] = {}

    def in_step(self, step: Step) -> CarriedResults | None:
        """None unless it is a model call with a list of turns. Raises Damage."""
        request = step.request
        endpoint = endpoint_of(request.method, request.url) if request.body.size <= IN_MEMORY else None
        return self._read(endpoint.provider, request.body.read()) if endpoint else None

    def in_request(self, request: Incoming) -> CarriedResults | None:
        endpoint = endpoint_of(request.head.method, str(request.head.url))
        return self._read(endpoint.provider, request.body) if endpoint else None

    def _read(self, provider: Provider, body: bytes) -> CarriedResults | None:
        if provider not in self._splitters:
            self._splitters[provider] = Splitter(provider.turns_field, partial(_Turn, provider))
        split = self._splitters[provider].split(body)
        return CarriedResults(provider, body, split) if split and split.items else None


def in_words(returned: Returned) -> str:
    """Its text, after a word that it is marked as an error if it is."""
    if isinstance(returned, str):
        return returned
    value = next((returned[key] for key in _CONTENT_FIELDS if key in returned), None)
    said = "\n".join(filter(None, (text(block, "text") for block in items(value)))) or as_text(value)
    has_failed = returned.get("is_error") is True or returned.get("status") in ("error", "failed")
    return f"(error) {said}" if has_failed else said


def spliced(body: bytes, splices: Sequence[Splice]) -> bytes:
    pieces, done = [], 0
    for start, end, new in splices:
        pieces += [body[done:start], new]
        done = end
    return b"".join([*pieces, body[done:]])


def _exchanged(spelled: dict[int, bytes], results: list[ToolResult], wanted: list[ToolResult]) -> list[bytes]:
    """Put each wanted result where the other stood. A cache mark is for the place, and stays."""
    turns = {at: json.loads(data.decode(errors="replace")) for at, data in spelled.items()}
    moved = [without(get(turns[each.turn], *each.part.place), *_CACHE_MARKS) for each in wanted]
    for result, new in zip(results, moved, strict=True):
        block = get(turns[result.turn], *result.part.place)
        marks = {key: block[key] for key in _CACHE_MARKS if key in block}
        block.clear()
        block.update(new | marks)
    return list(map(encoded, turns.values()))


def _results_in(turns: Sequence[_Turn], previous_answer: bytes) -> Iterator[ToolResult]:
    """An id does not tell a result from all others: some dialects have none, and some servers repeat theirs."""
    waiting: list[Part] = []
    seen = Counter[Hashable]()
    spoken = -1
    for at, turn in enumerate(turns):
        follows_model = 0 <= spoken == at - 1
        if turn.message.role is Role.ASSISTANT:
            spoken, waiting = at, (waiting if follows_model else []) + turn.calls
        for part, returned in turn.results:
            if not isinstance(returned, str):
                call = _take_call(part, waiting)
            elif follows_model:
                call = next(reversed(turns[at - 1].message.parts), None)
            else:
                continue
            # With an id, a result stays the same one when the agent shortens it later on.
            likeness = previous_answer, call and (call.name, call.text), part.id or part.text
            seen[likeness] += 1
            yield ToolResult((likeness, seen[likeness]), at, spoken, part, returned, call)


def _take_call(result: Part, waiting: list[Part]) -> Part | None:
    call = next((call for call in waiting if result.id and call.id == result.id), None)
    if call := call or next((call for call in waiting if answers_by_name(result, call)), None):
        waiting.remove(call)
    return call


def _unmarked(value: Any) -> Any:
    """A cache mark belongs to one request. Put back into a later one, it would be one too many."""
    if not isinstance(value, list):
        return value
    return [without(block, *_CACHE_MARKS) if isinstance(block, dict) else block for block in value]
