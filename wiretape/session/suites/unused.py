"""The runs that no test of a suite uses, and deleting them."""

import os
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from wiretape.session.suites.closing import shortened
from wiretape.session.suites.naming import part, parts_of_path
from wiretape.session.suites.suite import Suite
from wiretape_protocols.printable import counted
from wiretape_store.format.names import before_it_was_set_aside, is_set_aside


def unused_runs(suite: Suite, used: Collection[str], within: Sequence[str]) -> list[str]:
    """Among those that tests in these files and folders could have. A run beneath a test's name is that test's."""
    prefixes = tuple("".join(f"{each}/" for each in parts_of_path(path)) for path in within)
    names = (name for name in suite.store.names() if name.startswith(prefixes))
    return [name for name in names if not any(above in used for above in _with_folders(name))]


def prune(suite: Suite, unused: Sequence[str], collected: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """Delete those that are certainly left over from a test, and return what to say.

    A store may also hold the runs of another suite, of the command line, or of a file that was not collected here.
    """
    from wiretape_store.upkeep.retention import remove

    files = {"/".join(parts_of_path(path)) for path in collected}
    stems = [parts_of_path(PurePosixPath(pattern).name.replace("*", "_STAR_"))[0] for pattern in patterns if pattern]
    globs = [stem.replace("_STAR_", "*") for stem in stems]
    doomed, left = [], []
    for name in sorted(set(unused) & set(suite.store.names())):
        if is_set_aside(name) and before_it_was_set_aside(name) not in unused:
            left.append(f"{name}: it was set aside")
        elif why := _doubt(suite.root, _with_folders(name)[:-1], files, globs):
            left.append(f"{name}: {why}")
        else:
            doomed.append(name)
    if doomed:
        remove(suite.store, doomed)
    lines = [f"deleted {counted(len(doomed), 'run')} that no test uses", *shortened([f"  {name}" for name in doomed])]
    if left:
        lines += [f"left {counted(len(left), 'run')}, which wiretape rm deletes", *shortened([f"  {n}" for n in left])]
    return lines


def _doubt(root: Path, folders: list[str], collected: Collection[str], globs: Sequence[str]) -> str:
    if any(folder in collected for folder in folders):
        return ""
    stems = [folder for folder in folders if any(fnmatchcase(folder.rpartition("/")[2], glob) for glob in globs)]
    if not stems:
        return "it is not named after a file of tests"
    return "its file was not collected" if any(_has_file(root, stem.split("/")) for stem in stems) else ""


def _has_file(folder: Path, parts: list[str]) -> bool:
    """Whether a file's path gives these parts of a name, which may have been shortened."""
    first, *rest = parts
    entries = list(folder.iterdir()) if os.path.isdir(folder) else []
    if rest:
        return any(part(entry.name) == first and _has_file(entry, rest) for entry in entries)
    return any(parts_of_path(entry.name) == [first] and not entry.is_dir() for entry in entries)


def _with_folders(name: str) -> list[str]:
    parts = name.split("/")
    return ["/".join(parts[:end]) for end in range(1, len(parts) + 1)]
