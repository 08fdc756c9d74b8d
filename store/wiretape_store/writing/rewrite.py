"""Taking more out of a run that is already written, and finding what a run still holds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from wiretape_protocols.limits import IN_MEMORY, MIB, Limits
from wiretape_protocols.wire.headers import Headers
from wiretape_store import approval, files, run_rules
from wiretape_store.errors import Damage, NewerFormat, RunNotFound
from wiretape_store.format.run import Run
from wiretape_store.format.run_header import Parent, RunHeader
from wiretape_store.redaction import Level, Policy, Redactor
from wiretape_store.redaction.body_filter import BodyFilter
from wiretape_store.redaction.editing import Found
from wiretape_store.redaction.known import KnownValues
from wiretape_store.step import Body, Step
from wiretape_store.store import Store
from wiretape_store.usage import Census
from wiretape_store.writing.writer import RunWriter, Written

_NO_LIMIT = Limits(2**62, 2**62, 2**62)


@dataclass(frozen=True, slots=True)
class Leak:
    """Something that the rules would take out, and that a run holds."""

    place: str
    found: Found


@dataclass(frozen=True, slots=True)
class Redacted:
    counts: dict[str, int]
    """Empty if there was nothing more to take out."""
    objects_deleted: int = 0
    still_held_by: tuple[str, ...] = ()
    rewritten: bool = True
    """If only to hold the stricter rules."""


def leaks_in(run: Run, redactor: Redactor) -> Iterator[Leak]:
    found: list[Found] = []
    redactor.command(run.header.command, found)
    yield from (Leak("command", item) for item in found)
    for step in run.steps:
        for part, item in _leaks_of(step, redactor):
            yield Leak(f"step {step.number} {part} {item.place}".rstrip(), item)
    for note in run.notes:
        found.clear()
        redactor.fields(note, found)
        yield from (Leak(f"{note['kind']} {item.place}", item) for item in found)


def redact_run(store: Store, name: str, stricter: Policy) -> Redacted:
    run = store.open(name)
    run.require_tag_key()
    policy = run.header.redaction.tightened(stricter)
    if not run.has_tags:
        policy = policy.salted(policy.salt)
    values: set[bytes] = set()
    known = KnownValues(capacity=10_000)
    for leak in leaks_in(run, Redactor(policy, known)):
        values.add(leak.found.value)
    if not values and policy == run.header.redaction:
        return Redacted({}, rewritten=False)
    parent = Parent(run.name, run.header.id, run.digest)
    header = replace(run.header, id=RunHeader().id, parent=parent, redaction=policy)
    written = _rewrite(store, run, header, known)
    before = run.redaction_counts
    counts = {rule: count - before[rule] for rule, count in written.redactions.items() if count > before[rule]}
    deleted = delete_unused(store, run.objects)
    return Redacted(counts, deleted, tuple(_runs_holding(store, values, policy, known, apart_from=run.name)))


def scrub(store: Store, written: Written) -> Written:
    """Take out the credentials that showed themselves only after they had been written."""
    if not written.late:
        return written
    run, known = store.open(written.name), KnownValues(written.late)
    late = set(written.late)
    if not any(leak.found.value in late for leak in leaks_in(run, Redactor(run.header.redaction, known))):
        return written
    again = _rewrite(store, run, run.header, known)
    delete_unused(store, run.objects)
    return replace(again, scrubbed=sum(again.redactions.values()) - sum(written.redactions.values()) or 1)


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


def _rewrite(store: Store, run: Run, header: RunHeader, known: KnownValues) -> Written:
    writer = RunWriter(store, run.name, header, overwrite=True, limits=_NO_LIMIT, known=known)
    try:
        approval.pass_on(store, run.header, writer.header)
        with writer.file.reporting():
            run_rules.pass_on(store, run.header, writer.header)
        writer.carry_over(run)
        for step in run.steps:
            writer.copy(step)
        for note in run.notes:
            writer.note(note)
        return writer.close(run.duration, run.closing.exit_status if run.closing else None)
    except BaseException:
        writer.file.discard()
        raise


def _runs_holding(
    store: Store, values: set[bytes], policy: Policy, known: KnownValues, apart_from: str
) -> Iterator[str]:
    for name in store.names() if values else ():
        try:
            leaks = leaks_in(store.read(name), Redactor(policy, known)) if name != apart_from else ()
            if any(leak.found.value in values for leak in leaks):
                yield name
        except (Damage, NewerFormat, RunNotFound):
            yield f"{name} (perhaps: it cannot be read)"


def _leaks_of(step: Step, redactor: Redactor) -> Iterator[tuple[str, Found]]:
    request, response = step.request, step.response
    found: list[Found] = []
    redactor.url(request.url, found)
    redactor.text(step.error, found)
    yield from (("url", item) for item in found)
    sides = [("request", request.headers, request.body)]
    if response:
        sides.append(("response", response.headers + response.trailers, response.body))
    for side, headers, body in sides:
        found = []
        redactor.headers(headers, found)
        yield from ((f"{side} header", item) for item in found)
        if redactor.policy.level is not Level.OFF:
            yield from ((side, item) for item in _leaks_of_body(body, headers, redactor, side == "response"))


def _leaks_of_body(body: Body, headers: Headers, redactor: Redactor, response: bool) -> Iterator[Found]:
    websocket = any(chunk.frame for chunk in body.chunks[:1])
    passing = BodyFilter(redactor, headers, response=response, websocket=websocket)
    for chunk, data in body.by_chunk():
        passing.feed(data)
        passing.mark(chunk)
        if body.size > IN_MEMORY and passing.unseen > 2 * MIB:
            yield from passing.take(final=False)[2]
    yield from passing.take(final=True)[2]
