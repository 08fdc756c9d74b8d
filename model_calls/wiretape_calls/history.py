"""Which earlier model call a prompt continues."""

from typing import NamedTuple

from wiretape_calls.call import Message, Prompt, Role
from wiretape_calls.reading import prompt_of
from wiretape_store.run import Run


class Continued(NamedTuple):
    step: int | None
    old: int
    """How many messages, from the first, that step had already sent."""


class History:
    """The prompts of a run as a tree of messages, so that interleaved conversations keep apart."""

    def __init__(self) -> None:
        self._nodes: dict[tuple[int, Message], int] = {}
        self._latest: dict[int, int] = {}

    def add(self, step: int, prompt: Prompt) -> Continued:
        node, found = 0, Continued(None, 0)
        for depth, message in enumerate(prompt.messages, 1):
            node = self._nodes.setdefault((node, message), len(self._nodes) + 1)
            if node in self._latest:
                found = Continued(self._latest[node], depth)
            self._latest[node] = step
        return found


def continued(run: Run, number: int) -> Continued:
    """For one step. It parses every prompt up to that one."""
    history = History()
    for step in run.steps:
        if step.number <= number and (prompt := prompt_of(step)):
            found = history.add(step.number, prompt)
            if step.number == number:
                return found
    return Continued(None, 0)


def changed_instructions(run: Run, prompt: Prompt, earlier: Continued) -> tuple[int, ...]:
    """The indices of the system messages that count as old and yet are not what the earlier step sent."""
    before = prompt_of(run.step(earlier.step)) if earlier.step and earlier.old else None
    known = [message for message in before.messages if message.role is Role.SYSTEM] if before else []
    old = enumerate(prompt.messages[: earlier.old])
    return tuple(index for index, message in old if message.role is Role.SYSTEM and message not in known)
