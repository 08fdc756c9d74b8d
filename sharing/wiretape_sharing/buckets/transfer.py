"""What push and pull share: when a run may take another's place, and the account of what moved."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum

from wiretape_store.errors import Damage, NewerFormat
from wiretape_store.format.run import Run

BATCH = 64
"""How many runs are in memory at once."""

type Progress = Callable[[int, int], None]
"""Is told how many more files there are to see to, and how many more are done. Any thread may call it."""


class Result(StrEnum):
    CREATED = "created"
    REPLACED = "replaced"
    UNCHANGED = "unchanged"
    RECORDING = "recording"
    CONFLICT = "conflict"
    DAMAGED = "damaged"


MOVES = (Result.CREATED, Result.REPLACED)
FAILS = (Result.CONFLICT, Result.DAMAGED)


@dataclass(frozen=True, slots=True)
class Outcome:
    name: str
    result: Result
    reason: str = ""
    unredacted: bool = False
    unapproved: bool = False


@dataclass(frozen=True, slots=True)
class Transfer:
    runs: tuple[Outcome, ...]
    objects: int
    size: int
    """The bytes of the runs and objects that moved."""

    def having(self, results: Iterable[Result]) -> list[Outcome]:
        return [run for run in self.runs if run.result in results]


def decide(new: Run, there: Callable[[], Run] | None, place: str, *, overwrite: bool) -> Outcome:
    """What becomes of a run that is sent to a place. `there` reads the run that has its name, if one has."""
    if there is None:
        return Outcome(new.name, Result.CREATED)
    try:
        old = there()
    except (Damage, NewerFormat):
        why = f"{place} has a run of that name that cannot be read"
    else:
        if old.digest == new.digest:
            return Outcome(new.name, Result.UNCHANGED)
        if _follows(new, old):
            return Outcome(new.name, Result.REPLACED)
        why = f"{place} has {'a later version of it' if _follows(old, new) else 'another run of that name'}"
    return Outcome(new.name, Result.REPLACED) if overwrite else Outcome(new.name, Result.CONFLICT, why)


def _follows(new: Run, old: Run) -> bool:
    return new.header.parent is not None and new.header.parent.digest == old.digest


def unwatched(found: int, done: int) -> None:
    pass
