"""Writing another tool's recording as a run: all of it, redacted, or nothing."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from wiretape_protocols.limits import Limits
from wiretape_sharing.formats import placeholders
from wiretape_sharing.formats.errors import Unreadable
from wiretape_sharing.formats.exchange import Recording
from wiretape_sharing.formats.steps import is_http, start_of, steps_of
from wiretape_store.format.run_header import RunHeader
from wiretape_store.redaction.policy import TAG_KEY_VARIABLE, Policy, tag_key
from wiretape_store.step import Step
from wiretape_store.store import Store
from wiretape_store.writing.replacing import SetAside, new_failure
from wiretape_store.writing.rewrite import write_whole
from wiretape_store.writing.writer import RunWriter, Written

_UNFINISHED = "the import is not finished"


@dataclass(frozen=True, slots=True)
class ImportOptions:
    """How a recording is written as a run. `fill` gives values for the other tool's placeholders."""

    policy: Policy = field(default_factory=Policy)
    limits: Limits = field(default_factory=Limits)
    overwrite: bool = False
    fill: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Imported:
    """What `import_recording` wrote, and how many exchanges it left out because they are not HTTP."""

    written: Written
    not_http: int
    placeholders: tuple[str, ...]
    """Those that are still in a URL, which no client will ask for."""
    set_aside: SetAside | None = None


def import_recording(root: Path, name: str, recording: Recording, options: ImportOptions) -> Imported:
    exchanges = [placeholders.filled(exchange, options.fill) for exchange in filter(is_http, recording.exchanges)]
    header = RunHeader(redaction=_policy(recording.redaction, options.policy))
    header = replace(header, started=start_of(exchanges) or header.started)
    writer = RunWriter(Store(root), name, header, overwrite=options.overwrite, limits=options.limits)
    written, set_aside = _write(writer, steps_of(exchanges, options.limits.body))
    left = dict.fromkeys(found for exchange in exchanges for found in placeholders.left_in(exchange.url))
    return Imported(written, len(recording.exchanges) - len(exchanges), tuple(left), set_aside)


def _write(writer: RunWriter, steps: Iterable[Step]) -> tuple[Written, SetAside | None]:
    """A run that cannot be scrubbed is deleted after it has taken its name, so the old one is kept until then."""
    file = writer.file
    file.judge = lambda new, old: new_failure(new, old) or (_UNFINISHED if writer.so_far().late else "")
    try:
        written = write_whole(writer, steps)
    except BaseException:
        if file.set_aside and file.name not in writer.store:
            writer.store.path(file.set_aside.name).rename(writer.store.path(file.name))
        raise
    if file.set_aside and file.set_aside.why == _UNFINISHED:
        writer.store.path(file.set_aside.name).unlink()
        return written, None
    return written, file.set_aside


def _policy(carried: Policy | None, asked: Policy) -> Policy:
    """A file may add to what is redacted, and can exempt nothing."""
    if carried and carried.key_check and carried.key_check != carried.check_of(tag_key()):
        raise Unreadable(f"its tags were made with a secret key. Set {TAG_KEY_VARIABLE} to that key")
    return carried.tightened(asked) if carried else asked
