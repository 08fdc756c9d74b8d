"""Walking a recorded text and today's side by side, and explaining each place at which they part."""

from typing import NamedTuple

from wiretape_protocols.overlap import common_text
from wiretape_replay.matching.tolerance.drift import Drift
from wiretape_replay.matching.tolerance.machines import Machines
from wiretape_replay.matching.tolerance.pairs import Pairs


class Alignment(NamedTuple):
    """How two texts differ."""

    drift: list[Drift]
    """Each difference that was explained, except by a pair that was known already."""
    mismatch: tuple[int, int] | None = None
    """The offset in each text of the first difference that nothing explains."""


def align(
    recorded: str, received: str, pairs: Pairs, machines: Machines | None, *, is_result: bool, to_the_end: bool = False
) -> Alignment:
    """Compare two texts, and add to `pairs` the values that are to be echoed.

    Known pairs explain a difference in any text, and so do the facts of `machines`. The noise of tools does so only
    if the text `is_result`. With `to_the_end`, it goes on after a mismatch, to find the pairs that come later.
    """
    i = j = 0
    drift: list[Drift] = []
    while recorded[i:] != received[j:]:
        shared = common_text(recorded, received, i, j)
        i, j = i + shared, j + shared
        if pair := next(pairs.at(recorded, i, received, j), None):
            i, j = i - pair[0] + len(pair[1]), j - pair[0] + len(pair[2])
        elif machines and (found := next(machines.explain(recorded, i, received, j), None)):
            drift.append(Drift(found.kind, recorded[slice(*found.recorded)], received[slice(*found.received)]))
            if found.echoes:
                pairs.add(*drift[-1][1:])
            i, j = found.recorded[1], found.received[1]
        else:
            return Alignment(drift, (i, j))
    return Alignment(drift)
