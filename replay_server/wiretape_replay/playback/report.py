"""The account of a replay."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

from wiretape_replay.matching.difference import Difference
from wiretape_replay.matching.miss import Miss
from wiretape_replay.matching.rewriter import Served
from wiretape_replay.matching.tolerance.drift import DriftEntry, DriftKind


@dataclass(frozen=True, slots=True)
class StepReference:
    """A step as a report names it."""

    run: str
    step: int
    method: str
    url: str


@dataclass(frozen=True, slots=True)
class Accepted:
    """A changed request that was given the answer of the step at its place."""

    run: str
    step: int
    method: str
    url: str
    differences: tuple[Difference, ...]
    aligned: tuple[Difference, ...] = ()
    """As in `Miss`."""

    def to_json(self) -> dict[str, Any]:
        differences = [
            dict(zip(("path", "recorded", "received"), (each.path, *each.excerpts()), strict=True))
            for each in self.differences
        ]
        where = {"run": self.run, "step": self.step, "method": self.method, "url": self.url}
        return where | {"path": differences[0]["path"] if differences else None, "differences": differences}


@dataclass(frozen=True, slots=True)
class Report:
    """What a replay has done so far. The summary and `--report` are both made from it."""

    runs: tuple[str, ...]
    hits: int
    misses: tuple[Miss, ...]
    """The first is the cause, and the rest most likely follow from it. Only the first thousand are kept."""
    miss_count: int
    unplayed: tuple[StepReference, ...]
    divergence: str
    """Why the replay failed, in a few words; empty if it did not."""
    damage: tuple[str, ...] = ()
    ambiguous: tuple[StepReference, ...] = ()
    refusals: int = field(default=0, kw_only=True)
    """How many of the misses were not sent to the provider. The first of them is always in `misses`."""
    played: tuple[tuple[str, int], ...] = field(default=(), kw_only=True)
    """Run names and step numbers, in the order in which they were asked for."""
    rules: dict[str, int] = field(default_factory=dict)
    """For each rule, how many hits needed it."""
    drift: tuple[DriftEntry, ...] = field(default=(), kw_only=True)
    """Each distinct difference that was tolerated, in the order of their kinds."""
    headers: dict[str, int] = field(default_factory=dict, kw_only=True)
    """For each header that does not count, how many hits had another value in it than the recorded one."""
    placeholders: tuple[Served, ...] = field(default=(), kw_only=True)
    stand_ins: tuple[StepReference, ...] = field(default=(), kw_only=True)
    """The steps whose request had an unknown token where the run has a credential."""
    accepted: tuple[Accepted, ...] = field(default=(), kw_only=True)
    accepted_earlier: tuple[StepReference, ...] = field(default=(), kw_only=True)
    """The steps that were played, and whose answers were given to other requests than those that they hold."""
    uncompared: dict[str, int] = field(default_factory=dict, kw_only=True)
    """For each argument of a recorded tool that was not compared by its content, the number of hits."""

    def to_json(self) -> dict[str, Any]:
        return {
            "runs": list(self.runs),
            "diverged": bool(self.divergence),
            "divergence": self.divergence,
            "hits": self.hits,
            "misses": [miss.to_json() for miss in self.misses],
            "miss_count": self.miss_count,
            "unplayed": [asdict(step) for step in self.unplayed],
            "ambiguous": [asdict(step) for step in self.ambiguous],
            "played": self.played,
            "rules": self.rules,
            "drift": [entry._asdict() for entry in self.drift],
            "headers": self.headers,
            "placeholders": [each._asdict() for each in self.placeholders],
            "accepted": [each.to_json() for each in self.accepted],
            "accepted_earlier": [asdict(step) for step in self.accepted_earlier],
            "stand_ins": [asdict(step) for step in self.stand_ins],
            "uncompared": self.uncompared,
            "damage": list(self.damage),
        }


def in_order_of_kind(drift: Iterable[DriftEntry]) -> tuple[DriftEntry, ...]:
    ranks = {kind: rank for rank, kind in enumerate(DriftKind)}
    return tuple(sorted(drift, key=lambda entry: ranks[entry.kind]))
