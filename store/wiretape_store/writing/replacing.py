"""When a run takes another's name: whether the old one is still needed, and how it is set aside."""

import os
import shlex
import shutil
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from wiretape_store import files
from wiretape_store.errors import Damage, NewerFormat
from wiretape_store.format import names
from wiretape_store.format.run import Run
from wiretape_store.step import Ending, Step
from wiretape_store.store import Store

type Judge = Callable[[Run, Run], str]
"""Is given a new run and the one that it replaces. Returns why the old one is to be kept, or nothing."""


@dataclass(frozen=True, slots=True)
class SetAside:
    """A run that was replaced and is kept under another name. As text, it is what the user is told."""

    name: str
    """What it is called now."""
    why: str
    store: Store
    earlier: tuple[str, ...] = ()
    """Those that were set aside before it. After two failures in a row, the good run is among them."""

    def __str__(self) -> str:
        earlier = f" (before it: {', '.join(f'"{name}"' for name in self.earlier[-3:])})" if self.earlier else ""
        kept = f'{self.why}, so the old run is kept as "{self.name}"{earlier}'
        return f"{kept}. To get it back: {promote_command(self.store, self.name)}"


def promote_command(store: Store, name: str) -> str:
    where = ["--store", str(store.root)] if store.root != Path("recordings") else []
    return shlex.join(["wiretape", "promote", *where, *(["--"] if name.startswith("-") else []), name])


def new_failure(new: Run, old: Run) -> str:
    """A `Judge`: what went wrong in the new run and not in the old.

    An error that both have, such as a tool's 404, is a part of the story and counts only if the new run stops there, or
    is a shorter recording. So a redacted version of a run never causes the unredacted one to be kept.
    """
    if old.steps and not new.steps:
        return "the new run has no steps"
    troubles = _troubles(new)
    is_a_version = new.header.parent is not None and new.header.parent.digest == old.digest
    if is_a_version or len(new.steps) >= len(old.steps):
        troubles -= _troubles(old)
    last = _trouble(new.steps[-1]) if new.steps and not (old.steps and _trouble(old.steps[-1])) else ""
    return next(iter(troubles), last)


def standing_failure(new: Run, old: Run) -> str:
    """The `Judge` for a tap that only a signal ends, where nothing says whether the agent had finished."""
    is_shorter = len(new.steps) < len(old.steps)
    return new_failure(new, old) or ("the tap was stopped after fewer steps than before" if is_shorter else "")


def id_of(store: Store, name: str) -> str | None:
    """Which run has a name now, if a readable one has."""
    header = store.header(name)
    return header.id if header else None


def spare(
    store: Store, name: str, expected: str | None, new: Callable[[], Run], judge: Judge | None = new_failure
) -> SetAside | None:
    """Set the run of that name aside if it is still needed. The caller has the locks, and replaces it next.

    `expected` is what `id_of` gave when the caller began.
    """
    if name not in store:
        return None
    if id_of(store, name) != expected:
        return set_aside(store, name, f'another process wrote run "{name}" meanwhile')
    if judge is None:
        return None
    run = new()
    try:
        why = judge(run, store.read(name))
    except (Damage, NewerFormat):  # It may yet be mended, as after a merge conflict.
        why = judge(run, Run(name, run.header, (), (), None, ""))
    return set_aside(store, name, why) if why else None


def set_aside(store: Store, name: str, why: str = "") -> SetAside:
    """Give a run a second name, so that its own stands for one run or the other at every moment."""
    base = names.before_it_was_set_aside(name)
    number = next(number for number in count(1) if names.set_aside(base, number) not in store)
    source, target = store.path(name), store.path(names.set_aside(base, number))
    try:
        os.link(source, target)
    except OSError:  # Some file systems have no links.
        files.write_atomically(target, source.read_bytes(), durable=True)
        shutil.copystat(source, target)
    files.sync_folder(target.parent)
    earlier = tuple(names.set_aside(base, each) for each in range(1, number))
    return SetAside(names.set_aside(base, number), why, store, earlier)


def _troubles(run: Run) -> Counter[str]:
    found = Counter[str]()
    if run.closing is None:
        found["the new run was never closed"] = 1
    elif run.closing.exit_status:
        found[f"the command exited with {run.closing.exit_status}"] = 1
    found.update(filter(None, map(_trouble, run.steps)))
    return found


def _trouble(step: Step) -> str:
    if step.ending is Ending.BLOCKED:
        return ""
    if step.ending.is_fault:
        return f"a request failed ({step.ending})"
    if step.response is None:
        return "a request got no answer"
    if step.response.status >= 400:
        return f"a request was answered with {step.response.status}"
    return "a step cannot be replayed" if step.unreplayable else ""
