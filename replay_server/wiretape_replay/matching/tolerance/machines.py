"""The facts of two machines, as they show in text: day, time zone, folders, user, host and system."""

from collections.abc import Iterator
from typing import NamedTuple, Self

from wiretape_replay.matching.tolerance.drift import Stretch
from wiretape_store.format.folders import Folder, current_folders
from wiretape_store.format.run import Run


class Machine(NamedTuple):
    """Where and when an agent ran."""

    folders: tuple[Folder, ...] = ()

    @classmethod
    def of(cls, run: Run) -> Self:
        return cls(run.header.folders)

    @classmethod
    def now(cls) -> Self:
        return cls(current_folders())


class Machines(NamedTuple):
    """The machine of a recording, and the one that it is set beside."""

    recorded: Machine
    received: Machine

    def explain(self, recorded: str, i: int, received: str, j: int) -> Iterator[Stretch]:
        """Each way in which a fact of the two machines stands where two texts part, at `i` and `j`. Best first."""
        yield from ()
