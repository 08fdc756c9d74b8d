"""A store: a folder of runs and the objects they share."""

import os
import shlex
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from io import BufferedReader, FileIO
from itertools import chain
from pathlib import Path

from wiretape_protocols.errors import UsageError, WiretapeError
from wiretape_store import files
from wiretape_store.bodies.objects import Objects
from wiretape_store.errors import Damage, RunNotFound
from wiretape_store.format import names
from wiretape_store.format.chain import Chain, lines_of, parse_line
from wiretape_store.format.run import Run, read_run
from wiretape_store.format.run_header import Parent, RunHeader

LONG_RUN = 500
"""In steps."""

_BEGINNING_SECONDS = 0.1


class Store:
    """A folder of runs and the objects they share, and the way to find and read a run by its name.

    It holds nothing but the path: there is no index, making one touches no file, and reading never writes. So any
    number of threads and processes can use one folder. `open` gives a `Run`. Runs are written by `writing.RunWriter`
    and deleted by `upkeep.retention`. A bucket is read through a subclass.
    """

    def __init__(self, root: str | os.PathLike[str]) -> None:
        self.root = Path(root)
        self.location = str(self.root)
        """What messages call the store. It is not `root` where that is only a cache."""
        self.runs_folder = self.root / "runs"
        self.objects = Objects(self.root / "objects")

    def names(self) -> list[str]:
        return sorted(name for name, _ in self._files())

    def matching(self, patterns: Iterable[str]) -> list[str]:
        """The runs that names or globs stand for. Each must stand for one at least."""
        known, found = self.names(), set()
        for pattern in map(self.resolve, patterns):
            these = [pattern] if pattern in known else [name for name in known if fnmatchcase(name, pattern)]
            if not these and not set(pattern) & set("*?["):
                raise self._not_found(pattern)
            if not these and pattern != "*":
                raise RunNotFound(f"no run in {self.location} matches {pattern}. wiretape ls lists them")
            found.update(these)
        return sorted(found)

    def each[T](self, function: Callable[[str], T], names: Iterable[str]) -> Iterator[T]:
        """As `map`. A store that is far away does several at once."""
        return map(function, names)

    def __contains__(self, name: str) -> bool:
        return self.path(name).exists()

    def path(self, name: str) -> Path:
        path = self.runs_folder / names.to_path(name)
        # A file that was copied in by hand may be spelled in a way that wiretape would not write.
        as_typed = self.runs_folder / (name + names.SUFFIX)
        if as_typed != path and not os.path.exists(path) and os.path.exists(as_typed):
            return dict(self._files()).get(name, path)
        return path

    def resolve(self, name: str) -> str:
        """The name itself, or for `last` that of the newest run."""
        if name != names.LAST:
            return name
        newest = max(self.headers(), key=lambda found: found[1].started, default=None)
        if newest is None:
            raise RunNotFound(f"there are no runs in {self.location}. Make one: wiretape record NAME -- COMMAND")
        return newest[0]

    def open(self, name: str) -> Run:
        """Checks every line, and that every object is there. Bodies are checked as they are read."""
        return self._whole(self.read(name))

    def open_lazily(self, name: str) -> Run:
        """A long run has only its lines' hashes checked. The rest is done for each step when it is first used."""
        run = self._skim(name)
        return run if len(run.steps) > LONG_RUN else self._whole(run.parsed())

    def _whole(self, run: Run) -> Run:
        for digest in sorted(run.objects):
            if digest not in self.objects:
                raise Damage(f'run "{run.name}" is damaged: {self.objects.missing(digest)}')
        return run

    def read(self, name: str) -> Run:
        """Like `open`, without looking for the objects."""
        return self._skim(name).parsed()

    def _skim(self, name: str) -> Run:
        name = self.resolve(name)
        path = self.path(name)
        try:
            with BufferedReader(open(path, "rb", buffering=0), 1 << 16) as file:
                _wait_for_header(file)
                return read_run(name, lines_of(file), self.objects, f'run "{name}" ({path})')
        except (FileNotFoundError, NotADirectoryError):
            raise self._not_found(name) from None
        except OSError as error:
            raise WiretapeError(f"cannot read {path}: {error.strerror}") from None

    def headers(self) -> Iterator[tuple[str, RunHeader]]:
        """The header of each run that has a readable one."""
        return ((name, header) for name, path in self._files() if (header := _header(path)))

    def header(self, name: str) -> RunHeader | None:
        return _header(self.path(name))

    def name_of(self, parent: Parent) -> str | None:
        """What the run that another was made from is called now, or else its next version. Runs get other names."""
        with suppress(UsageError):  # A stranger's run may give any name.
            if (header := self.header(parent.name)) and header.id == parent.id:
                return parent.name
        headers = dict(self.headers())
        itself = (name for name, header in headers.items() if header.id == parent.id)
        # A next version and a resent run look alike, but only the first has left the name vacant.
        later = (name for name, each in headers.items() if each.parent == parent != each.forked_from)
        return next(itself, None) or (None if parent.name in headers else next(later, None))

    def salt(self, name: str) -> str:
        """The salt that a new run takes over, so that equal values get equal tags throughout the store."""
        headers = chain([self.header(name)], (header for _, header in self.headers()))
        return next((header.redaction.salt for header in headers if header and header.redaction.salt), "")

    def is_recording(self, name: str) -> bool:
        return files.is_held(self.path(name))

    def _files(self) -> Iterator[tuple[str, Path]]:
        for folder, _, found in self.runs_folder.walk():
            within = f"{folder.relative_to(self.runs_folder).as_posix()}/".removeprefix("./")
            for file in found:
                if file.endswith(names.SUFFIX) and not file.startswith("."):
                    yield names.from_path(within + file), folder / file

    def _not_found(self, name: str) -> RunNotFound:
        from difflib import get_close_matches

        known = {other.lower(): other for other in self.names()}
        near = get_close_matches(name.lower(), known, n=1)
        guess = f' Did you mean "{known[near[0]]}"?' if near else ""
        return RunNotFound(
            f'there is no run "{name}" in {self.location}.{guess} '
            f"To make it: wiretape record {shlex.quote(name)} -- COMMAND"
        )


def _wait_for_header(file: "BufferedReader[FileIO]") -> None:
    """A run that has just taken its name is empty for a moment."""
    while not file.peek(1) and 0 <= time.time() - os.fstat(file.fileno()).st_mtime < _BEGINNING_SECONDS:
        time.sleep(0.005)


def _header(path: Path) -> RunHeader | None:
    try:
        with open(path, "rb") as file:
            return RunHeader.from_line(parse_line(next(Chain().read(lines_of(file), ""))[1], "", 1))
    except (OSError, WiretapeError, StopIteration, AttributeError, KeyError, TypeError, ValueError):
        return None
