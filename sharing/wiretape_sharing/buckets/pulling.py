"""Fetching runs into a store. Nothing takes a run's name until all of it has been checked."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from wiretape_sharing.buckets import layout
from wiretape_sharing.buckets.bucket import Bucket, in_parallel
from wiretape_sharing.buckets.reading import BucketStore
from wiretape_sharing.buckets.transfer import (
    MOVES,
    Progress,
    RunTransfer,
    Transfer,
    TransferStatus,
    decide,
    in_order,
    unwatched,
)
from wiretape_store import files
from wiretape_store.errors import Damage, NewerFormat, RunNotFound, WriteFailed
from wiretape_store.format.names import LAST
from wiretape_store.format.run import Run
from wiretape_store.sidecars import approval
from wiretape_store.store import Store
from wiretape_store.upkeep.verify import damaged_objects
from wiretape_store.writing.replacing import id_of, spare
from wiretape_store.writing.run_file import creating


@dataclass(frozen=True, slots=True)
class _Download:
    run: Run
    content: bytes
    objects: frozenset[str]
    companions: dict[str, bytes]
    replaces: str | None
    """The id of the run that had the name when the pull began."""


def pull(
    bucket: Bucket, store: Store, patterns: Sequence[str], *, overwrite: bool = False, progress: Progress = unwatched
) -> Transfer:
    """The runs that names or globs stand for, or without any, all."""
    keys, strays = _chosen(bucket, patterns or ["*"])
    refused = [RunTransfer(key, TransferStatus.DAMAGED, "its key spells no name that a run may have") for key in strays]
    try:
        moved = _Pull(bucket, store, overwrite, progress).fetch(keys)
    except OSError as error:
        raise WriteFailed(f"cannot write to {store.location}: {error.strerror or error}") from None
    return replace(moved, runs=tuple(sorted((*moved.runs, *refused), key=lambda run: run.name)))


def _chosen(bucket: Bucket, patterns: Sequence[str]) -> tuple[dict[str, str | None], list[str]]:
    """Each run with its key, where a listing gave that. Names alone need no listing."""
    globs = [pattern for pattern in patterns if set(pattern) & set("*?[")]
    listed, strays = layout.list_runs(bucket) if globs else ({}, [])
    keys: dict[str, str | None] = {}
    for pattern in patterns:
        if pattern not in globs:
            keys[BucketStore(bucket).resolve(pattern) if pattern == LAST else pattern] = None
            continue
        found = [pattern] if pattern in listed else [name for name in listed if fnmatchcase(name, pattern)]
        if not found and pattern != "*":
            raise RunNotFound(f"no run in {bucket.url} matches {pattern}. wiretape ls --store {bucket.url} lists them")
        keys |= {name: listed[name] for name in found}
    return keys, strays if "*" in patterns else []


class _Pull:
    def __init__(self, bucket: Bucket, store: Store, overwrite: bool, progress: Progress) -> None:
        self._bucket, self._store, self._overwrite, self._progress = bucket, store, overwrite, progress
        self._sizes: list[int] = []

    def fetch(self, keys: dict[str, str | None]) -> Transfer:
        outcomes: list[RunTransfer] = []
        size = 0
        self._progress(len(keys), 0)
        for some in in_order(sorted(keys)):
            planned = [item for item in in_parallel(lambda name: self._plan(name, keys[name]), some) if item]
            downloads = [item for item in planned if isinstance(item, _Download)]
            outcomes += [item for item in planned if isinstance(item, RunTransfer)]
            self._progress(0, len(some) - len(downloads))
            for download, outcome in self._receive(downloads) if downloads else ():
                outcomes.append(outcome)
                size += len(download.content) if outcome.result in MOVES else 0
                self._progress(0, 1)
        return Transfer(tuple(outcomes), len(self._sizes), size + sum(self._sizes))

    def _plan(self, name: str, key: str | None) -> _Download | RunTransfer | None:
        """None for a run that was deleted since the listing."""
        bucket, known, replaces = self._bucket, None, id_of(self._store, name)
        with suppress(OSError):
            known = bucket.as_stored(self._store.path(name).read_bytes())
        try:
            where, found = (
                (key, bucket.get(key, layout.MAX_RUN, known)) if key else layout.find_run(bucket, name, known)
            )
            if found is None:
                if key:
                    return None
                raise layout.no_such_run(bucket, name)
            run = layout.parse_run(name, found.content, self._store.objects, f"{bucket.url}/{where}").parsed()
            if (outcome := self._decide(run)).reason:
                return outcome
            extra = {key: bucket.get(key, layout.MAX_COMPANION) for key in layout.companion_keys(run.header)}
            companions = {key: got.content for key, got in extra.items() if got}
            return _Download(run, found.content, run.objects, companions, replaces)
        except (Damage, NewerFormat) as error:
            return RunTransfer(name, TransferStatus.DAMAGED, str(error))

    def _decide(self, run: Run) -> RunTransfer:
        store = self._store
        if store.is_recording(run.name):
            return RunTransfer(
                run.name, TransferStatus.RECORDING, f"a run of that name is being recorded in {store.location}"
            )
        there = (lambda: store.read(run.name)) if run.name in store else None
        return decide(run, there, store.location, overwrite=self._overwrite)

    def _receive(self, downloads: list[_Download]) -> Iterator[tuple[_Download, RunTransfer]]:
        store, wanted = self._store, sorted({digest for download in downloads for digest in download.objects})
        self._progress(len(wanted), 0)
        with creating(store, downloads[0].run.name):
            pass
        with files.locked(store.objects.folder, exclusive=False):
            problems = dict(zip(wanted, in_parallel(self._receive_object, wanted), strict=True))
            checked = [(download, self._problem(download, problems)) for download in downloads]
        yield from (
            (download, RunTransfer(download.run.name, TransferStatus.DAMAGED, why)) for download, why in checked if why
        )
        sound = [download for download, why in checked if not why]
        twins = self._twins(sound)
        for download in (download for download in sound if download.run.name in twins):
            why = f'it brings rules, and has the id of run "{twins[download.run.name]}". Pull it into another store'
            yield download, RunTransfer(download.run.name, TransferStatus.CONFLICT, why)
        sound = [download for download in sound if download.run.name not in twins]
        with creating(store, downloads[0].run.name):
            approval.hold(store, *(download.run.header for download in sound))
            held = [approval.is_held(store, download.run.header) for download in sound]
        for download, is_held in zip(sound, held, strict=True):
            # A gc that waited for the download has taken it. Fetch it again here, where no new run waits for us.
            if taken := [digest for digest in download.objects if digest not in store.objects]:
                with files.locked(store.objects.folder, exclusive=False):
                    in_parallel(self._ensure, taken)
            yield download, self._write(download, held=is_held)

    def _twins(self, downloads: list[_Download]) -> dict[str, str]:
        """Rules are found by id, and a sender who copies one must not loosen the match of a run that is not theirs."""
        store, twins = self._store, {}
        ruled = [
            download.run for download in downloads if layout.rules_key(download.run.header.id) in download.companions
        ]
        for name, header in store.headers() if ruled else ():
            for run in (run for run in ruled if run.header.id == header.id and run.name != name):
                with suppress(Damage, NewerFormat, RunNotFound):
                    if store.read(name).digest != run.digest:
                        twins[run.name] = name
        return twins

    def _receive_object(self, digest: str) -> str:
        """What is wrong with it, if anything is."""
        try:
            self._ensure(digest)
        except Damage as error:
            return str(error)
        finally:
            self._progress(0, 1)
        return ""

    def _ensure(self, digest: str) -> None:
        if any(damaged_objects(self._store, [digest])):
            packed = layout.fetch_object(self._bucket, digest)
            files.write_atomically(self._store.objects.path(digest), packed, durable=True)
            self._sizes.append(len(packed))

    def _write(self, download: _Download, *, held: bool) -> RunTransfer:
        store, run = self._store, download.run
        with creating(store, run.name), files.locked(store.objects.folder, exclusive=False):
            # Since the plan, a recorder may have taken the name, and gc the objects and mark that no run used yet.
            if (outcome := self._decide(run)).reason:
                return outcome
            for digest in download.objects:
                if digest not in store.objects:
                    self._ensure(digest)
            files.sync_folder(store.objects.folder)
            if held and not approval.is_held(store, run.header):
                approval.hold(store, run.header)
            for key, content in download.companions.items():
                if self._overwrite or outcome.result is TransferStatus.REPLACED or not (store.root / key).exists():
                    _write_durably(store.root / key, content)
            if outcome.result in MOVES:
                outcome = replace(outcome, set_aside=str(spare(store, run.name, download.replaces, lambda: run) or ""))
                _write_durably(store.path(run.name), download.content)
        return replace(outcome, unapproved=outcome.result in MOVES and approval.is_held(store, run.header))

    def _problem(self, download: _Download, objects: dict[str, str]) -> str:
        problem = next(filter(None, map(objects.get, sorted(download.objects))), "")
        return problem or layout.damage_in(download.run.name, download.content, self._store.objects, self._bucket.url)


def _write_durably(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    files.write_atomically(path, content, durable=True)
    files.sync_folder(path.parent)
