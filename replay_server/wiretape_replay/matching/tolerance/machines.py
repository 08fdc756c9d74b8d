"""The facts of two machines, as they show in text: day, time zone, folders, user, host and system."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from typing import Self

from wiretape_replay.matching.tolerance.drift import Stretch
from wiretape_replay.matching.tolerance.spellings.days import Days
from wiretape_replay.matching.tolerance.spellings.hashed import Entry
from wiretape_replay.matching.tolerance.spellings.names import Names
from wiretape_replay.matching.tolerance.spellings.offsets import explain_offsets
from wiretape_replay.matching.tolerance.spellings.paths import Paths, path_of_slug, paths_in
from wiretape_store.format.facts import Fact, Role, current_facts, days_in, days_spanned, folder_facts, offsets_in
from wiretape_store.format.folders import Folder, current_folders
from wiretape_store.format.run import Run


@dataclass(frozen=True)
class Machine:
    """Where and when an agent ran. Made with no arguments, it is one of which nothing is known but that it runs now."""

    folders: tuple[Folder, ...] = ()
    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    took: timedelta | None = None
    """None for as long as it runs."""
    facts: tuple[Fact, ...] = ()

    @classmethod
    def of(cls, run: Run) -> Self:
        header = run.header
        return cls(header.folders, header.started, run.ended - header.started, header.facts)

    @classmethod
    def now(cls) -> Self:
        return cls(current_folders(), facts=current_facts())

    @property
    def ended(self) -> datetime:
        """The present moment, if it still runs."""
        return datetime.now(UTC) if self.took is None else self.started + self.took

    @cached_property
    def offsets(self) -> set[int]:
        """The minutes by which its clock is ahead of UTC. An old run has none, and a fork may have several."""
        return offsets_in(self.facts)

    def days(self, *, local: bool) -> set[date]:
        """The days that it spans, by its own clock or by UTC, and those of the runs that it was made from."""
        started, ended = self.started.astimezone(UTC), self.ended.astimezone(UTC)
        if self.took is None:
            # An agent that began before midnight still names yesterday. A tap that has stood for a week is no reason
            # to take last Monday for today.
            started = min(max(started, ended - timedelta(days=1)), ended)
        inherited = days_in(self.facts, Role.LOCAL_DAY if local else Role.DAY, started)
        return days_spanned(started, ended, self.offsets if local and self.offsets else {0}) | inherited


class _Known:
    """What is known of one machine by hashes.

    An old run has only its three folders. Once a text shows the path of its working folder, the name, the slug and the
    parents follow from that.
    """

    def __init__(self, machine: Machine) -> None:
        self.entries: list[Entry] = [*machine.folders, *machine.facts]
        self._folders = machine.folders
        is_old = not any(fact.role == Role.NAME for fact in machine.facts)
        self._unseen = [folder for folder in machine.folders if is_old and folder.role == Role.WORKING]
        self._searched = ""

    def learns_from(self, text: str, at: int) -> bool:
        if not self._unseen:
            return False
        found = set() if text is self._searched else set(paths_in(text, self._folders))
        self._searched = text
        paths = [path for role, path in found if role == Role.WORKING]
        paths = paths or [path for folder in self._unseen if (path := path_of_slug(text, at, folder))]
        for path in paths:
            homes = [path[: folder.size] for folder in self._folders if _is_home_above(folder, path)]
            self.entries += folder_facts(path, homes)
            self._unseen = [folder for folder in self._unseen if folder.check != Fact.of("", path).check]
        return bool(paths)


class Machines:
    """The machine of a recording, and the one that it is set beside. Make it once: it prepares itself on first use."""

    def __init__(self, recorded: Machine, received: Machine) -> None:
        self.recorded = recorded
        self.received = received
        self._known = (_Known(recorded), _Known(received))
        self._hashed: tuple[Paths, Names] | None = None
        self._days: tuple[int, Days] | None = None

    def explain(self, recorded: str, i: int, received: str, j: int) -> Iterator[Stretch]:
        """Each way in which a fact of the two machines stands where two texts part, at `i` and `j`. Best first."""
        ours, theirs = self._known
        if ours.learns_from(recorded, i) | theirs.learns_from(received, j) or not self._hashed:
            self._hashed = Paths(ours.entries, theirs.entries), Names(ours.entries, theirs.entries)
        paths, names = self._hashed
        yield from paths.explain(recorded, i, received, j)
        # `UTC+1` is an offset before it is a zone's name.
        if self.recorded.offsets != self.received.offsets:
            yield from explain_offsets(self.recorded.offsets, self.received.offsets, recorded, i, received, j)
        yield from names.explain(recorded, i, received, j)
        yield from self._present_days().explain(recorded, i, received, j)

    def _present_days(self) -> Days:
        quarter = int(time.time()) // 900  # Midnight falls on a quarter of an hour in every zone.
        if not self._days or self._days[0] != quarter:
            clocks = [(self.recorded.days(local=local), self.received.days(local=local)) for local in (False, True)]
            self._days = quarter, Days(clocks)
        return self._days[1]


def _is_home_above(folder: Folder, path: str) -> bool:
    return folder.role == "home" and folder.is_at(path.encode(), 0)
