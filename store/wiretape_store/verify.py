"""Checking everything that a store holds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from wiretape_store.errors import Damage, NewerFormat
from wiretape_store.run import Run
from wiretape_store.store import Store


@dataclass(frozen=True, slots=True)
class Verdict:
    name: str
    problems: tuple[str, ...]
    run: Run | None


def verify_runs(store: Store, names: Iterable[str]) -> Iterator[Verdict]:
    for name in names:
        try:
            run = store.read(name)
        except (Damage, NewerFormat) as error:
            yield Verdict(name, (str(error),), None)
        else:
            problems = tuple(damaged_objects(store, run.objects)) or tuple(_damaged_bodies(run))
            yield Verdict(run.name, problems, run)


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
