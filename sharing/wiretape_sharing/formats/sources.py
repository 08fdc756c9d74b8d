"""The files that an import was asked for, and the name of the run that each becomes."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

# A file with such a name was meant as a recording, so it is never skipped in silence.
_RECORDING_SUFFIXES = (".har", ".flow", ".flows", ".mitm")
_SUFFIXES = (*_RECORDING_SUFFIXES, ".yaml", ".yml", ".json")


@dataclass(frozen=True, slots=True)
class InputFile:
    """A file to import, and its run's name. It is `skippable` if it was only found in a folder."""

    path: Path
    name: str
    skippable: bool = False


def sources_of(paths: Sequence[Path], name: str | None, store: Path) -> list[InputFile]:
    """`name` names the run of a lone file, and is otherwise a prefix."""
    if name is not None and len(paths) == 1 and not paths[0].is_dir():
        return [InputFile(paths[0], name)]
    prefix = "" if name is None else name.removesuffix("/") + "/"
    found = []
    for path in paths:
        if not path.is_dir():
            found.append(InputFile(path, prefix + _stem(Path(path.name))))
            continue
        for file in _files(path, store.resolve()):
            skippable = os.path.isfile(file) and file.suffix.lower() not in _RECORDING_SUFFIXES
            found.append(InputFile(file, prefix + _stem(file.relative_to(path)), skippable))
    return found


def _files(folder: Path, store: Path) -> Iterator[Path]:
    """Also what cannot be listed or followed, so that reading it reports the cause."""
    try:
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    except OSError:
        yield folder
        return
    for entry in entries:
        if os.path.isfile(entry) or not os.path.exists(entry):
            yield entry
        elif entry.is_dir() and not entry.is_symlink() and entry.resolve() != store:
            yield from _files(entry, store)


def _stem(path: Path) -> str:
    return (path.with_suffix("") if path.suffix.lower() in _SUFFIXES else path).as_posix()
