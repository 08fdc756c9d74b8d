"""Which of today's values stands for which recorded one."""

from collections.abc import Callable, Iterator

from wiretape_protocols.overlap import common_text

type IsConstant = Callable[[str, str], bool]
"""Takes a recorded value and today's, and says whether either also stands in the other side's request."""


class Pairs:
    """Recorded values with their present ones, one to one.

    A step is judged in a `draft`, which sees all that is known and keeps what it adds to itself. Only if that step is
    played are its pairs added to the run's.
    """

    def __init__(self, known: "Pairs | None" = None, is_constant: IsConstant = lambda *_: False) -> None:
        self.own: dict[str, str] = {}
        """Today's value for each recorded one, without those that it was drafted from."""
        self._layers: tuple[Pairs, ...] = (self, *known._layers) if known else (self,)
        self._is_constant = is_constant
        self._recorded: dict[str, str] = {}
        self._by_parting: dict[str, list[tuple[int, str, str]]] = {}
        """By the two characters at which the values part. If one begins with the other, by the empty string."""

    def draft(self, is_constant: IsConstant | None = None) -> "Pairs":
        return Pairs(self, is_constant or self._is_constant)

    def today(self, recorded: str) -> str | None:
        return next((layer.own[recorded] for layer in self._layers if recorded in layer.own), None)

    def allows(self, recorded: str, received: str) -> bool:
        """Whether neither is paired with some other value."""
        return all(
            layer.own.get(recorded, received) == received and layer._recorded.get(received, recorded) == recorded
            for layer in self._layers
        )

    def are_fresh(self, recorded: str, received: str) -> bool:
        """Whether each can have been made anew in its own run. An order's id that the task names was not."""
        return self.allows(recorded, received) and not self._is_constant(recorded, received)

    def add(self, recorded: str, received: str) -> None:
        """A value that has a partner keeps it."""
        if recorded != received and self.today(recorded) is None:
            self.own[recorded] = received
            self._recorded.setdefault(received, recorded)
            shared = common_text(recorded, received)
            parting = recorded[shared] + received[shared] if shared < min(len(recorded), len(received)) else ""
            self._by_parting.setdefault(parting, []).append((shared, recorded, received))

    def at(self, recorded: str, i: int, received: str, j: int) -> Iterator[tuple[int, str, str]]:
        """The pairs that stand where two texts part, at `i` and `j`: how far back each begins, and its two values."""
        for layer in self._layers:
            for parting in dict.fromkeys([recorded[i : i + 1] + received[j : j + 1], ""]):
                for back, old, new in layer._by_parting.get(parting, ()):
                    if back <= min(i, j) and recorded.startswith(old, i - back) and received.startswith(new, j - back):
                        yield back, old, new
