"""What a case is given to work with."""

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
    seconds: int

    def medians[T](self, servers: Sequence[T], turn: Callable[[T], Sequence[float]]) -> list[list[float]]:
        """For each server, the median of each value. Turns alternate so that drift in the machine hits all alike."""
        rounds = [[turn(server) for server in servers] for _ in range(self.rounds)]
        return [[median(values) for values in zip(*turns, strict=True)] for turns in zip(*rounds, strict=True)]
