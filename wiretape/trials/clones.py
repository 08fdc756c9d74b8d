"""Telling that the user is in another clone of the repository in which a run was recorded.

A run names its folder from the store. If two clones share a store, that is the first clone's folder, and a trial there
would test the wrong code and change the wrong files.
"""

import os
import subprocess
from pathlib import Path


def in_this_clone(folder: Path) -> Path:
    """The folder's counterpart in the clone that holds the current folder. With no such clone, the folder itself."""
    theirs, ours = _repository_of(folder.resolve()), _repository_of(Path.cwd())
    if theirs and ours and theirs != ours and _first_commits(theirs) & _first_commits(ours):
        return ours / folder.resolve().relative_to(theirs)
    return folder


def _repository_of(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if os.path.exists(each / ".git")), None)


def _first_commits(repository: Path) -> set[bytes]:
    # Named outright, since in a git hook `GIT_DIR` would make every folder the same repository.
    words = ["git", f"--git-dir={repository / '.git'}", "rev-list", "--max-parents=0", "HEAD"]
    try:
        return set(subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True).stdout.split())
    except OSError:
        return set()
