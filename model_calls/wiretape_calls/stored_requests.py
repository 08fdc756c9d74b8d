"""The requests of a run, read one message at a time. Threads and the matcher both read a run through this."""

from collections.abc import Callable
from typing import NamedTuple

from wiretape_protocols.wire.json_members import Member, Split, Splitter
from wiretape_store.bodies.pieces import Range
from wiretape_store.format.run import Run
from wiretape_store.step import Step


class StoredRequests[T]:
    """Splits each request into its fields and turns, and calls `read` once for each distinct one in the run.

    It is quickest when the steps of a thread are asked for in their order.
    """

    def __init__(self, read: Callable[[Member], T], positions: int = 0) -> None:
        self._read = read
        self._positions = positions
        self._splitters: dict[str, Splitter[T]] = {}

    def split(self, step: Step, turns_field: str) -> Split[T] | None:
        """None unless its body is a JSON object. Raises Damage."""
        if turns_field not in self._splitters:
            self._splitters[turns_field] = Splitter(turns_field, self._read, self._positions)
        return self._splitters[turns_field].split(step.request.body.read())


class Beginning(NamedTuple):
    """A request begins with the first so many bytes of another step's."""

    step: int
    size: int


def shared_beginning(run: Run, step: Step) -> Beginning | None:
    """What the store wrote as a copy at the start of a request: as a rule, the conversation so far. No body is read."""
    first = next(iter(run.bodies.layout(step.number).pieces), None) if run.bodies else None
    if isinstance(first, Range) and not first.offset and 0 < first.body < step.number:
        return Beginning(first.body, first.size)
    return None
