"""Which tests use vcrpy through a pytest plugin, as far as can be told before they run."""

from collections.abc import Iterator
from typing import Any

import pytest

from ..server import Json
from .describing import file_of, naming, order_for


def has_cassette(item: pytest.Item) -> bool:
    """Whether the whole test runs under its own cassette."""
    return item.get_closest_marker("vcr") is not None or "vcr_cassette" in getattr(item, "fixturenames", ())


def may_use_cassettes(item: pytest.Item) -> bool:
    """Whether the test, or a fixture that was made for it alone, is handed `vcr` and so may call `use_cassette`."""
    if item.config.pluginmanager.has_plugin("recording"):
        return False
    own = getattr(getattr(item, "_fixtureinfo", None), "argnames", ())
    return "vcr" in own or any(fixture.scope == "function" for fixture in _given_vcr(item))


def wide_order(item: pytest.Item, fixture: str, title: str) -> Json:
    """For a cassette in a fixture that tests share. Its run is named after the fixture, under the first file to ask."""
    own = order_for(item)
    return {"file": file_of(item), "titles": [fixture, title], "label": fixture, "options": own["options"]}


def other_runs(unmarked: list[pytest.Item], everything: list[pytest.Item]) -> list[Json]:
    """The names beneath which the runs of `use_cassette` may be."""
    if everything and everything[0].config.pluginmanager.has_plugin("recording"):
        return []
    shared = {(file_of(item), fixture.argname) for item in everything for fixture in _given_vcr(item)}
    tests = [naming(item) for item in unmarked if "vcr" in getattr(item, "fixturenames", ())]
    return tests + [{"file": file, "titles": [fixture]} for file, fixture in sorted(shared)]


def _given_vcr(item: pytest.Item) -> Iterator[Any]:
    definitions = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {}).values()
    return (found for *_, found in definitions if "vcr" in found.argnames and found.argname != "vcr")
