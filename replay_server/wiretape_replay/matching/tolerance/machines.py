"""The facts of two machines, as they show in text: day, time zone, folders, user, host and system."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, Self

from wiretape_replay.matching.tolerance.drift import Stretch
from wiretape_store.format.folders import Folder, current_folders
from wiretape_store.format.run import Run


@dataclass(frozen=True)
class Machine:
    """Where and when an agent ran. Made with no arguments, it is one of which nothing is known but that it runs now."""

    folders: tuple[Folder, ...] = ()
    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    took: timedelta | None = None
    """None for as long as it runs."""

    @classmethod
    def of(cls, run: Run) -> Self:
        took = run.closing.at if run.closing else max((step.last_seen for step in run.outlines), default=0)
        return cls(run.header.folders, run.header.started, timedelta(microseconds=took))

    @classmethod
    def now(cls) -> Self:
        return cls(current_folders())

    @property
    def ended(self) -> datetime:
        """The present moment, if it still runs."""
        return datetime.now(UTC) if self.took is None else self.started + self.took


class Machines(NamedTuple):
    """The machine of a recording, and the one that it is set beside."""

    recorded: Machine
    received: Machine

    def explain(self, recorded: str, i: int, received: str, j: int) -> Iterator[Stretch]:
        """Each way in which a fact of the two machines stands where two texts part, at `i` and `j`. Best first."""
        yield from ()
