"""Writing edited text to the store: all of it, redacted, or nothing."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

from wiretape_debugger.text_form.dumping import text_of
from wiretape_debugger.text_form.loading import decoded, run_of
from wiretape_debugger.text_form.sameness import check_of, steadied
from wiretape_store.errors import RunExists
from wiretape_store.format.run import Run
from wiretape_store.format.run_header import RunHeader
from wiretape_store.redaction import Policy, Redactor
from wiretape_store.sidecars import approval
from wiretape_store.step import Origin
from wiretape_store.store import Store
from wiretape_store.upkeep.usage import delete_unused
from wiretape_store.writing.replacing import SetAside, new_failure
from wiretape_store.writing.rewrite import NO_LIMITS, write_whole
from wiretape_store.writing.writer import Original, RunWriter, Written


@dataclass(frozen=True, slots=True)
class Saved:
    """What `save_text` did."""

    written: Written | None
    """None if the text changes nothing."""
    edited: tuple[int, ...] = ()
    redactions: int = 0
    """How many values were taken out of the text."""
    held: bool = False
    """The run's command awaits approval."""
    set_aside: SetAside | None = None


def open_for_edit(store: Store, name: str) -> Run:
    name = store.resolve(name)
    if store.is_recording(name):
        raise RunExists(f'run "{name}" is being recorded. Edit it when the recording has ended')
    return store.open(name)


def save_text(
    store: Store,
    name: str,
    text: str | bytes,
    policy: Policy | None = None,
    *,
    based_on: str | None = None,
    overwrite: bool = False,
) -> Saved:
    """`policy` adds to the rules of the run that is replaced; for a new run it is by default the standard one.

    `based_on` is the digest that the run had when the text was made from it.
    """
    name = store.resolve(name)
    old = open_for_edit(store, name) if name in store else None
    if based_on and (old is None or old.digest != based_on):
        raise RunExists(f'another process changed run "{name}" meanwhile')
    steps = old.steps if old else ()
    origins = {check_of(form): step.origin for step in steps for form in (steadied(step), step)}
    replaces_any = overwrite or bool(based_on)
    new = run_of(text, name, origins, unstated := datetime.now(UTC))
    # Edits keep a run's start, and a new recording does not, so it tells which one a text was made from.
    is_a_dump = old and new.header.started == old.header.started
    if old and replaces_any and new.header.started == unstated:
        new = replace(new, header=replace(new.header, started=old.header.started))
    new = replace(new, header=replace(new.header, redaction=_policy(new.header.redaction, old, policy)))
    if old and new.header.redaction == old.header.redaction and _is_same(old, new, decoded(text)):
        return Saved(None)
    if old and not is_a_dump and not replaces_any:
        raise RunExists(f'run "{name}" exists, and this text is not a dump of it. Add --overwrite to replace it')
    new.require_tag_key()
    known = [origins.get(check_of(step)) for step in new.steps]
    pairs = list(zip(new.steps, known, strict=True))
    edited = tuple(step.number for step, was in pairs if was is None and step.origin is Origin.EDITED)
    new = replace(new, steps=tuple(replace(step, origin=_origin(step.origin, was)) for step, was in pairs))
    rules = new.header.redaction
    header = replace(
        new.header,
        parent=old.as_parent() if old else None,
        forked_from=old.header.forked_from if old else None,
        redaction=rules if rules.salt else rules.salted(store.salt(name)),
    )
    held = _hold(store, header, old)
    original = Original(store, old, same_command=False) if old else None
    writer = RunWriter(store, name, header, overwrite=old is not None, limits=NO_LIMITS, original=original)
    # What an edit takes out of a run is meant to go. A text from elsewhere is another run.
    if old and not based_on and not is_a_dump:
        writer.file.judge = new_failure
    written = write_whole(writer, new)
    delete_unused(store, old.objects if old else ())
    redactions = sum(written.redactions.values()) - new.redaction_counts.total()
    return Saved(written, edited, redactions, held, writer.file.set_aside)


def _origin(stated: Origin, was: Origin | None) -> Origin:
    """The form for diffs states none."""
    return was if was and stated is Origin.LIVE else stated


def _is_same(old: Run, new: Run, text: str) -> bool:
    return text_of(new) == text_of(old) or text == text_of(old, steady=True)


def _policy(carried: Policy, old: Run | None, asked: Policy | None) -> Policy:
    """The text may add to what is redacted, and can exempt nothing. Its salt goes with its tags."""
    rules = old.header.redaction if old else asked or Policy()
    if old and asked:
        asked = replace(asked, rules=rules.rules)  # An edit alone does not change the version of the rules.
        rules = replace(rules.tightened(asked), keep=tuple(dict.fromkeys(rules.keep + asked.keep)))
    policy = replace(rules.tightened(carried), keep=rules.keep)
    return replace(policy, salt=carried.salt, key_check=carried.key_check) if carried.salt else policy


def _hold(store: Store, header: RunHeader, old: Run | None) -> bool:
    """Approval goes by the command as it is after redaction."""
    stored = replace(header, command=Redactor(header.redaction).command(header.command))
    if old and (stored.command, stored.folder) == (old.header.command, old.header.folder):
        return False
    return approval.hold(store, stored)
