"""The requests of a run, read one message at a time. Threads and the matcher both read a run through this."""

from collections.abc import Callable

from wiretape_protocols.wire.json_members import Member, Split, Splitter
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
