"""Comparing the final files of two runs, or of a run and its replay, under the rules that their requests are."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from wiretape_protocols.limits import MIB
from wiretape_protocols.wire.loose import encodable
from wiretape_replay.matching.difference import ABSENT, Difference
from wiretape_replay.matching.rules import RuleSet
from wiretape_replay.matching.tolerance.drift import Tolerance
from wiretape_replay.matching.tolerance.values import Walk
from wiretape_store.workspace.entries import Entry, Kind
from wiretape_store.workspace.kept import FileChange, KeptWorkspace, as_file, is_same
from wiretape_store.workspace.patches import described_patch, with_renames

_MOST_RENAMES = 50
_MOST_PATCH_BYTES = 4 * MIB


class FileDifference(NamedTuple):
    """A file that is not the same on the second side."""

    path: str
    what: str
    """Such as `differs`, `is new` or `is missing`."""
    difference: Difference = Difference("", "", "")
    change: FileChange | None = None
    """From the first side's file to the second's. None if they could not be compared."""

    def to_json(self) -> dict[str, Any]:
        recorded, received = map(encodable, self.difference.excerpts())
        return {"path": encodable(self.path), "what": self.what, "recorded": recorded, "received": received}


class FileJudge:
    """Leaves out the differences that a replay lets through: masked values, echoes, and noise if that is tolerated."""

    def __init__(self, rules: RuleSet, walk: Callable[[], Walk]) -> None:
        self._rules = rules
        self._walk = walk

    def differences(self, changes: Sequence[FileChange]) -> list[FileDifference]:
        judged = ((self._judged(*change), change) for change in self._with_renames(changes))
        return [found._replace(change=change) for found, change in judged if found]

    def _with_renames(self, changes: Sequence[FileChange]) -> list[FileChange]:
        """A file may be named after an id or a date."""
        by_path = {change.path: change for change in changes}
        new = [change for change in changes if change.what == "added"][:_MOST_RENAMES]
        for missing in [change for change in changes if change.what == "deleted"][:_MOST_RENAMES]:
            if other := next((each for each in new if not self._text(missing.path, each.path)), None):
                new.remove(other)
                del by_path[missing.path]
                by_path[other.path] = FileChange(missing.old, other.new)
        return list(by_path.values())

    def _judged(self, old: Entry, new: Entry) -> FileDifference | None:
        place, texts = f"the file {new.path}", (_shown(old), _shown(new))
        if Kind.GONE in (old.kind, new.kind):
            return FileDifference(
                new.path, "is new" if old.kind is Kind.GONE else "is missing", Difference(place, *texts)
            )
        if old.has_content and new.has_content and old.git_mode != new.git_mode:
            return FileDifference(new.path, "has another mode", Difference(place, old.git_mode, new.git_mode))
        found = None if is_same(old, new) else self._text(*texts)
        return FileDifference(new.path, "differs", Difference(place, *texts, parting=found.parting)) if found else None

    def _text(self, old: str, new: str) -> Difference | None:
        masks = self._rules.everywhere
        if masks and self._rules.text(old, masks, []) == self._rules.text(new, masks, []):
            return None
        walk = self._walk()
        if walk.tolerance is Tolerance.TOOLS:  # That lets any result stand, and a file is the agent's work.
            walk.tolerance = Tolerance.NOISE
        return walk.text(old, new, (), is_result=True)


def final_changes(a: KeptWorkspace, b: KeptWorkspace) -> list[FileChange]:
    """From A's last files to B's. A file of a commit is known only if a run changed it, and is otherwise `SKIPPED`."""
    ours, theirs = a.before(None), b.before(None)
    originals = a.originals | b.originals if a.commits == b.commits else {}
    left_out = a.left_out.adding(b.start.skip, [*b.unkept, *a.unkept_later, *b.unkept_later])

    def side(own: dict[str, Entry], other: Entry) -> Entry:
        unchanged = originals.get(other.path, Entry(other.path, Kind.SKIPPED)) if other.committed else None
        return as_file(own.get(other.path, unchanged), other.path)

    either = (entry for path, entry in sorted((ours | theirs).items()) if path not in left_out)
    pairs = (FileChange(side(ours, entry), side(theirs, entry)) for entry in either)
    return [pair for pair in pairs if not is_same(*pair)]


def described_patches(changes: Iterable[FileChange]) -> list[dict[str, Any]]:
    """A renamed file is one entry. The list ends early once it holds 4 MiB."""
    described, room = [], _MOST_PATCH_BYTES
    for patch in map(described_patch, with_renames(changes)):
        if (room := room - len(patch["patch"])) < 0:
            break
        described.append(patch)
    return described


def _shown(entry: Entry) -> str:
    if entry.has_content:
        return entry.read().decode(errors="backslashreplace")
    return ABSENT if entry.kind is Kind.GONE else "(not kept: as the commit has it, or too large)"
