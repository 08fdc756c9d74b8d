"""Giving runs other names.

A name is only a file's path, so no run is rewritten and a signature still holds. What lies beside a run goes by its id
or its command, and a fork knows its parent by its id, so all of those follow by themselves.
"""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wiretape_protocols.errors import UsageError
from wiretape_store import files
from wiretape_store.errors import Damage, RunExists, RunNotFound
from wiretape_store.format import names
from wiretape_store.sidecars import run_rules
from wiretape_store.store import Store
from wiretape_store.upkeep.retention import remove_empty
from wiretape_store.writing.run_file import creating


@dataclass(frozen=True, slots=True)
class Moved:
    """What `move` did or, in a dry run, would do."""

    names: dict[str, str]
    """The new name for each old one."""
    orphans: tuple[str, ...] = ()
    """Forks of an earlier recording under one of the old names. They knew today's run by that name alone."""


def move(store: Store, source: str, target: str, *, dry_run: bool = False) -> Moved:
    """Rename a run with its set-aside versions, or a folder of runs. All are moved or none, and nothing is replaced."""
    first = next(iter(_plan(store, source, target).values()))  # Before locking, which makes a store's folders.
    # Whoever deletes unused objects must see each run under one name or the other.
    with creating(store, first), files.locked(store.objects.folder, exclusive=False):
        plan = _plan(store, source, target)
        headers = dict(store.headers())
        ids = {each.id for each in headers.values()}
        ids |= {each.parent.id for each in headers.values() if each.parent and each.parent != each.forked_from}
        forks = ((name, header.forked_from) for name, header in headers.items())
        lost = (name for name, parent in forks if parent and parent.name in plan and parent.id not in ids)
        moved = Moved(plan, tuple(sorted(plan.get(name, name) for name in lost)))
        if not dry_run:
            _keep_inherited_rules(store)
            _rename_all({store.path(old): store.path(new) for old, new in plan.items()}, store.runs_folder)
        return moved


def _plan(store: Store, source: str, target: str) -> dict[str, str]:
    known, source = store.names(), store.resolve(source)
    folder = source.rstrip("/") + "/"
    if source not in known and (inside := [name for name in known if name.startswith(folder)]):
        to = "" if target in (".", "./") else target.rstrip("/") + "/"
        plan = {name: to + name.removeprefix(folder) for name in inside}
    elif source in known:
        into = "" if target in (".", "./") else target
        new = into + source.rpartition("/")[2] if not into or into.endswith("/") else target
        versions = (name for name in known if source in (name, names.before_it_was_set_aside(name)))
        plan = {name: new + name.removeprefix(source) for name in versions}
    elif set(source) & set("*?"):
        raise UsageError("mv takes one run or one folder of runs, and no glob")
    else:
        store.matching([source])  # It names the nearest run.
        raise RunNotFound(f'there is no run "{source}" in {store.location}')
    for old, new in plan.items():
        if new == names.LAST:
            raise UsageError(f'"{new}" always stands for the newest run. Choose another name')
        if new == old:
            raise UsageError(f'run "{old}" has that name already')
        if new in store:
            raise RunExists(f'run "{new}" exists, so nothing was moved. Delete it first, or choose another name')
        if store.is_recording(old):
            raise UsageError(f'run "{old}" is being recorded, so nothing was moved. Stop that recorder first')
    return plan


def _keep_inherited_rules(store: Store) -> None:
    """A run that has no copy of its grandparent's rules finds them by its parent's name."""
    for _, header in store.headers() if (store.root / run_rules.FOLDER).is_dir() else ():
        with suppress(Damage):
            if not run_rules.path(store, header.id).exists() and (rules := run_rules.read(store, header)):
                run_rules.write(store, header.id, rules)


def _rename_all(paths: dict[Path, Path], top: Path) -> None:
    done: list[tuple[Path, Path]] = []
    try:
        for old, new in paths.items():
            new.parent.mkdir(parents=True, exist_ok=True)
            if os.path.lexists(new):  # Two names can be one file where case does not count, or through a link.
                raise RunExists(f"{new} exists, so nothing was moved")
            os.rename(old, new)
            done.append((old, new))
        for folder in {path.parent for pair in done for path in pair}:
            files.sync_folder(folder)
    except BaseException:
        for old, new in reversed(done):
            os.rename(new, old)
        raise
    finally:
        remove_empty({path.parent for pair in paths.items() for path in pair}, top)
