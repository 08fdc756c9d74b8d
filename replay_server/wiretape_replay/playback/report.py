"""The account of a replay."""

from dataclasses import asdict, dataclass, field
from typing import Any

from wiretape_replay.matching.miss import Miss


@dataclass(frozen=True, slots=True)
class StepReference:
    """A step as a report names it."""

    run: str
    step: int
    method: str
    url: str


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
    played: tuple[tuple[str, int], ...] = field(default=(), kw_only=True)
    """Run names and step numbers, in the order in which they were asked for."""
    rules: dict[str, int] = field(default_factory=dict)
    """For each rule, how many hits needed it."""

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
            "damage": list(self.damage),
        }
