"""Requests that belong to no test, to several or to one that has ended, and tests that end in other ways."""

import re

import pytest


def failed(outcome):
    return sorted(set(re.findall(r"FAIL +edges\.mjs > (.+)", outcome.said)))


@pytest.mark.slow
def test_what_is_refused_and_what_is_let_through(project, provider):
    live = project.link().run("vitest", mode="once", TESTS="edges.mjs")
    assert failed(live) == ["past the tap", "unclear > a", "unclear > b"]
    assert "AsyncResource.bind()" in live.said
    assert "goes past the tap" in live.said
    recorded = {"queued": ["queued"], "bound/a": ["a"], "bound/b": ["b"], "removed": ["removed"]}
    assert project.runs() == recorded | {"expected": ["expected/first"]}
    assert not {"/unclear", "/late", "/past"} & {call.target for call in provider.calls}

    provider.calls.clear()
    again = project.run("vitest", TESTS="edges.mjs", PROMPT="second")
    assert failed(again) == ["expected", "past the tap", "unclear > a", "unclear > b"]
    assert [call.target for call in provider.calls] == ["/live", "/passed"]
    assert "edges/removed" in again.said.partition("no test uses")[2]
