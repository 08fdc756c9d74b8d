"""Tools that an agent ran: a call in a model's answer, paired with its result in a later request."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wiretape_calls.latest_turns import latest_turns
from wiretape_calls.reading import Answer
from wiretape_protocols.providers.call import Message, Part, PartKind, Role
from wiretape_store.step import Step

_MAX_WAITING = 256


class ToolRun(NamedTuple):
    asked: Step
    call: Part
    told: Step
    result: Part


def tool_runs(answers: Iterable[tuple[Step, Answer]]) -> Iterator[ToolRun]:
    """A call whose result was never sent to the model is left out: nothing shows that it ran."""
    waiting: list[tuple[Step, Part]] = []
    for step, answer in answers:
        if waiting:
            growth = max(0, step.request.body.size - waiting[0][0].request.body.size)
            turns = latest_turns(step, answer.dialect, growth)
            resent = next((turn.parts for turn in reversed(turns) if turn.role is Role.ASSISTANT), ())
            for result, fresh in _results(turns):
                fitting = [index for index, (_, call) in enumerate(waiting) if _answers(result, call, fresh=fresh)]
                # Where ids are lacking, the call that the request resends tells conversations apart.
                ranked = [(waiting[i][1].id != result.id, waiting[i][1] not in resent, i) for i in fitting]
                if ranked:
                    yield ToolRun(*waiting.pop(min(ranked)[-1]), step, result)
        calls = [part for part in answer.completion.parts if part.kind is PartKind.TOOL_CALL and not part.by_provider]
        # The latest come first: after a retry, or where ids repeat, a result belongs to the last call like it.
        waiting = [(step, call) for call in calls] + waiting[:_MAX_WAITING]


def _results(turns: tuple[Message, ...]) -> list[tuple[Part, bool]]:
    """Each with whether it came after the model last spoke. Those that did displace older ones with their id."""
    spoke = max((index for index, turn in enumerate(turns) if turn.role is Role.ASSISTANT), default=-1)
    results = [
        (part, index > spoke)
        for index, turn in enumerate(turns)
        for part in turn.parts
        if part.kind is PartKind.TOOL_RESULT and not part.by_provider
    ]
    fresh_ids = {part.id for part, fresh in results if fresh}
    return [(part, fresh) for part, fresh in results if fresh or (part.id and part.id not in fresh_ids)]


def _answers(result: Part, call: Part, *, fresh: bool) -> bool:
    if result.id and call.id:
        return result.id == call.id
    return fresh and result.name in ("", call.name)
