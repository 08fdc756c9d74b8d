"""What push and pull share: when a run may take another's place, and the account of what moved."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import batched

from wiretape_store.errors import Damage, NewerFormat
from wiretape_store.format.names import is_set_aside
from wiretape_store.format.run import Run

BATCH = 64
"""How many runs are in memory at once."""

type Progress = Callable[[int, int], None]
"""Is told how many more files there are to see to, and how many more are done. Any thread may call it."""


class TransferStatus(StrEnum):
    """What became of a run that was to be pushed or pulled."""

    CREATED = "created"
    REPLACED = "replaced"
    UNCHANGED = "unchanged"
    RECORDING = "recording"
    CONFLICT = "conflict"
    DAMAGED = "damaged"


MOVES = (TransferStatus.CREATED, TransferStatus.REPLACED)
FAILS = (TransferStatus.CONFLICT, TransferStatus.DAMAGED)


@dataclass(frozen=True, slots=True)
class RunTransfer:
    """The result for one run. `reason` says why it did not move, if that is a problem."""

    name: str
    result: TransferStatus
    reason: str = ""
    unredacted: bool = False
    unapproved: bool = False
    set_aside: str = ""
    """What the user is told, if the run that had the name is kept."""


@dataclass(frozen=True, slots=True)
class Transfer:
    """The account of one push or pull."""

    runs: tuple[RunTransfer, ...]
    objects: int
    size: int
    """The bytes of the runs and objects that moved."""

    def having(self, results: Iterable[TransferStatus]) -> list[RunTransfer]:
        return [run for run in self.runs if run.result in results]


def decide(new: Run, there: Callable[[], Run] | None, place: str, *, overwrite: bool) -> RunTransfer:
    """What becomes of a run that is sent to a place. `there` reads the run that has its name, if one has."""
    if there is None:
        return RunTransfer(new.name, TransferStatus.CREATED)
    try:
        old = there()
    except (Damage, NewerFormat):
        why = f"{place} has a run of that name that cannot be read"
    else:
        if old.digest == new.digest:
            return RunTransfer(new.name, TransferStatus.UNCHANGED)
        if _follows(new, old):
            return RunTransfer(new.name, TransferStatus.REPLACED)
        why = f"{place} has {'a later version of it' if _follows(old, new) else 'another run of that name'}"
    return (
        RunTransfer(new.name, TransferStatus.REPLACED)
        if overwrite
        else RunTransfer(new.name, TransferStatus.CONFLICT, why)
    )


def _follows(new: Run, old: Run) -> bool:
    return new.header.parent is not None and new.header.parent.digest == old.digest


def in_order(run_names: Sequence[str]) -> list[list[str]]:
    """In batches. Runs that were set aside go first, so that none lands on a run that this transfer sets aside."""
    old, others = ([name for name in run_names if is_set_aside(name) == wanted] for wanted in (True, False))
    return [list(some) for group in (old, others) for some in batched(group, BATCH)]


def unwatched(found: int, done: int) -> None:
    pass
