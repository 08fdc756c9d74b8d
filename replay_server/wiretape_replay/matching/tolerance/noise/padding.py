"""Padding: the spaces and rules that grow or shrink to keep a line centred, or a column straight, round noise."""

from typing import NamedTuple

from wiretape_protocols.patterns import regex
from wiretape_replay.matching.tolerance.drift import Stretch
from wiretape_replay.matching.tolerance.noise.parting import BLANK, Parting, line_end

_RUNS = {fill: regex(f"[{fill}]*") for fill in (" ", "=", "-", "_", "─", "━", BLANK)}
_COLUMN_GAP = regex(r"\S(?:  +| ?[|│] ?|[-─][+┼┬┴])(?=\S)")
_TABLE = 2000
"""How far from a row the noise that widened its column may be."""


class Padding(NamedTuple):
    """A run of one character whose length differs. Whether that is noise is known once the texts have been walked."""

    at: tuple[int, int]
    ends: tuple[int, int]
    run: tuple[int, int]
    """In the recorded text, as is the next."""
    scope: tuple[int, int]
    """Where noise that changed its width accounts for it."""
    is_in_table: bool

    def is_due_to(self, stretch: Stretch) -> bool:
        (start, end), (today_start, today_end) = stretch.recorded, stretch.received
        if start == self.run[1] or end == self.run[0]:
            return True
        return end - start != today_end - today_start and start < self.scope[1] and end > self.scope[0]


def padding_at(parting: Parting) -> Padding | None:
    old, new, i, j = parting.old, parting.new, parting.i, parting.j
    for fill in dict.fromkeys((old[i : i + 1], new[j : j + 1])):
        if fill not in _RUNS:
            continue
        start, ours, theirs = parting.token(_RUNS[fill])
        shorter = min(len(ours), len(theirs))
        if fill not in (" ", BLANK) and shorter < 3:
            continue  # `==` is not `=`.
        end = line_end(old, i)
        is_in_table = len(_COLUMN_GAP.findall(old, parting.line, end)) >= 2
        is_indent = fill == " " and start == parting.line
        if not shorter or fill == BLANK or (is_indent and not is_in_table):
            scope = (start, start)
        else:
            scope = (parting.line - _TABLE, end + _TABLE) if is_in_table else (parting.line, end)
        ends = start + len(ours), parting.today(start) + len(theirs)
        return Padding((i, j), ends, (start, ends[0]), scope, is_in_table)
    return None
