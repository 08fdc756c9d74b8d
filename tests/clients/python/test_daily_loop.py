"""What follows a changed prompt, in a suite that uses the light client."""

import pytest

pytestmark = pytest.mark.timeout(600)

SUITE = """
import os, httpx, pytest
pytestmark = pytest.mark.wiretape

def ask(name, manner):
    system = f"You work in a shop.\\nYou serve {name}, and are {manner}.\\nNever guess."
    messages = [{"role": "system", "content": system}, {"role": "user", "content": name}]
    return httpx.post(os.environ["URL"] + "/v1/chat/completions", json={"model": "m", "messages": messages})

@pytest.mark.parametrize("name", ["Ann", "Bo", "Cy"])
def test_shop(name):
    ask(name, os.environ.get("MANNER", "brief")).raise_for_status()

def test_steady():
    ask("Di", "dull").raise_for_status()

def test_quiet():
    pass
"""
SHOPS = [f"test_a/test_shop[{name}]" for name in ("Ann", "Bo", "Cy")]


@pytest.fixture
def recorded(sh, provider, project):
    project.write("test_a.py", SUITE)
    assert project.pytest("--wiretape=once")[0] == "5 passed"
    assert sh.store.names() == [*SHOPS, "test_a/test_steady"]
    provider.calls.clear()


def answers(sh):
    return [[step.response.body.read() for step in sh.store.open(name).steps] for name in sh.store.names()]


def test_misses_are_grouped_and_accepted_offline_or_recorded_afresh(sh, provider, project, recorded):
    before = answers(sh)
    result, said = project.pytest(MANNER="kind")
    assert (result, "this line of the system prompt changed in 3 tests" in said) == ("3 failed, 2 passed", True)
    assert ("pytest -q --wiretape=accept" in said, "pytest -q --wiretape=changed" in said) == (True, True)

    assert "no file can turn it on" in project.pytest("-o", "addopts=--wiretape=accept", MANNER="kind")[1]
    result, said = project.pytest("--wiretape=accept", MANNER="kind")
    assert (result, "accepted 3 changed requests in 3 runs" in said) == ("5 passed", True)
    assert (project.pytest(MANNER="kind")[0], answers(sh), provider.calls) == ("5 passed", before, [])

    assert (project.pytest("--wiretape=changed", MANNER="calm")[0], len(provider.calls)) == ("5 passed", 3)
    assert [(len(new), new == old) for new, old in zip(answers(sh), before, strict=True)] == [
        *[(1, False)] * 3,
        (1, True),
    ]


def test_pruning_needs_the_whole_suite(sh, project, recorded):
    project.write("test_a.py", SUITE.replace(', "Cy"', ""))
    assert "needs the whole suite to run, and -k was given" in project.pytest("--wiretape-prune", "-k", "shop")[1]
    assert "needs the whole suite to run" in project.pytest("--wiretape-prune", "test_a.py::test_steady")[1]
    assert SHOPS[2] in sh.store.names()
    result, said = project.pytest("--wiretape-prune")
    assert (result, "deleted 1 run that no test uses" in said) == ("4 passed", True)
    assert sh.store.names() == [*SHOPS[:2], "test_a/test_steady"]


LEAKY = """
import gc, os, httpx, pytest

@pytest.fixture
def client():
    with httpx.Client() as client:
        yield client

def test_closes(wiretape, client):
    client.get(os.environ["URL"])
    gc.collect()

def test_leaks(wiretape):
    httpx.Client().get(os.environ["URL"])
    gc.collect()
"""


@pytest.mark.slow
def test_a_leaked_client_is_reported_and_the_filter_of_the_guide_quiets_it(project):
    project.write("test_a.py", LEAKY)
    result, said = project.pytest("--wiretape=once")
    assert (result, "FAILED test_a.py::test_leaks" in said, "ResourceWarning" in said) == (
        "1 failed, 1 passed",
        True,
        True,
    )
    project.write("pytest.ini", "[pytest]\nfilterwarnings =\n    error\n    ignore:unclosed:ResourceWarning\n")
    assert project.pytest("--wiretape=once")[0] == "2 passed"
