"""Writing another tool's recording as a run: all of it, redacted, or nothing."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from wiretape_protocols.limits import Limits
from wiretape_sharing.formats import placeholders
from wiretape_sharing.formats.errors import Unreadable
from wiretape_sharing.formats.exchange import Recording
from wiretape_sharing.formats.steps import is_http, start_of, steps_of
from wiretape_store.bodies.objects import Objects
from wiretape_store.format.run_header import RunHeader
from wiretape_store.redaction.policy import TAG_KEY_VARIABLE, Policy, tag_key
from wiretape_store.store import Store
from wiretape_store.writing.rewrite import delete_unused, scrub
from wiretape_store.writing.writer import RunWriter, Written


@dataclass(frozen=True, slots=True)
class ImportOptions:
    policy: Policy = field(default_factory=Policy)
    limits: Limits = field(default_factory=Limits)
    overwrite: bool = False
    fill: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Imported:
    written: Written
    not_http: int
    placeholders: tuple[str, ...]
    """Those that are still in a URL, which no client will ask for."""


class _NotedObjects(Objects):
    """An object is stored before its line, so the run file of a failed import does not name them all."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.stored: set[str] = set()

    def put(self, content: bytes) -> str:
        digest = super().put(content)
        self.stored.add(digest)
        return digest


def import_recording(root: Path, name: str, recording: Recording, options: ImportOptions) -> Imported:
    exchanges = [placeholders.filled(exchange, options.fill) for exchange in filter(is_http, recording.exchanges)]
    header = RunHeader(redaction=_policy(recording.redaction, options.policy))
    header = replace(header, started=start_of(exchanges) or header.started)
    store = Store(root)
    store.objects = objects = _NotedObjects(store.objects.folder)
    writer = RunWriter(store, name, header, overwrite=options.overwrite, limits=options.limits)
    try:
        end = 0
        for step in steps_of(exchanges, options.limits.body):
            writer.copy(step)
            end = max(end, step.last_seen)
        written = scrub(store, writer.close(end))
    except BaseException:
        writer.file.discard()
        with suppress(OSError):
            # A run that took its name and was not scrubbed may hold a credential.
            if (now := store.header(name)) and now.id == header.id:
                store.path(name).unlink()
            delete_unused(store, objects.stored)
        raise
    left = dict.fromkeys(found for exchange in exchanges for found in placeholders.left_in(exchange.url))
    return Imported(written, len(recording.exchanges) - len(exchanges), tuple(left))


def _policy(carried: Policy | None, asked: Policy) -> Policy:
    """A file may add to what is redacted, and can exempt nothing."""
    if carried and carried.key_check and carried.key_check != carried.check_of(tag_key()):
        raise Unreadable(f"its tags were made with a secret key. Set {TAG_KEY_VARIABLE} to that key")
    return carried.tightened(asked) if carried else asked
