"""Giving a fork its parent's name."""

import os
import shutil
from dataclasses import dataclass, replace
from itertools import count

from wiretape_protocols.errors import UsageError
from wiretape_store import files
from wiretape_store.format import names
from wiretape_store.store import Store
from wiretape_store.writing.run_file import creating


@dataclass(frozen=True, slots=True)
class Promoted:
    """What `promote` did: the run that was called `fork` is now called `name`."""

    fork: str
    name: str
    old: str | None
    """What the run that had the name is called now, if there was one."""


def promote(store: Store, fork: str) -> Promoted:
    """No run is rewritten, and the name stands for one run or the other at every moment."""
    run = store.open(fork)
    parent = run.header.forked_from
    if parent is None:
        raise UsageError(f'run "{run.name}" is not a fork, so it has no name to take. Make one with wiretape fork')
    # The parent may have been promoted itself, or set aside, since.
    now = next((name for name, header in store.headers() if header.id == parent.id), parent.name)
    parent = replace(parent, name=names.before_it_was_set_aside(now))
    if parent.name == run.name:
        raise UsageError(f'run "{run.name}" has its parent\'s name already')
    if run.closing is None:
        raise UsageError(f'run "{run.name}" was never closed, so it may end too soon to stand for "{parent.name}"')
    # Whoever deletes unused objects must see each run under one name or the other.
    with creating(store, parent.name), files.locked(store.objects.folder, exclusive=False):
        target, old = store.path(parent.name), None
        if store.is_recording(parent.name):
            raise UsageError(f'run "{parent.name}" is being recorded by another process')
        if target.exists():
            old = next(name for number in count(1) if (name := names.set_aside(parent.name, number)) not in store)
            try:
                os.link(target, store.path(old))
            except OSError:  # Some file systems have no links.
                files.write_atomically(store.path(old), target.read_bytes(), durable=True)
                shutil.copystat(target, store.path(old))
        target.parent.mkdir(parents=True, exist_ok=True)
        os.replace(store.path(run.name), target)
        files.sync_folder(target.parent)
    return Promoted(run.name, parent.name, old)
