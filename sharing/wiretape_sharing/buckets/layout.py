"""A store's files as a bucket's keys. The layout is the same, so a copy of either is the other."""

import io
from contextlib import suppress

from wiretape_protocols.errors import UsageError
from wiretape_protocols.limits import MIB
from wiretape_sharing.buckets.bucket import Bucket, Fetched
from wiretape_sharing.signing import kept
from wiretape_store.bodies.objects import MAX_SIZE, Objects
from wiretape_store.errors import Damage, RunNotFound
from wiretape_store.format import names
from wiretape_store.format.run import Run, read_run
from wiretape_store.format.run_header import RunHeader
from wiretape_store.sidecars import run_rules
from wiretape_store.upkeep.verify import require_sound

MAX_RUN = 1024 * MIB
MAX_COMPANION = MIB
_RUNS = "runs/"


def run_key(name: str) -> str:
    return _RUNS + names.to_path(name)


def object_key(digest: str) -> str:
    return f"objects/{digest}.zst"


def rules_key(run_id: str) -> str:
    return f"{run_rules.FOLDER}/{run_rules.file_name(run_id)}"


def companion_keys(header: RunHeader) -> list[str]:
    """The optional files that travel with a run."""
    return [rules_key(header.id), f"{kept.FOLDER}/{run_rules.file_name(header.id)}"]


def list_runs(bucket: Bucket) -> tuple[dict[str, str], list[str]]:
    """Each run's key by its name, and the keys that look like runs but spell no name that a run may have."""
    runs: dict[str, str] = {}
    strays = []
    for key in bucket.keys(_RUNS):
        if key.endswith(names.SUFFIX) and not key.rpartition("/")[2].startswith("."):
            name = names.from_path(key.removeprefix(_RUNS))
            with suppress(UsageError):
                usual = run_key(name)
                if name != names.LAST:
                    runs[name] = key if key == usual else runs.get(name, key)
                    continue
            strays.append(key)
    return runs, strays


def find_run(bucket: Bucket, name: str, known: Fetched | None = None) -> tuple[str, Fetched | None]:
    """A run's key and file, without a listing. One that was copied in by hand may be spelled as its name is."""
    for key in dict.fromkeys((run_key(name), _RUNS + name + names.SUFFIX)):
        if names.from_path(key.removeprefix(_RUNS)) == name and (found := bucket.get(key, MAX_RUN, known)):
            return key, found
    return run_key(name), None


def parse_run(name: str, content: bytes, objects: Objects, where: object) -> Run:
    return read_run(name, io.BytesIO(content), objects, f'run "{name}" ({where})')


def damage_in(name: str, content: bytes, objects: Objects, where: object) -> str:
    """Reads every body. The run is parsed afresh, so that the bodies it keeps at hand are let go afterwards."""
    try:
        require_sound(parse_run(name, content, objects, where), objects)
    except Damage as error:
        return str(error)
    return ""


def fetch_object(bucket: Bucket, digest: str) -> bytes:
    """The object's file, checked against its name."""
    found = bucket.get(object_key(digest), 2 * MAX_SIZE)
    if found is None:
        raise missing_object(bucket, digest)
    Objects.unpack(digest, found.content, f"{bucket.url}/{object_key(digest)}")
    return found.content


def missing_object(bucket: Bucket, digest: str) -> Damage:
    return Damage(
        f"object {bucket.url}/{object_key(digest)} is missing. From a store that has it, push the run with --overwrite"
    )


def no_such_run(bucket: Bucket, name: str) -> RunNotFound:
    return RunNotFound(f'there is no run "{name}" in {bucket.url}. To list them: wiretape ls --store {bucket.url}')
