"""The pytest plugin. Every pytest run loads this file, so the rest is imported only once a test needs it."""

import re
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from wiretape.api.taps import Tap
    from wiretape.pytest_plugin.suite import Suite

MODES = ("replay", "once", "new", "all", "off")

DRIFT = "wiretape drift"
"""The name of the property in which a test's report counts what its replay tolerated."""
SET_ASIDE = "wiretape set aside"
"""That of the property which says where the run is that a doubtful recording replaced."""

_SUITE = "wiretape-suite"
_MAX_LISTED = 50
_UNUSED = pytest.StashKey[list[str]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("wiretape").addoption(
        "--wiretape",
        choices=MODES,
        help="replay (default): fail on a missing run; once: record missing runs; new: also add misses; "
        "all: record afresh; off: go live",
    )
    parser.addini("wiretape_early", "Start the tap before conftest.py is imported.", type="bool", default=False)


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    if early_config.getini("wiretape_early"):
        _suite(early_config).start()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "wiretape(name=None, **options): replay this test's HTTP traffic from a run")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> None:
    """A client that a test module makes as it is imported must already find the tap's variables."""
    config = parent.config
    if file_path.suffix == ".py" and not config.pluginmanager.has_plugin(_SUITE) and _uses_marker(file_path):
        _suite(config).start()


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> Generator[None]:
    everything = list(items)  # Before any is deselected: its run is still in use.
    yield
    if marked := [item for item in everything if is_marked(item)]:
        unused = _suite(config).survey(marked)
        getattr(config, "workeroutput", {})["wiretape_unused"] = config.stash[_UNUSED] = unused


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    if unused := getattr(node, "workeroutput", {}).get("wiretape_unused"):
        node.config.stash[_UNUSED] = unused


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter, config: pytest.Config) -> None:
    reports = (report for group in terminalreporter.stats.values() for report in group)
    ended = [report for report in reports if getattr(report, "when", "") == "teardown"]
    if drift := [f"{each.nodeid}: {kinds}" for each in ended if (kinds := dict(each.user_properties).get(DRIFT))]:
        terminalreporter.section("wiretape: drift")
        for line in shortened(sorted(drift, key=lambda line: ": tool result (" not in line)):
            terminalreporter.line(line)
    if kept := [f"{each.nodeid}: {said}" for each in ended if (said := dict(each.user_properties).get(SET_ASIDE))]:
        terminalreporter.section("wiretape: runs that were set aside")
        for line in shortened(kept):
            terminalreporter.line(line)
    if unused := config.stash.get(_UNUSED, None):
        terminalreporter.section("wiretape: runs that no test uses")
        for line in unused:
            terminalreporter.line(line)


@pytest.fixture(name="wiretape")
def wiretape_fixture(request: pytest.FixtureRequest) -> "Tap | None":
    """The test's tap, with its `steps`, `report`, `url` and `env`; None under --wiretape=off."""
    return _suite(request.config).begin(request.node)


def shortened(lines: list[str]) -> list[str]:
    more = len(lines) - _MAX_LISTED
    return [*lines[:_MAX_LISTED], f"and {more} more"] if more > 0 else lines


def is_marked(item: pytest.Item) -> bool:
    return item.get_closest_marker("wiretape") is not None or "wiretape" in getattr(item, "fixturenames", ())


def _uses_marker(file: Path) -> bool:
    try:
        return bool(re.search(rb"mark\.wiretape|def \w+\([^)]*\bwiretape\b", file.read_bytes()))
    except OSError:
        return False


def _suite(config: pytest.Config) -> "Suite":
    from wiretape.pytest_plugin.suite import Suite

    suite: Suite | None = config.pluginmanager.get_plugin(_SUITE)
    if suite is None:
        options = config.option if hasattr(config.option, "wiretape") else config.known_args_namespace
        suite = Suite(config, options.wiretape or "replay")
        config.pluginmanager.register(suite, _SUITE)
    return suite
