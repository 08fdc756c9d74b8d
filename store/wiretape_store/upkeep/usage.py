"""What each run of a store uses: read once without a lock, and then only where it has changed."""

import io
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from wiretape_protocols.errors import WiretapeError
from wiretape_store import files
from wiretape_store.errors import Damage, NewerFormat
from wiretape_store.format import names
from wiretape_store.format.lines import DIGEST, objects_named, possible_objects
from wiretape_store.format.run import read_run
from wiretape_store.format.run_header import RunHeader
from wiretape_store.store import Store

type Stamp = tuple[int, int, int, int]


@dataclass(frozen=True, slots=True)
class RunUsage:
    """What one run file used when it was last read."""

    name: str
    stamp: Stamp
    size: int
    objects: frozenset[str]
    header: RunHeader | None
    """None if the run is damaged or of a newer format. Then anything in it that looks like a digest counts."""
    recording: bool
    read_to: int
    """Where its last whole line ended."""


@dataclass(frozen=True, slots=True)
class RunSize:
    """The bytes that a run takes on disk."""

    own: int
    """Its file, and the objects that no other run uses: what removing it would free."""
    shared: int


class Census:
    """The usage of every run in a store, by path. Make one, take the lock on the objects, and `refresh` it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.runs: dict[Path, RunUsage] = {}
        self.refresh()

    def refresh(self) -> None:
        """The result is whole only under the exclusive lock on the objects, since runs grow and are renamed."""
        before, self.runs = self.runs, {}
        try:
            for path in _run_files(self._store.runs_folder, set()):
                with suppress(FileNotFoundError):
                    old = before.get(path)
                    same = old and old.stamp == _stamp(path.stat()) and not old.recording
                    self.runs[path] = old if old and same else self._read(path, old)
        except OSError as error:
            raise WiretapeError(
                f"cannot read {error.filename}: {error.strerror}. So it is not known which objects are in use"
            ) from None

    def _read(self, path: Path, old: RunUsage | None) -> RunUsage:
        store, recording = self._store, files.is_held(path)
        name = names.from_path(path.relative_to(store.runs_folder).as_posix())
        with open(path, "rb") as file:
            status = os.fstat(file.fileno())
            stamp, size = _stamp(status), status.st_size
            if old and old.recording and old.header and old.stamp[0] == stamp[0] and old.header == store.header(name):
                file.seek(old.read_to)  # It has only been appended to.
                added = file.read()
                objects, read_to = old.objects | objects_named(added.split(b"\n")), old.read_to + added.rfind(b"\n") + 1
                return replace(old, stamp=stamp, size=size, objects=objects, recording=recording, read_to=read_to)
            text = file.read()
        try:
            run = read_run(name, io.BytesIO(text), store.objects, name)
        except (Damage, NewerFormat):
            return RunUsage(name, stamp, size, frozenset(possible_objects(text)), None, recording, 0)
        return RunUsage(name, stamp, size, run.objects, run.header, recording, text.rfind(b"\n") + 1)


def delete_unused(store: Store, digests: Iterable[str]) -> int:
    """Delete those of these objects that no run uses, and say how many."""
    unused = set(digests)
    if not unused:
        return 0
    census = Census(store)
    with files.locked(store.objects.folder, exclusive=True):
        census.refresh()
        for run in census.runs.values():
            unused -= run.objects
        for digest in unused:
            store.objects.path(digest).unlink(missing_ok=True)
    return len(unused)


def object_sizes(store: Store) -> dict[str, int]:
    """Without the files in that folder that are not objects."""
    return {path.stem: size for path, size in files_named(store.objects.folder, DIGEST + r"\.zst")}


def sizes(store: Store) -> tuple[dict[str, RunSize], int]:
    """Each run's bytes, and those of all runs and objects together."""
    runs, objects = Census(store).runs.values(), object_sizes(store)
    users = Counter(digest for run in runs for digest in run.objects)
    each = {}
    for run in runs:
        used = sum(objects.get(digest, 0) for digest in run.objects)
        shared = sum(objects.get(digest, 0) for digest in run.objects if users[digest] > 1)
        each[run.name] = RunSize(run.size + used - shared, shared)
    return each, sum(run.size for run in runs) + sum(objects.values())


def files_named(folder: Path, pattern: str) -> Iterator[tuple[Path, int]]:
    """The plain files in a folder whose whole names match, with their sizes."""
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                if re.fullmatch(pattern, entry.name) and entry.is_file(follow_symlinks=False):
                    yield Path(entry.path), entry.stat().st_size


def _run_files(folder: Path, seen: set[tuple[int, int]]) -> Iterator[Path]:
    """Links are followed, since a run behind one can be replayed by name."""
    try:
        status = folder.stat()
        entries = sorted(os.scandir(folder), key=lambda entry: entry.is_symlink())
    except FileNotFoundError:
        return
    if (status.st_dev, status.st_ino) in seen:
        return
    seen.add((status.st_dev, status.st_ino))
    for entry in entries:
        if entry.is_dir():
            yield from _run_files(Path(entry.path), seen)
        elif entry.name.endswith(names.SUFFIX) and not entry.name.startswith(".") and entry.is_file():
            yield Path(entry.path)


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
