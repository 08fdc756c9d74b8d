"""Runs as the Python API shows them. The store's own classes stay free to change."""

import os
from dataclasses import dataclass, field, replace
from typing import Unpack

from wiretape.client.options import PathOrUrl, RuleOptions
from wiretape.client.steps import Body, Request, Response, Step
from wiretape.settings.loading import load_settings, with_overrides
from wiretape.settings.table import Settings
from wiretape.stores import locate, open_store
from wiretape_protocols.errors import UsageError
from wiretape_protocols.printable import counted
from wiretape_store import step as stored


@dataclass(frozen=True, slots=True)
class Run:
    """One recording, as `wiretape.load` gives it. Steps are numbered from 1."""

    name: str
    digest: str
    command: tuple[str, ...]
    exit_status: int | None
    """None if there was no command, or the run was never closed."""
    steps: tuple[Step, ...] = field(repr=False)

    def step(self, number: int) -> Step:
        # A crash can leave gaps in the numbers.
        for step in (*self.steps[number - 1 : number], *self.steps):
            if step.number == number:
                return step
        raise UsageError(f'run "{self.name}" has no step {number}: it has {counted(len(self.steps), "step")}')


@dataclass(frozen=True, slots=True)
class Difference:
    """The first difference between two runs, as `wiretape.diff` gives it."""

    step: int | None
    """None if only the way the runs ended differs."""
    path: str
    description: str


def runs(store: PathOrUrl | None = None) -> list[str]:
    """The names of the runs in a folder or a bucket; by default, in the configured store."""
    return open_store(settings_for(store)).names()


def load(name: str, store: PathOrUrl | None = None) -> Run:
    """One run of a folder, a bucket or a bundle."""
    own, name = locate(settings_for(store), name)
    run = own.open(name)
    exit_status = run.closing.exit_status if run.closing else None
    steps = tuple(public_step(run.with_kept_values(step)) for step in run.steps)
    return Run(run.name, run.digest, run.header.command, exit_status, steps)


def diff(
    a: str,
    b: str,
    *,
    structure: bool = False,
    arguments: bool = False,
    store: PathOrUrl | None = None,
    **rules: Unpack[RuleOptions],
) -> Difference | None:
    """The first difference between two runs, if they have one."""
    from wiretape.comparing import compare_runs

    settings = with_overrides(settings_for(store), rules)
    left, right = ((own, own.open(name)) for own, name in (locate(settings, a), locate(settings, b)))
    first = compare_runs(settings, left, right, structure=structure, arguments=arguments).first
    return Difference(first.step, first.path, first.description) if first else None


def settings_for(store: PathOrUrl | None) -> Settings:
    """A folder is made absolute: bodies are read later, and the caller may have moved by then."""
    settings = load_settings({"store": None if store is None else os.fspath(store)})
    return settings if isinstance(settings.store, str) else replace(settings, store=settings.store.absolute())


def public_step(step: stored.Step) -> Step:
    asked, answer = step.request, step.response
    request = Request(asked.method, asked.url, asked.headers, _body(asked.body))
    response = Response(answer.status, answer.headers, _body(answer.body)) if answer else None
    return Step(step.number, str(step.ending), str(step.origin), request, response)


def _body(body: stored.Body) -> Body:
    return Body(body.size, body.sha256, body.read)
