"""Making a bundle."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import IO, TYPE_CHECKING

from wiretape_protocols.errors import UsageError
from wiretape_protocols.wire import zstd
from wiretape_sharing.bundles import manifest
from wiretape_sharing.bundles.container import write_members
from wiretape_sharing.bundles.manifest import Manifest, ManifestEntry, object_member
from wiretape_sharing.signing.statement import Statement, hash_of_set, step_hashes
from wiretape_store.format.run import Run, read_run
from wiretape_store.sidecars import run_rules
from wiretape_store.sidecars.run_rules import RunRules
from wiretape_store.store import Store
from wiretape_store.upkeep.verify import require_sound

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey


@dataclass(frozen=True, slots=True)
class Packed:
    """A run as it was at one moment, checked. Its recorder may have gone on since."""

    store: Store
    file: bytes
    entry: ManifestEntry
    objects: frozenset[str]


def pack(store: Store, name: str, rules: RunRules) -> Packed:
    """Raises Damage. The run keeps the rules that it brought, and gets these too."""
    file = store.path(name).read_bytes()
    run = read_run(name, io.BytesIO(file), store.objects, f'run "{name}"').parsed()
    require_sound(run, store.objects)
    try:
        rules = RunRules.from_json((run_rules.read(store, run.header) | rules).to_json())
    except ValueError as error:
        raise UsageError(str(error)) from None
    return Packed(store, whole_lines(file, run), ManifestEntry(name, run.digest, rules), run.objects)


def whole_lines(file: bytes, run: Run) -> bytes:
    """Without a last line that is torn."""
    is_whole = file.rstrip(b"\r").endswith(f',"chain":"{run.digest[:16]}"}}'.encode())
    return file if is_whole else file[: file.rfind(b"\n") + 1]


def write_bundle(file: IO[bytes], runs: Sequence[Packed], key: "Ed25519PrivateKey | None" = None) -> None:
    entries = [run.entry for run in runs]
    if len({entry.name for entry in entries}) < len(entries):
        raise UsageError("two of the runs have the same name. Import one under another, with --as")
    if key:
        together = hash_of_set((entry.name, entry.digest, entry.rules) for entry in entries)
        entries = [replace(run.entry, signature=_statement(run, together).sign(key)) for run in runs]
    write_members(file, _members(runs, entries))


def _statement(run: Packed, together: str) -> Statement:
    return Statement(run.entry.name, run.entry.digest, run.entry.rules, step_hashes(run.file), together)


def _members(runs: Sequence[Packed], entries: Sequence[ManifestEntry]) -> Iterator[tuple[str, bytes]]:
    stores = {digest: run.store for run in runs for digest in run.objects}
    digests = tuple(sorted(stores))
    yield manifest.MEMBER, Manifest(tuple(entries), digests).to_bytes()
    for run in runs:
        yield run.entry.member, run.file
    for digest in digests:
        yield object_member(digest), zstd.compress(stores[digest].objects.get(digest), level=3)
