"""A store as it was at a git revision, read with the `git` program."""

import hashlib
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wiretape_protocols.errors import UsageError
from wiretape_store.bodies.objects import Objects
from wiretape_store.errors import Damage
from wiretape_store.format import names
from wiretape_store.store import Store


class Revision:
    """The runs that one commit has in a store's folder, beside those of the working tree.

    `before` and `now` are the names on each side. A run that git ignores is on neither. `store` holds the old version
    of each run whose file has since changed or gone, and no others.
    """

    def __init__(self, working: Store, revision: str, scratch: Path, git: "_Git") -> None:
        commit = git.commit(revision)
        blobs = git.blobs(commit) if commit else {}
        old = {name: blob for path, blob in blobs.items() if (name := _name_of(path))}
        listed = git.ask("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", f"./{git.within}runs")
        seen = {_name_of(path.removeprefix(git.within)) for path in listed.split("\0")} | old.keys()
        self.before, self.now = set(old), {name for name in working.names() if name in seen}
        self.ignored = set(working.names()) - self.now
        self.store = Store(scratch)
        self.store.objects = _ObjectsInGit(working.objects, blobs, git)
        self.changed = {name for name in self.before & self.now if not _is_blob(working.path(name), old[name])}
        for name in self.changed | (self.before - self.now):
            self.store.path(name).parent.mkdir(parents=True, exist_ok=True)
            self.store.path(name).write_bytes(git.content(old[name]))


@contextmanager
def at_revision(store: Store, revision: str) -> Iterator[Revision]:
    """`A...` stands for the commit at which HEAD left A, as in git. Raises UsageError."""
    git = _Git(store.root.resolve())
    with tempfile.TemporaryDirectory(prefix="wiretape-") as scratch, git.reader:
        yield Revision(store, revision, Path(scratch), git)


class _Git:
    """The repository that holds a store. Paths are relative to the store, whose folder may be gone."""

    def __init__(self, root: Path) -> None:
        self._folder = next(folder for folder in (root, *root.parents) if folder.is_dir())
        self.within = "".join(f"{part}/" for part in root.relative_to(self._folder).parts)
        try:
            found = self._run("rev-parse", "--show-toplevel")
        except OSError:
            raise UsageError("this compares the runs with a git revision, and there is no git on PATH") from None
        if found.returncode:
            raise UsageError(f"the store {root} is not in a git repository that can be read: {_said(found)}")
        self.reader = subprocess.Popen(
            ["git", "cat-file", "--batch"], cwd=self._folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def commit(self, revision: str) -> str:
        """Empty for HEAD before the first commit."""
        base, dots, tip = revision.partition("...")
        if dots and tip in ("", "HEAD"):
            if found := self._run("merge-base", self.commit(base), "HEAD").stdout.decode().strip():
                return found
            raise UsageError(f"{base} and HEAD have no commit in common. A shallow clone needs git fetch --unshallow")
        if ".." in revision:
            raise UsageError("give one revision, or REV... for where HEAD left it. The other side is the working tree")
        found = self._run("rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}").stdout.decode()
        if not found and revision != "HEAD":
            raise UsageError(f"git knows no revision {revision!r}. Give a branch, tag or commit that is fetched")
        return found.strip()

    def blobs(self, commit: str) -> dict[str, str]:
        listed = self.ask("ls-tree", "-r", "-z", commit, "--", f"./{self.within}")
        entries = (entry.partition("\t") for entry in listed.split("\0") if entry)
        return {path.removeprefix(self.within): about.split()[2] for about, _, path in entries if " blob " in about}

    def content(self, blob: str) -> bytes:
        assert self.reader.stdin and self.reader.stdout
        self.reader.stdin.write(f"{blob}\n".encode())
        self.reader.stdin.flush()
        match self.reader.stdout.readline().split():
            case [_, b"blob", size]:
                return self.reader.stdout.read(int(size) + 1)[:-1]
        raise Damage(f"git cannot read its object {blob}")

    def ask(self, *words: str) -> str:
        if (done := self._run(*words)).returncode:
            raise UsageError(f"git {words[0]} failed: {_said(done)}")
        return done.stdout.decode(errors="surrogateescape")

    def _run(self, *words: str) -> subprocess.CompletedProcess[bytes]:
        command = ["git", "--literal-pathspecs", *words]
        return subprocess.run(command, cwd=self._folder, capture_output=True, stdin=subprocess.DEVNULL, check=False)


class _ObjectsInGit(Objects):
    """An object's name vouches for its content, so the working tree's copy will do where there is one."""

    def __init__(self, working: Objects, blobs: dict[str, str], git: _Git) -> None:
        super().__init__(working.folder)
        self._blobs, self._git = blobs, git

    def __contains__(self, digest: str) -> bool:
        return super().__contains__(digest) or self._blob_of(digest) is not None

    def packed(self, digest: str) -> bytes:
        blob = None if super().__contains__(digest) else self._blob_of(digest)
        return self._git.content(blob) if blob else super().packed(digest)

    def _blob_of(self, digest: str) -> str | None:
        return self._blobs.get(f"objects/{self.path(digest).name}")


def _name_of(path: str) -> str:
    """Empty unless the path, from the store's folder, is a run's."""
    if not (path.startswith("runs/") and path.endswith(names.SUFFIX)) or path.rpartition("/")[2].startswith("."):
        return ""
    try:
        names.to_path(name := names.from_path(path.removeprefix("runs/")))
    except UsageError:
        return ""
    return name


def _is_blob(path: Path, blob: str) -> bool:
    data = path.read_bytes()
    kind = "sha1" if len(blob) == 40 else "sha256"
    return hashlib.new(kind, b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest() == blob


def _said(done: subprocess.CompletedProcess[bytes]) -> str:
    return done.stderr.decode(errors="replace").strip().partition("\n")[0]
