"""The workspace that a run keeps: its files before any step, and what changed between two."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

from wiretape_store.errors import Damage
from wiretape_store.format.run import Run
from wiretape_store.workspace.entries import Entry, Kind, Stored
from wiretape_store.workspace.notes import CHANGES, START, Changes, Start
from wiretape_store.workspace.skipping import Skips

type Files = dict[str, Entry]
"""By path. A path that is not among them is as the commit has it, or is not there."""


class FileChange(NamedTuple):
    """A file or a link, before and after. An entry that is `GONE` stands for none. The paths differ in a rename."""

    old: Entry
    new: Entry

    @property
    def path(self) -> str:
        return self.new.path

    @property
    def what(self) -> str:
        if self.old.kind is Kind.GONE:
            return "added"
        if self.new.kind is Kind.GONE:
            return "deleted"
        return "changed" if self.old.path == self.new.path else "renamed"


@dataclass(frozen=True, slots=True)
class KeptWorkspace:
    """A run's `workspace` and `files` lines, read and checked."""

    run: Run
    start: Start
    changes: tuple[Changes, ...]

    @classmethod
    def of(cls, run: Run) -> Self | None:
        """None for a run without a workspace."""
        if not (starts := run.notes_of(START)) or run.bodies is None:
            return None
        objects = run.bodies.objects
        try:
            changes = tuple(Changes.from_line(note.fields, objects) for note in run.notes_of(CHANGES))
            return cls(run, Start.from_line(starts[0].fields, objects), changes)
        except (AttributeError, KeyError, TypeError, ValueError, OverflowError) as error:
            why = error if type(error) is ValueError else f"a line is malformed ({type(error).__name__}: {error})"
            raise Damage(f'the workspace of run "{run.name}" is damaged: {why}') from None

    @property
    def has_end(self) -> bool:
        """False if the recorder died, or the workspace outgrew its limits."""
        return bool(self.changes) and self.changes[-1].step is None

    @property
    def commits(self) -> dict[str, str]:
        """By the path of each repository."""
        return {each.path: each.commit for each in self.start.repositories}

    @property
    def unkept(self) -> list[str]:
        """What was there at the start, and is not kept."""
        return [*self.start.unkept, *(entry.path for entry in self.start.entries if entry.kind is Kind.SKIPPED)]

    @property
    def unkept_later(self) -> list[str]:
        """What the run made, and is not kept."""
        return [path for changes in self.changes for path in changes.unkept]

    @property
    def left_out(self) -> Skips:
        return Skips(self.start.skip, self.unkept)

    @property
    def originals(self) -> Files:
        """What the commits have, for the files that the run changed."""
        return {entry.path: entry for changes in self.changes for entry in changes.originals}

    @property
    def at_start(self) -> Files:
        return {entry.path: entry for entry in self.start.entries}

    def before(self, step: int | None) -> Files:
        """The files before a step began, or for None at the end."""
        earlier = (each for each in self.changes if step is None or (each.step is not None and each.step <= step))
        return self.at_start | {entry.path: entry for changes in earlier for entry in changes.entries}

    def history(self) -> Iterator[tuple[Changes, list[FileChange]]]:
        """Each look at the workspace that found a file changed, in more than its time."""
        files = self.originals | self.at_start
        for changes in self.changes:
            found = _changes(files, changes.entries)
            files |= {entry.path: entry for entry in changes.entries}
            if found:
                yield changes, found

    def net_changes(self) -> list[FileChange]:
        """From the start to the end."""
        return _changes(self.originals | self.at_start, self.before(None).values())


def as_file(entry: Entry | None, path: str) -> Entry:
    """A folder counts as nothing, as it does in a patch."""
    return entry if entry and entry.kind is not Kind.FOLDER else Entry(path, Kind.GONE)


def is_same(one: Entry, other: Entry) -> bool:
    """In kind, in content and in whether it may be run."""
    if one.kind is not other.kind or not one.has_content:
        return one.kind is other.kind
    ours, theirs = one.content, other.content
    by_hash = ours == theirs or (isinstance(ours, Stored) and isinstance(theirs, bytes) and ours.is_of(theirs))
    return one.git_mode == other.git_mode and ((one.kind is Kind.FILE and by_hash) or one.read() == other.read())


def _changes(files: Files, later: Iterable[Entry]) -> list[FileChange]:
    pairs = (FileChange(as_file(files.get(entry.path), entry.path), as_file(entry, entry.path)) for entry in later)
    return sorted((pair for pair in pairs if not is_same(*pair)), key=lambda pair: pair.path)
