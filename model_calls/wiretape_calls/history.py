"""Which earlier model call a prompt continues."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from wiretape_calls.reading import events_of, may_be_model_call, prompt_of
from wiretape_protocols.providers.call import Message, PartKind, Prompt, Role
from wiretape_protocols.wire.loose import text
from wiretape_store.format.run import Run
from wiretape_store.step import Step

# Looking back ends after so many bytes or prompts, but not before a few prompts, however large.
_BYTES, _MOST, _FEW = 8 << 20, 500, 4
_SLACK = 64 * 1024


class Continued(NamedTuple):
    step: int | None
    old: int
    """How many messages, from the first, that step had already sent. A reworded system prompt is among them."""


def continued(run: Run, number: int, prompt: Prompt | None = None) -> Continued:
    """The latest step that began the same way for longest. Give the step's prompt if it is at hand."""
    step, best = run.step(number), Continued(None, 0)
    if not (prompt := prompt or prompt_of(step)):
        return best
    earlier = [each for each in reversed(run.steps) if each.number < number and may_be_model_call(each)]
    if kept := text(prompt.parameters, "previous_response_id"):
        return Continued(next((each.number for each in earlier if _answer_id(each) == kept), None), 0)
    spent = 0
    # A much larger request is another conversation, or this one before it was summarised.
    alike = (each for each in earlier if each.request.body.size <= 2 * step.request.body.size + _SLACK)
    for tried, each in enumerate(alike):
        if tried == _MOST or (spent > _BYTES and tried >= _FEW):
            break
        spent += each.request.body.size
        if before := prompt_of(each):
            old, whole = _shared(prompt.messages, before.messages)
            best = Continued(each.number, old) if old > best.old else best
            if whole:
                break
    return best


def changed_instructions(run: Run, prompt: Prompt, earlier: Continued) -> tuple[int, ...]:
    """The indices of the system messages that count as old and yet are not what the earlier step sent."""
    instructions = _instructions(prompt.messages[: earlier.old])
    before = prompt_of(run.step(earlier.step)) if earlier.step and instructions else None
    known = _instructions(before.messages) if before else []
    return tuple(index for index, message in enumerate(instructions) if message not in known)


def _instructions(messages: Sequence[Message]) -> list[Message]:
    return list(takewhile(lambda message: message.role is Role.SYSTEM, messages))


def _shared(now: Sequence[Message], before: Sequence[Message]) -> tuple[int, bool]:
    """How many messages are old, and whether they are all that was sent before."""
    ours, theirs = _instructions(now), _instructions(before)
    turns = _alike(now[len(ours) :], before[len(theirs) :])
    if not turns:
        return _alike(ours, theirs), False
    return len(ours) + turns, len(theirs) + turns == len(before)


def _alike(these: Sequence[Message], those: Sequence[Message]) -> int:
    for index, (this, that) in enumerate(zip(these, those, strict=False)):
        if this != that and _gist(this) != _gist(that):
            return index
    return min(len(these), len(those))


def _gist(message: Message) -> object:
    """Agents drop the reasoning from older turns."""
    return message.role, [part for part in message.parts if part.kind is not PartKind.REASONING]


def _answer_id(step: Step) -> str:
    return next((text(event, "response", "id") or text(event, "id") for _, event in events_of(step)[0]), "")
