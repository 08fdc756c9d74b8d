"""Checking everything that a store holds."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wiretape_store.bodies.objects import Objects
from wiretape_store.errors import Damage, NewerFormat
from wiretape_store.format.lines import objects_named
from wiretape_store.format.run import Run
from wiretape_store.redaction import Policy, Redactor
from wiretape_store.store import Store
from wiretape_store.upkeep.leaks import leaks_in


class Verdict(NamedTuple):
    """What is wrong with one run. `run` is None if it could not be read at all."""

    name: str
    problems: tuple[str, ...]
    run: Run | None


def verify_runs(store: Store, names: Iterable[str], policy: Policy | None = None) -> Iterator[Verdict]:
    """With a policy, whatever it would take out of a run is a problem too."""
    for name in names:
        try:
            run = store.read(name)
        except (Damage, NewerFormat) as error:
            yield Verdict(name, (str(error),), None)
        else:
            problems = tuple(damaged_objects(store, run.objects)) or tuple(_damaged_bodies(run))
            if policy and not problems:
                problems = tuple(_secrets(run, policy))
            yield Verdict(run.name, problems, run)


def require_sound(run: Run, objects: Objects) -> None:
    """Raises Damage unless every object and body is as it was written. No run leaves or enters a store without it."""
    for digest in sorted(run.objects):
        objects.get(digest)
    for problem in _damaged_bodies(run):
        raise Damage(problem)


def stray_secrets(store: Store, policy: Policy) -> Iterator[str]:
    """In objects that no run uses any more, which git would take all the same."""
    used = set().union(*(objects_named(store.path(name).read_bytes().split(b"\n")) for name in store.names()))
    redactor = Redactor(policy)
    for digest in sorted(set(store.objects) - used):
        try:
            edits = redactor.body_edits(store.objects.get(digest), ())
        except Damage:
            continue
        for rule in sorted({found.rule for edit in edits for found in edit.found}):
            yield f"{rule} in {store.objects.path(digest)}, which no run uses. Delete it"


def _secrets(run: Run, policy: Policy) -> Iterator[str]:
    seen = set()
    for leak in leaks_in(run, Redactor(policy)):
        if leak.found not in seen:
            seen.add(leak.found)
            yield f"{leak.found.rule} at {leak.place}"


def damaged_objects(store: Store, digests: Iterable[str]) -> Iterator[str]:
    for digest in sorted(digests):
        try:
            store.objects.get(digest)
        except Damage as error:
            yield str(error)


def _damaged_bodies(run: Run) -> Iterator[str]:
    for step in run.steps:
        for body in step.bodies:
            try:
                for _ in body.blocks():
                    pass
            except Damage as error:
                yield str(error)
