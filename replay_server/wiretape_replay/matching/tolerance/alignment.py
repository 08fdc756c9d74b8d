"""Walking a recorded text and today's side by side, and explaining each place at which they part."""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from wiretape_protocols.overlap import common_text
from wiretape_protocols.patterns import regex
from wiretape_replay.matching.tolerance import noise
from wiretape_replay.matching.tolerance.drift import Drift, DriftKind, Stretch
from wiretape_replay.matching.tolerance.machines import Machines
from wiretape_replay.matching.tolerance.noise import listings
from wiretape_replay.matching.tolerance.noise.padding import Padding, padding_at
from wiretape_replay.matching.tolerance.noise.parting import Parting, line_start, plain
from wiretape_replay.matching.tolerance.pairs import Pairs

_MAX_TIMESTAMPS = 32
"""So many of one text are paired. A log has one on each line, and every pair is looked for in every later answer."""
_MAX_MISMATCHES = 500
_MAX_SKIP = 4096
"""In words and marks."""
_MAX_NESTING = 4
_SEPARATOR = regex(r"\\*/|\\+|%2[Ff]|-")
_TOKEN = regex(r"[A-Za-z0-9]+|\S")
_DIGIT = regex(r"\d")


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
    if recorded == received:
        return Alignment([])
    walk = _Walk(recorded, received, pairs, machines, is_result=is_result)
    first = stuck = walk.from_(0, 0)
    for _ in range(_MAX_MISMATCHES if to_the_end else 0):
        resumed = stuck and _next_agreement(walk.old, stuck[0], walk.new, stuck[1])
        if not resumed:
            break
        stuck = walk.from_(*resumed)
    return Alignment(walk.drift, walk.stray_padding(first) or first)


class _Walk:
    """One pass over two texts. It only moves forward, and each explanation looks a fixed distance round it."""

    def __init__(
        self, recorded: str, received: str, pairs: Pairs, machines: Machines | None, *, is_result: bool
    ) -> None:
        self._recorded, self._received = recorded, received
        self._pairs, self._machines, self._is_result = pairs, machines, is_result
        self.old, self.new = (plain(recorded), plain(received)) if is_result else (recorded, received)
        self.drift: list[Drift] = []
        self._paddings: list[Padding] = []
        self._explained: list[Stretch] = []
        self._timestamps = 0
        self._listing_tried_to = 0

    def from_(self, i: int, j: int) -> tuple[int, int] | None:
        """Go on to the end, or to a difference that nothing explains, and say where that is."""
        while True:
            reach = common_text(self._recorded, self._received, i, j)
            i, j = i + reach, j + reach
            if i == len(self._recorded) and j == len(self._received):
                return None
            after = self._past_noise(i, j, reach) if self._is_result else self._past(self._known(i, j, reach))
            if not (after := after or self._past(self._nested_folder(i, j, reach))):
                return i, j
            i, j = after

    def _past_noise(self, i: int, j: int, reach: int) -> tuple[int, int] | None:
        parting = Parting(self.old, i, self.new, j, reach, self._pairs, self._machines)
        if found := _first(noise.PHRASES, parting):
            return self._past(found)
        if self._fact(i, j, reach):
            return self._past(self._known(i, j, reach))
        # Pairs come late, because a recogniser looks its own up by value, however many there are.
        after = self._past_listing(parting) or self._past(_first(noise.VALUES, parting) or self._pair(i, j, reach))
        if not after and (padding := padding_at(parting)):
            self._paddings.append(padding)
            return padding.ends
        return after

    def _known(self, i: int, j: int, reach: int) -> Stretch | None:
        """The longer of a pair and a fact, since a day may begin a timestamp, and one folder another."""
        found = filter(None, (self._pair(i, j, reach), self._fact(i, j, reach)))
        return max(found, key=_size, default=None)

    def _nested_folder(self, i: int, j: int, reach: int) -> Stretch | None:
        """If one machine's folder is inside the other's, as a worktree is, the texts part after the outer one ends."""
        start = max(i - reach, line_start(self._recorded, i))
        backs = [i - separator.start() for separator in _SEPARATOR.finditer(self._recorded, start, i)]
        found = (self._known(i - back, j - back, reach - back) for back in reversed(backs[-_MAX_NESTING:]))
        return next(filter(None, found), None)

    def _fact(self, i: int, j: int, reach: int) -> Stretch | None:
        found = self._machines.explain(self._recorded, i, self._received, j) if self._machines else ()
        return next((stretch for stretch in found if _covers(stretch, i, j, reach)), None)

    def _pair(self, i: int, j: int, reach: int) -> Stretch | None:
        found = (
            Stretch(DriftKind.FRESH_ID, (i - back, i - back + len(old)), (j - back, j - back + len(new)))
            for back, old, new in self._pairs.at(self._recorded, i, self._received, j)
        )
        whole = (
            stretch
            for stretch in found
            if _covers(stretch, i, j, reach) and not _cuts_a_number(self.old, *stretch.recorded)
        )
        return max(whole, key=_size, default=None)

    def _past(self, stretch: Stretch | None) -> tuple[int, int] | None:
        """Note what a stretch explains, and say where it ends."""
        if not stretch:
            return None
        old, new = self._recorded[slice(*stretch.recorded)], self._received[slice(*stretch.received)]
        self._explained.append(stretch)
        if self._pairs.today(old) != new:
            self.drift.append(Drift(stretch.kind, old, new))
            is_timestamp = stretch.kind is DriftKind.TIMESTAMP
            self._timestamps += is_timestamp
            if stretch.echoes and not (is_timestamp and self._timestamps > _MAX_TIMESTAMPS):
                for pair in noise.spellings(stretch.kind, old, new):
                    self._pairs.add(*pair)
        return stretch.recorded[1], stretch.received[1]

    def _past_listing(self, parting: Parting) -> tuple[int, int] | None:
        """Compare the rest of a listing path by path. Each is tried once, so that the walk stays linear."""
        starts = listings.listing_starts(parting) if parting.i >= self._listing_tried_to else None
        if not starts:
            return None
        old, new = listings.read_listing(self.old, starts[0]), listings.read_listing(self.new, starts[1])
        self._listing_tried_to = old.end + 1
        lines = listings.partners(parting, old, new)
        if not lines:
            return None
        draft, drift = self._pairs.draft(), []
        for ours, theirs in lines:
            texts = self._recorded[ours.start : ours.end], self._received[theirs.start : theirs.end]
            if texts[0] != texts[1]:
                walk = _Walk(*texts, draft, self._machines, is_result=True)
                walk._listing_tried_to = len(texts[0]) + 1
                if walk.from_(0, 0) or walk.stray_padding(None):
                    return None
                drift += walk.drift
        for pair in draft.own.items():
            self._pairs.add(*pair)
        self.drift += [Drift(DriftKind.ORDER, old.lines[0].path, new.lines[0].path), *drift]
        return old.end, new.end

    def stray_padding(self, mismatch: tuple[int, int] | None) -> tuple[int, int] | None:
        """The first change of padding that no noise accounts for, above the line of a mismatch."""
        limit = line_start(self.old, mismatch[0]) if mismatch else len(self.old) + 1
        starts = [stretch.recorded[0] for stretch in self._explained] if self._paddings else []
        for padding in self._paddings:
            if padding.at[0] < limit and not (mismatch and padding.is_in_table):
                near = bisect_left(starts, padding.at[0])
                if not any(map(padding.is_due_to, self._explained[max(0, near - 12) : near + 12])):
                    return padding.at
        return None


def _first(recognisers: Iterable[noise.Recogniser], parting: Parting) -> Stretch | None:
    for recognise in recognisers:
        if (found := recognise(parting)) and _covers(found, parting.i, parting.j, parting.reach):
            return found
    return None


def _covers(stretch: Stretch, i: int, j: int, reach: int) -> bool:
    """Whether it begins at one place in the text that both share, and gets past the parting."""
    (start, end), (today_start, today_end) = stretch.recorded, stretch.received
    begins_alike = 0 <= i - start == j - today_start <= reach
    # What only one side has, such as ` (3 ms)`, may begin with a character or two that the other has as well.
    return begins_alike and (end > i or today_end > j) and min(end - i, today_end - j) >= -2


def _size(stretch: Stretch) -> int:
    return stretch.recorded[1] + stretch.received[1]


def _cuts_a_number(text: str, start: int, end: int) -> bool:
    return any(at > 0 and len(edge := text[at - 1 : at + 1]) == 2 and edge.isdigit() for at in (start, end))


def _next_agreement(old: str, i: int, new: str, j: int) -> tuple[int, int] | None:
    """The nearest places after a mismatch at which the texts go on alike: with three tokens, or with a like id."""
    count = 16
    while count <= _MAX_SKIP:
        theirs: dict[object, tuple[int, int]] = {}
        for rank, at, shape in _anchors(new, j, count):
            theirs.setdefault(shape, (rank, at))
        found = [
            (rank + theirs[shape][0], at, theirs[shape][1])
            for rank, at, shape in _anchors(old, i, count)
            if shape in theirs and (at, theirs[shape][1]) != (i, j)
        ]
        if found:
            return min(found)[1:]
        count *= 4
    return None


def _anchors(text: str, start: int, count: int) -> Iterable[tuple[int, int, object]]:
    tokens = list(islice(_TOKEN.finditer(text, start), count))
    shapes = [len(token[0]) if len(token[0]) >= 6 and _DIGIT.search(token[0]) else token[0] for token in tokens]
    for rank, token in enumerate(tokens):
        yield rank, token.start(), tuple(shapes[rank : rank + 3])
        if isinstance(shapes[rank], int):
            # From the word before, if that is its prefix.
            has_prefix = rank >= 2 and shapes[rank - 1] in ("_", "-")
            first = rank - 2 if has_prefix else rank
            yield rank, tokens[first].start(), (None, *shapes[first : rank + 1])
