"""What a case is given to work with."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median


class BenchError(Exception):
    """A figure could not be taken, or would mean nothing: a server failed or gave a wrong answer."""


@dataclass(frozen=True)
class Bench:
    folder: Path
    bytecode: Path
    server_core: int
    rounds: int

    @property
    def checkout(self) -> Path:
        """Another working folder, for a replay that does not run where its recording did."""
        return self.folder / "checkout"

    @property
    def environment(self) -> dict[str, str]:
        """Bare, so that no proxy variable or setting of the user's reaches a server, and bytecode is always kept."""
        return {"PATH": os.environ["PATH"], "HOME": str(self.folder), "PYTHONPYCACHEPREFIX": str(self.bytecode)}

    def medians[T](
        self, servers: Sequence[T], turn: Callable[[T], Sequence[float]], rounds: int | None = None
    ) -> list[list[float]]:
        """For each server, the median of each value. Turns alternate so that drift in the machine hits all alike."""
        results = [[turn(server) for server in servers] for _ in range(rounds or self.rounds)]
        return [[median(values) for values in zip(*turns, strict=True)] for turns in zip(*results, strict=True)]
