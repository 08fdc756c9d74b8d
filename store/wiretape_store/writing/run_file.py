"""A run file while it is written: its place in the store, its lines, and how it takes its name."""

import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress

from wiretape_protocols.errors import UsageError
from wiretape_store import files
from wiretape_store.errors import RunExists, WriteFailed
from wiretape_store.format import names
from wiretape_store.format.chain import Chain
from wiretape_store.format.run_header import RunHeader
from wiretape_store.store import Store

_GIT_ATTRIBUTES = b"objects/* binary\n"


class RunFile:
    """A new run is written under its name. One that replaces another is a run of its own, `NAME~ID`,
    until it ends; so a crash loses neither.
    """

    def __init__(self, store: Store, name: str, header: RunHeader, *, overwrite: bool) -> None:
        self.store = store
        self.name = name
        self._parent = header.parent
        self._ids = (header.id, header.parent and header.parent.id)
        self._chain = Chain()
        self._final = store.path(name)
        if store.is_recording(name):
            raise RunExists(f'run "{name}" is being recorded by another process')
        with self.reporting():
            self.replaces = overwrite and self._final.exists()
            draft = f"{self._final.stem}~{os.urandom(4).hex()}{names.SUFFIX}"
            self._path = self._final.with_name(draft) if self.replaces else self._final
            self._final.parent.mkdir(parents=True, exist_ok=True)
            try:
                self._file = open(self._path, "xb", buffering=0)  # noqa: SIM115
            except FileExistsError:
                raise RunExists(
                    f'run "{name}" exists in {store.root}. Add --overwrite to replace it, or choose another name'
                ) from None
            try:
                files.hold(self._file.fileno())
                self.append(header.to_line())
            except BaseException:
                self.discard()
                raise

    @property
    def written_as(self) -> str:
        return names.from_path(self._path.relative_to(self.store.runs_folder).as_posix())

    def reporting(self) -> AbstractContextManager[None]:
        return _reporting(self.store, self.name)

    def append(self, line: Mapping[str, object]) -> None:
        rest = memoryview(self._chain.seal(line))
        while rest:
            rest = rest[self._file.write(rest) :]

    def commit(self) -> None:
        with self._file:  # It is held until it has its name, so that nobody deletes it as a leftover.
            os.fsync(self._file.fileno())
            if os.name == "nt":
                self._file.close()
            self._take_name()

    def _take_name(self) -> None:
        if self.replaces:
            # Whoever deletes unused objects must see this run under one name or the other.
            with creating(self.store, self.name), files.locked(self.store.objects.folder, exclusive=False):
                now = self.store.header(self.name)
                if self._parent and self._parent.name == self.name and now and now.id not in self._ids:
                    raise RunExists(
                        f'another process replaced run "{self.name}" meanwhile, '
                        f'so this version is kept as "{self.written_as}"'
                    )
                os.replace(self._path, self._final)
        files.sync_folder(self._final.parent)

    def abandon(self) -> None:
        """Leave what was written, as an interrupted run."""
        self._file.close()

    def discard(self) -> None:
        self._file.close()
        with suppress(OSError):
            self._path.unlink()


@contextmanager
def creating(store: Store, name: str) -> Iterator[None]:
    """Make the store if need be, and begin one run at a time in it, so that all take the same salt."""
    names.to_path(name)
    if name == names.LAST:
        raise UsageError(f'"{name}" always stands for the newest run. Choose another name')
    with _reporting(store, name):
        store.runs_folder.mkdir(parents=True, exist_ok=True)
        store.objects.folder.mkdir(exist_ok=True)
        if not (attributes := store.root / ".gitattributes").exists():
            files.write_atomically(attributes, _GIT_ATTRIBUTES)
        with files.locked(store.runs_folder, exclusive=True):
            yield


@contextmanager
def _reporting(store: Store, name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteFailed(f'cannot write run "{name}" to {store.root}: {error.strerror or error}') from None
