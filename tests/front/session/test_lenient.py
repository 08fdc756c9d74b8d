"""What a suite that comes from vcrpy may send differently each time, and what still counts."""

import json

import pytest

from support.conversations import calls, result, says, turn, user
from support.playing import ask
from support.runs import URL, write_run
from wiretape.client.pytest_plugin.vcr_settings import Registry, uncompared_parts
from wiretape.session.suites.lenient import LenientJob
from wiretape.settings.table import Settings
from wiretape_replay.matching.miss import Miss

UPLOAD = "https://files.example.test/upload"


def player_for(store, exchanges, *uncompared):
    write_run(store, "r", exchanges)
    return LenientJob(Settings(store=store.root), "r", uncompared, lambda miss: None).player


def drift_of(player):
    return [(entry.kind, entry.recorded, entry.received) for entry in player.report().drift]


def two_calls(first, second, *, answered=None, returned="ok"):
    answered = answered or (first, second)
    asked = [user("Look twice"), calls("look", {}, first), calls("read", {}, second)]
    return turn([*asked, result(returned, answered[0]), result("text", answered[1])], says("Done."))


def test_the_ids_that_an_agent_gives_its_tool_calls_may_differ(store):
    player = player_for(store, [two_calls("own_a1", "own_a2")])
    request, answer, head = two_calls("own_b1", "own_b2")
    assert json.loads(ask(player, request, **head)) == answer
    assert drift_of(player) == [("agent's own id", "own_a1", "own_b1"), ("agent's own id", "own_a2", "own_b2")]


@pytest.mark.parametrize(
    "today",
    [
        two_calls("own_b1", "own_b2", returned="failed"),
        two_calls("own_b1", "own_b2", answered=("own_b2", "own_b1")),
        two_calls("own_b1", "own_b1"),
    ],
    ids=["another result", "results that changed places", "one id for two"],
)
def test_all_else_in_a_model_call_counts_whatever_match_on_says(store, today):
    player = player_for(store, [two_calls("own_a1", "own_a2")], "body", "query")
    assert isinstance(ask(player, today[0], **today[2]), Miss)
    assert drift_of(player) == []


def test_a_call_to_a_model_of_an_unknown_api_counts_too(store):
    player = player_for(store, [({"model": "m", "question": "a"}, b"ok", {"url": UPLOAD})], "body")
    assert isinstance(ask(player, {"model": "m", "question": "b"}, url=UPLOAD), Miss)


def test_an_id_that_the_model_gave_counts(store):
    player = player_for(store, [turn([user("Look twice")], calls("look", {}, "call_1")), two_calls("call_1", "own_a2")])
    request, _, head = two_calls("own_b1", "own_a2")
    assert isinstance(ask(player, request, **head), Miss)


def test_a_body_that_is_left_out_gets_its_equal_or_else_the_next_step(store):
    player = player_for(store, [({"name": name}, name.encode(), {"url": UPLOAD}) for name in "abc"], "body")
    assert [ask(player, {"name": name}, url=UPLOAD) for name in "bxy"] == [b"b", b"a", b"c"]
    assert drift_of(player) == [("left out of match_on", "a", "x"), ("left out of match_on", "c", "y")]
    assert isinstance(ask(player, {"name": "z"}, url=UPLOAD), Miss)


@pytest.mark.parametrize(
    ("uncompared", "body", "url", "is_hit"),
    [
        ((), {"operationName": "A", "n": 2}, f"{UPLOAD}?t=1", False),
        (("body",), {"operationName": "A", "n": 1}, f"{UPLOAD}?t=2", False),
        (("query",), {"operationName": "A", "n": 1}, f"{UPLOAD}?t=2", True),
        (("query",), {"operationName": "A", "n": 2}, f"{UPLOAD}?t=2", False),
        (("body", "query"), {"operationName": "B", "n": 1}, f"{UPLOAD}?t=1", False),
        (("body", "query"), {"operationName": "A", "n": 1}, URL, False),
    ],
)
def test_only_what_is_left_out_may_differ(store, uncompared, body, url, is_hit):
    player = player_for(store, [({"operationName": "A", "n": 1}, b"ok", {"url": f"{UPLOAD}?t=1"})], *uncompared)
    assert (ask(player, body, url=url) == b"ok") is is_hit


@pytest.mark.parametrize(
    ("match_on", "parts"),
    [
        (None, []),
        (("method", "scheme", "host", "port", "path", "query"), []),
        (["method", "uri"], ["body"]),
        (["path"], ["body", "query"]),
        (["path", "raw_body"], ["query"]),
        (["path", "json"], []),
        (["path", "host"], []),
    ],
)
def test_only_a_chosen_match_on_of_vcrpys_own_matchers_leaves_anything_out(match_on, parts):
    registry = Registry()
    for name in ("json", "host"):
        registry.register_matcher(name, lambda one, other: None)
    assert uncompared_parts(registry, match_on) == parts
