"""A run file as text for `git diff`, which hands over old versions as temporary copies, far from their objects."""

import subprocess
import tempfile
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from wiretape_debugger.text_form.dumping import text_of
from wiretape_protocols.errors import WiretapeError
from wiretape_store.bodies.objects import Objects
from wiretape_store.errors import Damage
from wiretape_store.format.run import read_run
from wiretape_store.store import Store


def text_of_file(path: Path, store: Store) -> str:
    beside = [folder.parent / "objects" for folder in path.absolute().parents if folder.name == "runs"]
    with tempfile.TemporaryDirectory(prefix="wiretape-") as scratch:
        objects = _Anywhere(Path(scratch), [*beside, path.parent / "objects", store.objects.folder])
        try:
            with open(path, "rb") as file:
                run = read_run(path.stem, file, objects, str(path)).parsed()
        except OSError as error:
            raise WiretapeError(f"cannot read {path}: {error.strerror}") from None
        return text_of(run, steady=True)


class _Anywhere(Objects):
    """An object's name vouches for its content, so it does not matter where it is found."""

    def __init__(self, scratch: Path, near: list[Path]) -> None:
        super().__init__(scratch)
        self._near = near
        self._asked_git: set[str] = set()

    def get(self, digest: str) -> bytes:
        for folder in self._folders(digest):
            try:
                return Objects(folder).get(digest)
            except Damage:
                continue
        raise self.missing(digest)

    def _folders(self, digest: str) -> Iterator[Path]:
        yield from self._near
        yield from self._in_working_tree
        if digest not in self._asked_git:
            self._asked_git.add(digest)
            # An edit deletes the objects that only the old version used, and that is the version that git shows.
            pattern = f":(top,glob)**/objects/{self.path(digest).name}"
            added = _git("log", "--all", "-1", "--diff-filter=A", "--raw", "--no-abbrev", "--format=", "--", pattern)
            if len(words := added.split()) > 3:
                self.path(digest).write_bytes(_git("cat-file", "blob", words[3].decode()))
        yield self.folder

    @cached_property
    def _in_working_tree(self) -> list[Path]:
        top = Path(_git("rev-parse", "--show-toplevel").decode(errors="surrogateescape").rstrip("\n"))
        found = []
        for folder, inner, _ in top.walk():
            if "runs" in inner and "objects" in inner:
                found.append(folder / "objects")
            inner[:] = [name for name in inner if name not in (".git", ".venv", "node_modules", "objects")]
        return found


def _git(*words: str) -> bytes:
    try:
        return subprocess.run(["git", *words], capture_output=True, stdin=subprocess.DEVNULL, check=False).stdout
    except OSError:
        return b""
