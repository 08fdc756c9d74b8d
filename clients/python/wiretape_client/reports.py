"""What a tap has to say of the requests that it was asked."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .errors import Damage


@dataclass(frozen=True, slots=True)
class Miss:
    """A request that the run could not answer."""

    cause: str
    method: str
    url: str
    step: int | None
    """The nearest step, if there is one."""
    path: str | None
    """Where the request first differs from that step's."""
    message: str


@dataclass(frozen=True, slots=True)
class Report:
    """What a tap did during one recording, replay or fork."""

    hits: int
    misses: tuple[Miss, ...]
    unplayed: tuple[tuple[str, int], ...]
    """Run names and step numbers."""
    recorded: int
    """How many steps were written."""
    diverged: bool
    summary: str
    """What the command line would print."""
    drift: tuple[Mapping[str, Any], ...] = field(default=(), hash=False)
    """Each difference that was tolerated, with its `kind`, `run`, `step`, `path`, `recorded` and `received`."""

    @classmethod
    def _from_json(cls, report: Mapping[str, Any]) -> "Report":
        if report["damage"]:
            raise Damage(report["damage"][0])
        misses = tuple(Miss(*(miss[name] for name in Miss.__slots__)) for miss in report["misses"])
        unplayed = tuple((step["run"], step["step"]) for step in report["unplayed"])
        recorded = report["recorded"]["steps"] if report["recorded"] else 0
        return cls(
            report["hits"],
            misses,
            unplayed,
            recorded,
            report["diverged"],
            report["summary"],
            tuple(report.get("drift", ())),
        )


class ReplayDiverged(AssertionError):
    """A replay left its run. `report` says where."""

    def __init__(self, report: Report) -> None:
        super().__init__(report.summary)
        self.report = report
