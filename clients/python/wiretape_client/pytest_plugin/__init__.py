"""The pytest plugin. Every pytest run loads this file, so the rest is imported only once a test needs it."""

from __future__ import annotations

import re
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from ..taps import Tap
    from .suite import Suite

MODES = ("replay", "once", "new", "all", "off", "accept", "changed", "import")

DRIFT = "wiretape drift"
"""The name of the property in which a test's report counts what its replay tolerated."""
SET_ASIDE = "wiretape set aside"
"""That of the property which says where the run is that a doubtful recording replaced."""

_SUITE = "wiretape-suite"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("wiretape")
    group.addoption(
        "--wiretape",
        choices=MODES,
        help="replay (default): never go live; once: record missing runs; changed: also record afresh the tests that "
        "miss; new: also add misses; all: record afresh; accept: keep the answers for today's requests, offline; "
        "import: make missing runs from vcrpy's cassettes; off: go live",
    )
    group.addoption("--wiretape-prune", action="store_true", help="After a whole suite, delete runs that no test uses.")
    parser.addini("wiretape_early", "Start the tap before conftest.py is imported.", type="bool", default=False)
    parser.addini("wiretape_vcr", "Take over mark.vcr and the vcr fixture.", type="bool", default=False)


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    # vcrpy patches the clients that conftest.py has made, so a suite written for it may well make some.
    if early_config.getini("wiretape_early") or early_config.getini("wiretape_vcr"):
        options = early_config.known_args_namespace
        if not (options.help or options.version):
            _suite(early_config).start()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "wiretape(name=None, **options): replay this test's HTTP traffic from a run")
    if config.getini("wiretape_vcr"):
        from .vcr_fixtures import take_over

        take_over(config, _suite(config))
    elif config.getoption("wiretape") == "import":
        raise pytest.UsageError("wiretape: to import cassettes, set wiretape_vcr = true in pytest's configuration")
    elif config.getoption("wiretape") or config.getoption("wiretape_prune"):
        _suite(config)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> None:
    """A client that a test module makes as it is imported must already find the tap's variables."""
    config = parent.config
    suite = config.pluginmanager.get_plugin(_SUITE)
    if file_path.suffix == ".py" and not (suite and suite.is_started) and _uses_marker(file_path):
        _suite(config).start()


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> Generator[None, None, None]:
    everything = list(items)  # Before any is deselected: its run is still in use.
    yield
    if config.pluginmanager.has_plugin(_SUITE) or any(map(is_marked, everything)):
        _suite(config).survey(everything, items)


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    if findings := getattr(node, "workeroutput", {}).get("wiretape"):
        _suite(node.config).findings.add(findings)


@pytest.fixture(name="wiretape")
def wiretape_fixture(request: pytest.FixtureRequest) -> Tap | None:
    """The test's tap, with its `steps`, `report`, `url` and `env`; None under --wiretape=off."""
    return _suite(request.config).tap_of(request.node)


def is_marked(item: pytest.Item) -> bool:
    return item.get_closest_marker("wiretape") is not None or "wiretape" in getattr(item, "fixturenames", ())


def _uses_marker(file: Path) -> bool:
    try:
        return bool(re.search(rb"mark\.wiretape|def \w+\([^)]*\bwiretape\b", file.read_bytes()))
    except OSError:
        return False


def _suite(config: pytest.Config) -> Suite:
    from .suite import Suite

    suite: Suite | None = config.pluginmanager.get_plugin(_SUITE)
    if suite is None:
        suite = Suite(config)
        config.pluginmanager.register(suite, _SUITE)
    return suite
