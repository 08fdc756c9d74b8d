"""How much of a suite an invocation of pytest covers, which says whose runs may be left over."""

import os
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

import pytest

_NARROWING = {
    "keyword": "-k",
    "markexpr": "-m",
    "deselect": "--deselect",
    "ignore": "--ignore",
    "ignore_glob": "--ignore-glob",
    "lf": "--last-failed",
    "stepwise": "--stepwise",
    "collectonly": "--collect-only",
    "setupplan": "--setup-plan",
    "setuponly": "--setup-only",
}


def collected_whole(config: pytest.Config) -> list[str]:
    """The files and folders that were asked for, from the root."""
    if any(config.getoption(name, None) for name in ("lf", "ignore", "ignore_glob")):
        return []
    paths = (path for path in _asked_for(config) if path.is_relative_to(config.rootpath))
    return [path.relative_to(config.rootpath).as_posix() for path in paths]


def why_partial(config: pytest.Config) -> str:
    """Why the command line selects only some of the tests, if it does."""
    if flag := next((flag for name, flag in _NARROWING.items() if config.getoption(name, None)), ""):
        return f"{flag} was given"
    asked = _asked_for(config)
    left_out = (file for file in _test_files(config) if not any(map(file.is_relative_to, asked)))
    return next((f"{os.path.relpath(file, config.rootpath)} was not asked for as a whole" for file in left_out), "")


def _asked_for(config: pytest.Config) -> list[Path]:
    return [Path(config.invocation_params.dir, word).resolve() for word in config.args if "::" not in word]


def _test_files(config: pytest.Config) -> Iterator[Path]:
    root, skipped = config.rootpath.resolve(), config.getini("norecursedirs")
    for top in [path for pattern in config.getini("testpaths") for path in _matching(root, pattern)] or [root]:
        if top.is_file():
            yield top
        for folder, folders, files in os.walk(top):
            is_environment = "pyvenv.cfg" in files or "conda-meta" in folders
            folders[:] = [] if is_environment else [each for each in folders if not _matches(each, skipped)]
            yield from (Path(folder, file) for file in files if _matches(file, config.getini("python_files")))


def _matching(root: Path, pattern: str) -> list[Path]:
    return list(root.glob(pattern)) if set(pattern) & set("*?[") else [(root / pattern).resolve()]


def _matches(name: str, patterns: list[str]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)
