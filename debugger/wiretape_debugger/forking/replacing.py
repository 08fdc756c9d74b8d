"""Which tool results a fork replaces on their way to the model."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, product
from operator import attrgetter
from typing import NamedTuple

from wiretape_calls.numbers import note_fields
from wiretape_calls.threads import ThreadedCall, continuation_of, read_threads
from wiretape_calls.unfolding import unfolded
from wiretape_debugger.forking.plan import EditKind, ForkEdit, Plan
from wiretape_debugger.forking.results import CarriedResults, Replacement, ResultReader, Returned, ToolResult, spliced
from wiretape_debugger.forking.told import note_of, replacements_in
from wiretape_protocols.errors import UsageError
from wiretape_protocols.providers.writing import encoded
from wiretape_protocols.wire.loose import Json, parse
from wiretape_replay.matching.incoming import Incoming
from wiretape_replay.matching.matcher import Matcher
from wiretape_replay.matching.tolerance.drift import Tolerance
from wiretape_store.format.run import Run
from wiretape_store.redaction import placeholders
from wiretape_store.step import Body, Response, Step

_LISTED = 20
_JSON = (("content-type", "application/json"),)


class NewResult(NamedTuple):
    """A result that a step of the parent is the first to carry."""

    result: ToolResult
    tool: str


class ResultReplacer:
    """Replaces tool results in a fork's requests. The agent's tools still run, and it goes on sending their results.

    A result is replaced by `--result`; by the recorded one under `--tolerate tools`, if a replayed step called the
    tool; and by what the parent's model was told, if the parent is a fork that replaced it. For each model call, the
    mixer calls `edit` and `put_back` with the parent's step for it, and then `as_told`.
    """

    def __init__(self, matcher: Matcher, plan: Plan, tolerance: Tolerance, note: Callable[[Json], None]) -> None:
        """Raises UsageError for a `--result` that does not name one result of the parent."""
        self.replayed: set[int] = set()
        """The parent's steps whose answers the agent was given."""
        self.edits_done = 0
        self._matcher = matcher
        self._note = note
        self._reader = ResultReader()
        self._puts_back_all = tolerance is Tolerance.TOOLS
        self._todays_results = plan.todays_results
        results = [edit for edit in plan.edits if edit.kind is EditKind.RESULT]
        self._edits = picked_results(matcher.run, results, self._reader)
        self._of_the_parent = {
            step.number: dict(replacements) for step, _, replacements, _ in replacements_in(matcher.run, self._reader)
        }
        self._replacements: dict[Hashable, Replacement] = {}
        self._to_note: dict[Hashable, Replacement] = {}
        self._edited: set[Hashable] = set()
        self._compared: dict[Hashable, tuple[Returned, Returned]] = {}

    @property
    def inherits(self) -> bool:
        return bool(self._of_the_parent)

    @property
    def undone(self) -> list[ForkEdit]:
        return list(self._edits)

    def edit(self, step: Step, request: Incoming) -> bool:
        """Carry out each `--result` that is for this step. False if there is none that the request has a result for."""
        due = {result.key: edit for edit, result in self._edits.items() if edit.step == step.number}
        if not (due and (recorded := self._reader.in_step(step)) and (carried := self._reader.in_request(request))):
            return False
        found = [(due[old.key], new) for old, new in _counterparts(recorded, carried) if old.key in due]
        for edit, result in found:
            del self._edits[edit]
            self.edits_done += 1
            self._edited.add(result.key)
            self._replacements[result.key] = Replacement(carried.written(result, edit.text), is_edit=True)
            self._to_note[result.key] = self._replacements[result.key]
        return bool(found)

    def put_back(self, step: Step, request: Incoming, *, is_same: bool) -> None:
        """Replace a request's results with the step's. Unless it `is_same`, the step is only the nearest to it."""
        inherited = self._of_the_parent.get(step.number, {})
        if not (self._puts_back_all or inherited):
            return
        if step.number not in self.replayed and (self._todays_results or not self._follows_a_replayed_step(step)):
            return
        if not ((recorded := self._reader.in_step(step)) and (carried := self._reader.in_request(request))):
            return
        for old, new in _counterparts(recorded, carried):
            wanted = inherited.get(old.key) or (
                Replacement(old.returned, is_edit=False) if self._puts_back_all else None
            )
            if not wanted or new.key in self._edited or self._compared.get(new.key) == (wanted.told, new.returned):
                continue
            if is_same or _same_id(old, new) or self._echoed(step, old.arguments) == new.arguments:
                self._compared[new.key] = wanted.told, new.returned
                self._put_back(step, wanted, new)

    def as_told(self, request: Incoming) -> bytes | None:
        """The body that the model is to have. None if that is the agent's own."""
        if not (self._replacements and (carried := self._reader.in_request(request))):
            return None
        place = note_fields(request.call_number) if request.call_number else {}
        for index, result in enumerate(carried.results):
            if replacement := self._to_note.pop(result.key, None):
                self._note(place | note_of(index, result, replacement))
        splices = carried.splices(self._replacements)
        return spliced(request.body, splices) if splices else None

    def _follows_a_replayed_step(self, step: Step) -> bool:
        return continuation_of(self._matcher.run, step.number).step in self.replayed

    def _put_back(self, step: Step, wanted: Replacement, result: ToolResult) -> None:
        echoed = replace(wanted, told=self._echoed(step, wanted.told))
        # A secret is a placeholder in the run, which is of no use to the model.
        redacted = self._matcher.normaliser.redactor.fields({"": result.returned})[""]
        if result.key in self._replacements or (echoed.told != result.returned and wanted.told != redacted):
            self._replacements[result.key] = echoed
            # An echo restores redacted values too, and a rule that goes by their path would not find them in a note.
            self._to_note[result.key] = wanted if placeholders.ANY.search(encoded(wanted.told)) else echoed

    def _echoed(self, step: Step, recorded: Returned) -> Returned:
        """With today's folders and ids in it, as an answer would be."""
        data = encoded([recorded])
        echoed = self._matcher.rewriter.content(step, Response(200, "", _JSON, Body.of(data), 0), data, ())[0]
        value: Returned = recorded if echoed is data else parse(echoed)[0]
        return value


def picked_results(run: Run, edits: Sequence[ForkEdit], reader: ResultReader) -> dict[ForkEdit, ToolResult]:
    """The result that each `--result` stands for. Raises UsageError."""
    calls = read_threads(unfolded(run)) if edits else {}
    picked: dict[ForkEdit, ToolResult] = {}
    for edit in edits:
        if not (new := new_results(calls, edit.step, reader)):
            raise UsageError(f"{edit}: {_where_results_are(calls, edit.step, reader)}")
        result = _pick(edit, new)
        if any(other.step == edit.step and taken.key == result.key for other, taken in picked.items()):
            raise UsageError(f"{edit}: that result is given two texts")
        if carried := reader.in_step(calls[edit.step].step):
            carried.written(result, edit.text)  # Not every result can be text.
        picked[edit] = result
    return picked


def new_results(calls: dict[int, ThreadedCall], number: int, reader: ResultReader) -> list[NewResult]:
    """The results that a step is the first to carry, in the order that `--result` numbers them."""
    if not ((call := calls.get(number)) and (carried := reader.in_step(call.step))):
        return []
    # The system prompt is among the old messages, whether or not the dialect has it among the turns.
    first_new = call.continues.old - (len(call.prompt.instructions) + len(call.prompt.turns) - carried.turns)
    earlier = calls.get(call.continues.step or 0)
    names = {use.call.id: use.call.name for use in earlier.tools} if earlier else {}
    new = (result for result in carried.results if result.turn >= first_new)
    return [NewResult(result, result.tool or names.get(result.part.id, "")) for result in new]


def _where_results_are(calls: dict[int, ThreadedCall], number: int, reader: ResultReader) -> str:
    why = "that step brings no new tool result" if number in calls else "that step is not a model call"
    found = {step: new for step in sorted(calls) if (new := new_results(calls, step, reader))}
    nearest = sorted(sorted(found, key=lambda step: abs(step - number))[:_LISTED])
    listed = [f"{step} ({', '.join(tool or 'unnamed' for _, tool in found[step])})" for step in nearest]
    if not listed:
        return f"{why}, and no request of the run carries one"
    more = f", and {len(found) - _LISTED} more" if len(found) > _LISTED else ""
    return f"{why}. The steps that bring one: {', '.join(listed)}{more}"


def _pick(edit: ForkEdit, new: Sequence[NewResult]) -> ToolResult:
    """By the call's id, the tool's name or the result's position, in that order."""
    found = list(new)
    if edit.tool:
        found = (
            [each for each in new if each.result.part.id == edit.tool]
            or [each for each in new if each.tool == edit.tool]
            or [each for position, each in enumerate(new, 1) if str(position) == edit.tool]
        )
    if len(found) == 1:
        return found[0].result
    why = f"{len(found)} new results" if found else "no such new result"
    lines = [
        f"  {position}: {' '.join(filter(None, (tool, result.part.id, ' '.join(result.arguments.split())[:60])))}"
        for position, (result, tool) in enumerate(new, 1)
    ]
    advice = f"Pick one by its tool, its call's id or its number, as in --result {edit.step}:1=TEXT"
    raise UsageError("\n".join([f"{edit}: that step brings {why}. {advice}", *lines]))


def _counterparts(recorded: CarriedResults, today: CarriedResults) -> Iterator[tuple[ToolResult, ToolResult]]:
    """Pair the results of two requests, one answer of the model's at a time and from the latest back.

    Within an answer they pair by their ids, and failing that by their calls, or by their tools and their order.
    """
    for ours, theirs in zip(_by_answer(recorded), _by_answer(today), strict=False):
        olds, news = dict(enumerate(ours)), dict(enumerate(theirs))
        for is_pair in (_same_id, _same_call, _same_tool):
            for i, j in product(list(olds), list(news)):
                if i in olds and j in news and is_pair(olds[i], news[j]):
                    yield olds.pop(i), news.pop(j)


def _by_answer(carried: CarriedResults) -> list[list[ToolResult]]:
    return [list(results) for _, results in groupby(carried.results, attrgetter("follows"))][::-1]


def _same_id(old: ToolResult, new: ToolResult) -> bool:
    return bool(old.part.id) and old.part.id == new.part.id and _same_tool(old, new)


def _same_call(old: ToolResult, new: ToolResult) -> bool:
    return old.arguments == new.arguments and _same_tool(old, new)


def _same_tool(old: ToolResult, new: ToolResult) -> bool:
    return old.tool == new.tool and type(old.returned) is type(new.returned)
