"""Sending runs to a bucket: each run's objects first, then the run, on condition that nobody got there before."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

import orjson

from wiretape_protocols.limits import human_size
from wiretape_sharing.buckets import layout
from wiretape_sharing.buckets.bucket import Bucket, Fetched, in_parallel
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
from wiretape_store.errors import Damage, NewerFormat, RunNotFound
from wiretape_store.format.names import before_it_was_set_aside, set_aside
from wiretape_store.format.run import Run
from wiretape_store.format.run_header import RunHeader
from wiretape_store.sidecars import run_rules
from wiretape_store.store import Store
from wiretape_store.writing.replacing import new_failure


@dataclass(frozen=True, slots=True)
class _Upload:
    outcome: RunTransfer
    run: Run
    content: bytes
    key: str
    there: Fetched | None
    objects: frozenset[str]
    companions: dict[str, bytes]


def push(
    store: Store, bucket: Bucket, names: Sequence[str], *, overwrite: bool = False, progress: Progress = unwatched
) -> Transfer:
    return _Push(store, bucket, overwrite, progress).send(names)


class _Push:
    def __init__(self, store: Store, bucket: Bucket, overwrite: bool, progress: Progress) -> None:
        self._store, self._bucket, self._overwrite, self._progress = store, bucket, overwrite, progress

    def send(self, names: Sequence[str]) -> Transfer:
        outcomes: list[RunTransfer] = []
        seen: set[str] = set()
        sizes: list[int] = []
        size = 0
        self._progress(len(names), 0)
        for some in in_order(names):
            planned = in_parallel(self._plan, some)
            uploads = [item for item in planned if isinstance(item, _Upload)]
            new = {digest for upload in uploads for digest in upload.objects} - seen
            self._progress(len(new), len(planned) - len(uploads))
            sizes += filter(None, in_parallel(self._send_object, sorted(new)))
            seen |= new
            sent = in_parallel(self._send_run, uploads)
            size += sum(len(one.content) for one, end in zip(uploads, sent, strict=True) if end.result in MOVES)
            outcomes += [*sent, *(item for item in planned if isinstance(item, RunTransfer))]
        return Transfer(tuple(sorted(outcomes, key=lambda run: run.name)), len(sizes), size + sum(sizes))

    def _plan(self, name: str) -> _Upload | RunTransfer:
        store = self._store
        if store.is_recording(name):
            return RunTransfer(name, TransferStatus.RECORDING, "it is being recorded")
        try:
            content = self._read(name)
            run = layout.parse_run(name, content, store.objects, store.path(name))
            key, there = layout.find_run(self._bucket, name, self._bucket.as_stored(content))
            outcome = self._decide(run, there, overwrite=self._overwrite)
            if outcome.result is TransferStatus.CONFLICT:
                return outcome
            # A run that is there has its objects, unless someone deleted them. --overwrite mends that.
            objects = run.parsed().objects if outcome.result in MOVES or self._overwrite else frozenset()
            companions = self._companions(run.header)
        except (Damage, NewerFormat) as error:
            return RunTransfer(name, TransferStatus.DAMAGED, str(error))
        sends = outcome.result in MOVES or objects
        if sends and (problem := layout.damage_in(name, content, store.objects, store.path(name))):
            return RunTransfer(name, TransferStatus.DAMAGED, problem)
        return _Upload(outcome, run, content, key, there, objects, companions)

    def _read(self, name: str) -> bytes:
        path = self._store.path(name)
        try:
            if path.stat().st_size > layout.MAX_RUN:
                raise Damage(f"{path} is larger than the {human_size(layout.MAX_RUN)} that a run in a bucket may take")
            return path.read_bytes()
        except FileNotFoundError:
            raise RunNotFound(f'there is no run "{name}" in {self._store.location}') from None
        except OSError as error:
            raise Damage(f"cannot read {path}: {error.strerror}") from None

    def _decide(self, run: Run, there: Fetched | None, *, overwrite: bool) -> RunTransfer:
        read = partial(layout.parse_run, run.name, there.content, self._store.objects, "") if there else None
        return decide(run, read, self._bucket.url, overwrite=overwrite)

    def _send_object(self, digest: str) -> int:
        key, packed = layout.object_key(digest), b""
        if not self._bucket.has(key):
            # No condition is needed: whoever else writes this key writes the same content.
            self._bucket.put(key, packed := self._store.objects.packed(digest))
        self._progress(0, 1)
        return len(packed)

    def _send_run(self, upload: _Upload) -> RunTransfer:
        run, outcome = upload.run, upload.outcome
        for key, content in upload.companions.items():
            if self._overwrite or outcome.result is TransferStatus.REPLACED:
                self._bucket.put(key, content)
            else:
                self._bucket.swap(key, content, None)
        if outcome.result in MOVES and upload.there:
            outcome = replace(outcome, set_aside=self._spare(run, upload.there))
        if outcome.result in MOVES and not self._bucket.swap(upload.key, upload.content, upload.there):
            # The same bytes are no conflict. They may even be ours, from an attempt whose answer was lost.
            now = self._bucket.get(upload.key, layout.MAX_RUN)
            outcome = self._decide(run, now, overwrite=False)
            if outcome.result is not TransferStatus.UNCHANGED:
                outcome = RunTransfer(
                    run.name, TransferStatus.CONFLICT, f"another writer changed it in {self._bucket.url} just now"
                )
        self._progress(0, 1)
        return replace(outcome, unredacted=outcome.result in MOVES and not run.header.redaction.level)

    def _spare(self, run: Run, there: Fetched) -> str:
        """Copy the run that is about to be replaced, if the new one failed. Returns what the user is told."""
        bucket = self._bucket
        try:
            why = new_failure(run, layout.parse_run(run.name, there.content, self._store.objects, ""))
        except (Damage, NewerFormat):
            return ""
        for number in count(1) if why else ():
            key = layout.run_key(name := set_aside(before_it_was_set_aside(run.name), number))
            if bucket.swap(key, there.content, None) or self._holds(key, there.content):
                back = f"{shlex.join(['wiretape', 'pull', bucket.url, name])}, and then promote and push it"
                return f'{why}, so the old run is kept as "{name}" in {bucket.url}. To get it back: {back}'
        return ""

    def _holds(self, key: str, content: bytes) -> bool:
        found = self._bucket.get(key, layout.MAX_RUN)
        return found is not None and found.content == content

    def _companions(self, header: RunHeader) -> dict[str, bytes]:
        found = {}
        for key in layout.companion_keys(header):
            try:
                found[key] = (self._store.root / key).read_bytes()
            except FileNotFoundError:
                continue
            except OSError as error:
                raise Damage(f"cannot read {self._store.root / key}: {error.strerror}") from None
        # Rules that it has from a parent go as its own, since the parent may stay behind.
        if rules := run_rules.read(self._store, header):
            found.setdefault(layout.rules_key(header.id), orjson.dumps(rules.to_json()))
        return found
