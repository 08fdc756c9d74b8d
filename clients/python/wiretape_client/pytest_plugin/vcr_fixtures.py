"""The fixtures of pytest-recording and pytest-vcr, backed by runs. vcrpy itself is never started.

The two plugins give `vcr` different meanings. In pytest-recording it is the test's cassette, or None. In pytest-vcr it
is a module's `VCR`, and `vcr_cassette` is the cassette. With neither installed, `vcr` answers to both.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any, Literal

import pytest

from ..server import Json
from .describing import order_for
from .suite import Suite
from .vcr_cassette import RECORD_MODES, Cassette
from .vcr_settings import Registry, cassette_fields, options_of
from .vcr_usage import has_cassette

_LONGEST_FILE_NAME = 255


def take_over(config: pytest.Config, suite: Suite) -> None:
    """A fixture of a later plugin hides an earlier one of its name, and those in conftest.py hide both."""
    plugins = config.pluginmanager
    plugins.register(_Fixtures(suite), "wiretape-vcr")
    if not (plugins.has_plugin("recording") or plugins.has_plugin("vcr")):
        config.addinivalue_line("markers", "vcr: replay this test's HTTP traffic from a run")
        config.addinivalue_line("markers", "default_cassette(name): the cassette that this test's run is imported from")
        plugins.register(_Defaults(suite), "wiretape-vcr-defaults")


class Vcr(Registry):
    """Stands in for vcrpy's `VCR`. What else is asked of it is answered by the current test's cassette."""

    def __init__(self, suite: Suite, folders: list[str], settings: Mapping[str, Any]) -> None:
        super().__init__()
        self._suite, self._folders, self._settings = suite, folders, settings

    @contextmanager
    def use_cassette(self, path: str | os.PathLike[str], **settings: Any) -> Iterator[Cassette]:
        __tracebackhide__ = True
        merged = self.settings() | dict(self._settings) | settings
        files = _files(self._folders, [os.fspath(path)], merged)

        def describe(order: Json) -> Json:
            options = _added(options_of(merged, self._suite.mode), order["options"])
            return order | {"options": options} | cassette_fields(self._suite, self, files, merged)

        with self._suite.cassette_block(PurePath(path).name.removesuffix(".yaml"), describe):
            yield Cassette(self._suite, files[0])

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(Cassette, name):
            raise AttributeError(f"wiretape stands in for vcrpy here, and its vcr has no {name!r}")
        return getattr(Cassette(self._suite, ""), name)

    def __len__(self) -> int:
        return len(Cassette(self._suite, ""))

    def __bool__(self) -> bool:
        return True


def _scope_of_vcr(fixture_name: str, config: pytest.Config) -> Literal["function", "module"]:
    return "function" if config.pluginmanager.has_plugin("recording") else "module"


class _Fixtures:
    def __init__(self, suite: Suite) -> None:
        self._suite = suite

    @pytest.fixture(autouse=True)
    def _wiretape_cassette(self, request: pytest.FixtureRequest) -> Cassette | None:
        """Begins the run of a test that has a cassette, as early among its fixtures as vcrpy would have."""
        item = request.node
        if not has_cassette(item) or self._suite.mode == "off":
            return None
        if request.config.pluginmanager.has_plugin("recording"):
            registry: Any = Registry()
            request.config.hook.pytest_recording_configure(config=request.config, vcr=registry)
        else:
            registry = request.getfixturevalue("vcr")
        marks = list(item.iter_markers("vcr"))
        settings = Registry.settings(registry) | dict(request.getfixturevalue("vcr_config") or {})
        for mark in reversed(marks):
            settings |= mark.kwargs
        folders = _folders(request)
        files = _files(folders, _cassette_names(request, settings), settings)[:1]
        if not request.config.pluginmanager.has_plugin("vcr"):
            files += [_first_there([os.path.join(each, extra) for each in folders]) for m in marks for extra in m.args]
        order = order_for(item, options=options_of(settings, self._suite.mode))
        self._suite.begin(order | cassette_fields(self._suite, registry, files, settings))
        return Cassette(self._suite, files[0])

    @pytest.fixture(scope=_scope_of_vcr)
    def vcr(self, request: pytest.FixtureRequest) -> Any:
        """A read-only view of the test's run or, as in pytest-vcr, what offers `use_cassette`."""
        if request.scope == "function":
            return request.getfixturevalue("_wiretape_cassette")
        return Vcr(self._suite, _folders(request), _if_in_scope(request, "vcr_config") or {})

    @pytest.fixture
    def vcr_cassette(self, _wiretape_cassette: Cassette | None) -> Cassette:
        """A read-only view of the test's run."""
        return Cassette(self._suite, "") if _wiretape_cassette is None else _wiretape_cassette


class _Defaults:
    """What a suite may still ask for, or extend, once the other plugin is uninstalled."""

    def __init__(self, suite: Suite) -> None:
        self._suite = suite

    @pytest.fixture(scope="session")
    def vcr_config(self) -> Json:
        return {}

    @pytest.fixture(scope="session")
    def record_mode(self) -> str:
        return RECORD_MODES.get(self._suite.mode, "none")

    @pytest.fixture(scope="session")
    def disable_recording(self) -> bool:
        return self._suite.mode == "off"


def _folders(request: pytest.FixtureRequest) -> list[str]:
    """Where the cassettes may be. Without the plugin that made them, both layouts are tried."""
    if chosen := _if_in_scope(request, "vcr_cassette_dir"):
        return [os.fspath(chosen)]
    beside = request.node.path.parent / "cassettes"
    return [str(beside / request.node.path.stem), str(beside)]


def _cassette_names(request: pytest.FixtureRequest, settings: Mapping[str, Any]) -> list[str]:
    plugins = request.config.pluginmanager
    name = _if_in_scope(request, "default_cassette_name") or _if_in_scope(request, "vcr_cassette_name")
    if not name and (mark := request.node.get_closest_marker("default_cassette")):
        name = mark.args[0]
    plain = f"{request.cls.__name__}.{request.node.name}" if request.cls else request.node.name
    names = [os.fspath(name)] if name else ["".join("-" if char in r"<>?%*:|\"'/" else char for char in plain), plain]
    return names if plugins.has_plugin("vcr") else [_shortened(each, settings) for each in names]


def _shortened(name: str, settings: Mapping[str, Any]) -> str:
    """As pytest-recording does, to the letter."""
    room = _LONGEST_FILE_NAME - len(settings.get("serializer", ".yaml"))
    digest = hashlib.md5(name.encode(errors="replace"), usedforsecurity=False).hexdigest()
    return name if len(name) <= room else f"{name[: room - len(digest) - 3]}...{digest}"


def _files(folders: list[str], names: list[str], settings: Mapping[str, Any]) -> list[str]:
    """The one cassette that these may stand for: the first that is there, or else where it would be."""
    if library := settings.get("cassette_library_dir"):
        folders = [os.fspath(library)]
    if transform := settings.get("path_transformer"):
        names = [transform(name) for name in names]
    else:
        suffixes = dict.fromkeys([f".{settings.get('serializer', 'yaml')}", ".yaml"])
        names = [name if name.endswith(suffix) else name + suffix for name in names for suffix in suffixes]
    paths = [name if name.startswith(folder) else os.path.join(folder, name) for folder in folders for name in names]
    return [_first_there(paths)]


def _first_there(paths: list[str]) -> str:
    return os.path.abspath(next(filter(os.path.exists, paths), paths[0]))


def _if_in_scope(request: pytest.FixtureRequest, name: str) -> Any:
    """A fixture's value, or None if there is none that this request may use."""
    definitions = request._fixturemanager.getfixturedefs(name, _node_or_its_id(request._pyfuncitem))
    narrower = {"function": (), "module": ("function", "class")}[request.scope]
    return request.getfixturevalue(name) if definitions and definitions[-1].scope not in narrower else None


def _node_or_its_id(item: pytest.Item) -> Any:
    return item if pytest.version_tuple >= (8, 1) else item.nodeid


def _added(lower: Json, higher: Json) -> Json:
    both = {key: lower[key] + higher[key] for key in lower.keys() & higher.keys() if isinstance(higher[key], list)}
    return lower | higher | both
