"""A bucket read as a store, through a cache that can be deleted at any time."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import batched
from pathlib import Path

from wiretape_protocols.errors import UsageError
from wiretape_sharing.buckets import layout
from wiretape_sharing.buckets.bucket import Bucket, Fetched, in_parallel
from wiretape_store import files
from wiretape_store.bodies.objects import Objects
from wiretape_store.errors import Damage, NewerFormat, RunNotFound, WriteFailed
from wiretape_store.format import names
from wiretape_store.format.run import Run
from wiretape_store.format.run_header import Parent, RunHeader
from wiretape_store.sidecars import approval
from wiretape_store.store import Store

CACHE_VARIABLE = "WIRETAPE_CACHE"


def open_bucket(url: str) -> Store:
    return BucketStore(Bucket(url))


class BucketStore(Store):
    """A read-only `Store` over a bucket. A run is checked for changes at each use, and an object is fetched once."""

    def __init__(self, bucket: Bucket) -> None:
        super().__init__(_cache_home() / "buckets" / _hash(bucket.address.identity.encode())[:32])
        self.bucket, self.location = bucket, bucket.url
        # Not `runs`: the cache must never pass for a store whose runs, and so commands, are the user's own.
        self.runs_folder = self.root / "fetched"
        self.objects = _BucketObjects(bucket, self.root)

    def names(self) -> list[str]:
        return sorted(layout.list_runs(self.bucket)[0])

    def matching(self, patterns: Iterable[str]) -> list[str]:
        patterns = list(map(self.resolve, patterns))
        if any(set(pattern) & set("*?[") for pattern in patterns):
            return super().matching(patterns)
        for name in patterns:
            if name not in self:
                raise self._not_found(name)
        return sorted(set(patterns))

    def each[T](self, function: Callable[[str], T], names: Iterable[str]) -> Iterator[T]:
        return (result for some in batched(names, 256) for result in in_parallel(function, some))

    def path(self, name: str) -> Path:
        """Of a copy that has just been brought up to date."""
        self._fetch(name)
        return self._copy(name)

    def open_lazily(self, name: str) -> Run:
        """A replay must not need the bucket once it serves."""
        return self._prepared(self.read(name), lambda digest: len(self.objects.get(digest)))

    def _whole(self, run: Run) -> Run:
        return self._prepared(run, self._require)

    def _require(self, digest: str) -> None:
        if digest not in self.objects:
            raise layout.missing_object(self.bucket, digest)

    def _prepared(self, run: Run, for_each_object: Callable[[str], object]) -> Run:
        try:
            in_parallel(for_each_object, sorted(run.objects))
        except Damage as error:
            raise Damage(f'run "{run.name}" is damaged: {error}') from None
        elders = {layout.rules_key(elder.id) for elder in (run.header.parent, run.header.forked_from) if elder}
        in_parallel(self._fetch_companion, {*layout.companion_keys(run.header), *elders})
        return run

    def _skim(self, name: str) -> Run:
        name = self.resolve(name)
        key, content = self._fetch(name)
        if content is None:
            raise self._not_found(name)
        run = layout.parse_run(name, content, self.objects, f"{self.location}/{key}")
        if run.header.command and not approval.is_held(self, run.header):
            approval.hold(Store(self.root), run.header)
        return run

    def headers(self) -> Iterator[tuple[str, RunHeader]]:
        known = self.names()
        return ((name, header) for name, header in zip(known, self.each(self.header, known), strict=True) if header)

    def header(self, name: str) -> RunHeader | None:
        try:
            return self._skim(name).header
        except (RunNotFound, Damage, NewerFormat):
            return None

    def name_of(self, parent: Parent) -> str | None:
        """Only under the name that it had, since a search would fetch every run."""
        with suppress(UsageError):
            if (header := self.header(parent.name)) and header.id == parent.id:
                return parent.name
        return None

    def is_recording(self, name: str) -> bool:
        return False

    def _not_found(self, name: str) -> RunNotFound:
        return layout.no_such_run(self.bucket, name)

    def _copy(self, name: str) -> Path:
        return self.runs_folder / names.to_path(name)

    def _fetch(self, name: str) -> tuple[str, bytes | None]:
        """The ETag is kept with the hash of what it stood for, so a damaged copy or another process's is not used."""
        copy, stamp, known = self._copy(name), self.root / "etags" / _hash(name.encode()), None
        with suppress(OSError, ValueError):
            content, (check, etag) = copy.read_bytes(), stamp.read_text().split(" ", 1)
            known = Fetched(content, etag) if check == _hash(content) else None
        key, found = layout.find_run(self.bucket, name, known)
        if found is None or found is not known:
            _keep(self.root, copy, found.content if found else None)
            _keep(self.root, stamp, f"{_hash(found.content)} {found.etag}".encode() if found else None)
        return key, found.content if found else None

    def _fetch_companion(self, key: str) -> None:
        found = self.bucket.get(key, layout.MAX_COMPANION)
        _keep(self.root, self.root / key, found.content if found else None)


class _BucketObjects(Objects):
    def __init__(self, bucket: Bucket, cache: Path) -> None:
        super().__init__(cache / "objects")
        self._bucket, self._cache = bucket, cache

    def __contains__(self, digest: str) -> bool:
        return super().__contains__(digest) or self._bucket.has(layout.object_key(digest))

    def get(self, digest: str) -> bytes:
        return self._checked(digest)[1]

    def packed(self, digest: str) -> bytes:
        return self._checked(digest)[0]

    def _checked(self, digest: str) -> tuple[bytes, bytes]:
        try:
            packed = super().packed(digest)
            return packed, self.unpack(digest, packed, "")
        except Damage:
            packed = layout.fetch_object(self._bucket, digest)
            _keep(self._cache, self.path(digest), packed)
            return packed, self.unpack(digest, packed, "")


def _cache_home() -> Path:
    if chosen := os.environ.get(CACHE_VARIABLE):
        return Path(chosen).expanduser().absolute()
    shared = os.environ.get("XDG_CACHE_HOME", "")
    return Path(shared if os.path.isabs(shared) else os.path.expanduser("~/.cache")).absolute() / "wiretape"


def _keep(cache: Path, path: Path, content: bytes | None) -> None:
    """None deletes the file."""
    with _reporting(cache):
        if content is None:
            path.unlink(missing_ok=True)
            return
        cache.mkdir(0o700, parents=True, exist_ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        files.write_atomically(path, content, mode=0o600)


@contextmanager
def _reporting(cache: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteFailed(
            f"cannot write to the cache in {cache.parent}: {error.strerror}. Name another folder in {CACHE_VARIABLE}"
        ) from None


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
