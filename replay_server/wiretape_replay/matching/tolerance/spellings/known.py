"""All that two machines are known by through hashes, which is everything but the day."""

from collections.abc import Iterator, Sequence

from wiretape_replay.matching.tolerance.drift import Stretch
from wiretape_replay.matching.tolerance.spellings.hashed import Entry
from wiretape_replay.matching.tolerance.spellings.names import Names
from wiretape_replay.matching.tolerance.spellings.offsets import explain_offsets
from wiretape_replay.matching.tolerance.spellings.paths import Paths, path_of_slug, paths_in, paths_near
from wiretape_store.format.facts import Fact, Role, folder_facts, offsets_in
from wiretape_store.format.folders import Folder


class Known:
    """What is known of one machine by hashes.

    An old run has only its three folders. Once a text shows the path of its working folder, the name, the slug and the
    parents follow from that.
    """

    def __init__(self, folders: Sequence[Folder], facts: Sequence[Fact]) -> None:
        self.entries: list[Entry] = [*folders, *facts]
        self.offsets = offsets_in(facts)
        self._folders = folders
        is_old = not any(fact.role == Role.NAME for fact in facts)
        self._unseen = [folder for folder in folders if is_old and folder.role == Role.WORKING]
        self._searched = ""

    def learns_from(self, text: str, at: int) -> bool:
        if not self._unseen:
            return False
        found = set() if text is self._searched else set(paths_in(text, self._folders))
        found.update(paths_near(text, at, self._folders))
        self._searched = text
        paths = [path for role, path in found if role == Role.WORKING]
        paths = paths or [path for folder in self._unseen if (path := path_of_slug(text, at, folder))]
        for path in paths:
            homes = [path[: folder.size] for folder in self._folders if _is_home_above(folder, path)]
            self.entries += folder_facts(path, homes)
            self._unseen = [folder for folder in self._unseen if folder.check != Fact.of("", path).check]
        return bool(paths)


class BothKnown:
    """Explains a difference by the folders, offsets and names of two machines, in that order."""

    def __init__(self, ours: Known, theirs: Known) -> None:
        self._ours, self._theirs = ours, theirs
        self._arrange()

    def explain(self, recorded: str, i: int, received: str, j: int) -> Iterator[Stretch]:
        if self._ours.learns_from(recorded, i) | self._theirs.learns_from(received, j):
            self._arrange()
        yield from self._paths.explain(recorded, i, received, j)
        # `UTC+1` is an offset before it is a zone's name.
        if self._ours.offsets != self._theirs.offsets:
            yield from explain_offsets(self._ours.offsets, self._theirs.offsets, recorded, i, received, j)
        yield from self._names.explain(recorded, i, received, j)

    def _arrange(self) -> None:
        self._paths = Paths(self._ours.entries, self._theirs.entries)
        self._names = Names(self._ours.entries, self._theirs.entries)


def _is_home_above(folder: Folder, path: str) -> bool:
    return folder.role == "home" and folder.is_at(path.encode(), 0)
