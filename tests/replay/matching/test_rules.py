"""Rules disregard what changes by itself, and nothing around it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.playing import ask, player_of
from support.provider import openai_events
from support.runs import URL, write_run
from wiretape_protocols.wire.urls import parse_url
from wiretape_replay.matching.miss import Miss
from wiretape_replay.matching.rules import Rule, RuleKind, RuleSet
from wiretape_replay.matching.rules.presets import PRESETS
from wiretape_store.format.folders import current_folders

ONE, TWO, THREE, FOUR = (f"{n}23e4567-e89b-12d3-a456-426614174000" for n in range(1, 5))


def masks(*texts, place=""):
    return tuple(Rule(RuleKind.MASK, text, place) for text in texts)


def ignores(*paths):
    return tuple(Rule(RuleKind.IGNORE, path) for path in paths)


def outcome(store, recorded, received, rules=()):
    run = write_run(store, "r", [(recorded, b"yes")], folders=current_folders("/srv/old app"))
    return ask(player_of(run, rules=rules, folders=current_folders("/opt/new")), received)


@pytest.mark.parametrize(
    ("mask", "old", "new"),
    [
        ("date", "2026-04-12", "2027-01-30"),
        ("date", "Sunday, April 12, 2026", "Monday, May 4th, 2026"),
        ("date", "March 3 2026 at noon, Fri Dec 25 2026 too", "May 4 2027 at noon, Sat Dec 26 2026 too"),
        ("date", "12 April 2026", "Mon, 3 May 2026"),
        ("date", "Sun Apr 12 09:00:00 UTC 2026", "Mon May  4 10:11:12 UTC 2026"),
        ("date", "Fri Dec 25 07:09:08 2026 2026-12-25", "Sat Dec 26 07:09:08 2026 2026-12-26"),
        ("time", "2026-04-12T09:00:00.123Z", "2026-04-12T17:45:10+02:00"),
        ("time", "9:05 AM", "11:59 PM"),
        ("uuid", ONE, TWO.upper()),
        ("port", "http://127.0.0.1:4001/a", "http://127.0.0.1:52000/a"),
        ("path", "<cwd>/srv/old app/src/a.py</cwd>", "<cwd>/opt/new/src/a.py</cwd>"),
        ("path", "/home/ann/.config", "/Users/bo.b/.config"),
        ("path", "/tmp/tmpab12cd34/out.txt", "/var/folders/x1/y2/T/tmp98zy76xw/out.txt"),
        ("path", "/tmp/pytest-of-ann/pytest-3/t0", "/tmp/pytest-of-bo/pytest-71/popen-gw1/t0"),
        (r"Chunk ID: (?P<value>[0-9a-f]{6})\b", "Chunk ID: 0a1b2c", "Chunk ID: ffee99"),
        (r"PGID: (?P<value>[\d.]+)", "PGID: 17", "PGID: 4242"),
    ],
)
def test_a_mask_is_suggested_and_then_disregards_only_its_part(store, mask, old, new):
    recorded = {"text": f"Now.\n{old}; be brief"}
    miss = outcome(store, recorded, {"text": f"Now.\n{new}; be brief"})
    assert miss.suggestions == (masks(mask),)
    assert f"add {masks(mask)[0]}. If the change is meant" in miss.message
    assert outcome(store, recorded, {"text": f"Now.\n{new}; be brief"}, masks(mask)) == b"yes"
    reworded = {"text": f"Now.\n{new}; be kind"}
    assert outcome(store, recorded, reworded, masks(mask)).suggestions == ((),)
    assert outcome(store, recorded, reworded).suggestions == ((),)
    assert "be kind" in outcome(store, recorded, reworded).message


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("order 17", "order 18"),
        ("order 123456", "order 654321"),
        ("commit abc123f", "commit def456a"),
        ("answer in 5 seconds", "answer in 9 seconds"),
        ("gpt-4o-mini", "gpt-5o-mini"),
        ("/tmp/report.txt", "/tmp/secret.txt"),
        ("/tmp/keep", "/tmp/prod"),
        ("/tmp/keep/a", "/tmp/prod/a"),
        ("/srv/old apple", "/opt/newle"),
        ("/opt/new/a.py", "/opt/new/b.py"),
        ("https://a.test/home/ann", "https://a.test/home/bo"),
        ("a.test:4001", "a.test:4002"),
        ("Monday", "Tuesday"),
        ("On March 3 2000 shares were sold", "On March 3 1950 shares were sold"),
    ],
)
def test_a_real_change_is_neither_masked_nor_explained_away(store, old, new):
    assert outcome(store, [old], [new]).suggestions == ((),)
    assert isinstance(outcome(store, [old], [new], masks(*PRESETS)), Miss)


def test_a_field_that_changes_by_itself_gets_its_own_path(store):
    def body(item, at, order):
        return {"input": [{"id": item}], "created_at": at, "order_id": order}

    miss = outcome(store, body("msg_a1b2c3d4", 1700000000, "a1b2c3d4"), body("msg_9f8e7d6c", 1700000999, "9f8e7d6c"))
    assert miss.differences[0].path == "$.order_id"
    assert set(miss.suggestions) == {(), ignores("$.input[*].id"), ignores("$.created_at")}


def test_ignore_takes_any_jsonpath(store):
    def body(n, *more):
        return {"a": [{"k": "x", "v": n}, *more, {"k": "y", "id": n}], "b": 1} | ({"c": n} if n else {})

    rules = ignores("$.a[?@.k == 'x']", "$..id", "$.c")
    assert outcome(store, body(0), body(1, {"k": "x"}), rules) == b"yes"
    assert isinstance(outcome(store, body(0), body(1, {"k": "z"}), rules), Miss)


def test_fields_that_cannot_change_a_models_answer_are_ignored_and_counted(store):
    call, url = {"model": "m", "input": "Hi"}, "https://api.example.test/v1/responses"
    exchanges = [(call | {"prompt_cache_key": "a"}, b"yes"), ({"metadata": {"user_id": 1}}, b"")]
    player = player_of(write_run(store, "r", exchanges, url=url), rules=masks("date"))
    assert ask(player, call | {"prompt_cache_key": "b", "metadata": {"user_id": "u"}}, url=url) == b"yes"
    assert isinstance(ask(player, {"metadata": {"user_id": 2}}, url=url), Miss)
    assert player.report().rules == {"the default for $.prompt_cache_key": 1, "the default for $.metadata.user_id": 1}


def test_a_rule_for_one_place_leaves_others_alone(store):
    urls = [URL, URL + "x", "https://other.test/v1/chat"]
    run = write_run(store, "r", [([ONE], b"yes", {"url": url}) for url in urls])
    player = player_of(run, rules=masks("uuid", place="*.example.test/v1/chat"))
    assert [ask(player, [TWO], url=url) == b"yes" for url in urls] == [True, False, False]


def test_masks_apply_to_the_url_and_are_suggested_for_it(store):
    run = write_run(store, "r", [(b"", f"made {ONE}".encode())], url=f"http://localhost:4001/jobs/{ONE}?on=2026-04-12")
    url = f"http://localhost:4002/jobs/{TWO}?on=2026-04-13"
    assert ask(player_of(run), b"", url=url).suggestions == (masks("port"), masks("uuid"), masks("date"))
    assert ask(player_of(run, rules=masks("port", "uuid", "date")), b"", url=url) == f"made {TWO}".encode()


def test_what_the_agent_made_up_is_echoed_as_it_is_today_even_across_events(store):
    words = ["On 2026-04-12 I wrote /tmp/tmpab", "12cd34/a for ", ONE[:9], ONE[9:]]
    stream = {"response_headers": (("content-type", "text/event-stream"),)}
    exchanges = [([f"{ONE} /tmp/tmpab12cd34 2026-04-12"], tuple(openai_events(words)), stream), (["next"], [ONE])]
    player = player_of(write_run(store, "r", exchanges), rules=masks("uuid", "path", "date"))
    events = ask(player, [f"{TWO} /tmp/tmp98zy76xw_ 2026-04-13"]).split(b"data: ")[1:-2]
    text = "".join(json.loads(event)["choices"][0]["delta"]["content"] for event in events)
    assert text == f"On 2026-04-12 I wrote /tmp/tmp98zy76xw_/a for {TWO}"
    assert json.loads(ask(player, ["next"])) == [TWO]


def test_steps_that_a_mask_makes_alike_go_to_the_request_that_they_belong_to(store):
    exchanges = [(["a", ONE], b""), (["b", TWO], b""), (["poll", ONE], b"a"), (["poll", TWO], b"b")]
    player = player_of(write_run(store, "r", exchanges), rules=masks("uuid"))
    ask(player, ["a", THREE])
    ask(player, ["b", FOUR])
    assert [ask(player, ["poll", job]) for job in (FOUR, THREE)] == [b"b", b"a"]


SCRAPS = ["/tmp", "/", "2026-04-12", "9:05", ONE, "localhost:80", "é", "\ud83d", " ", "x", "May 4, 2026"]


@given(st.lists(st.sampled_from(SCRAPS)).map("".join))
def test_masking_loses_nothing_but_what_it_reports(text):
    rules, taken = RuleSet(masks(*PRESETS, "x+")), []
    masked = rules.text(text, rules.masks_for(parse_url(URL)), taken)
    rest = "".join(part.rpartition("\u203a")[2] for part in masked.split("\u2039"))
    assert sorted(rest + "".join(item.value for item in taken if "\u2039" not in item.value)) == sorted(text) or any(
        "\u2039" in item.value for item in taken
    )


_BITS = [
    *("2026-04-12", "Mon, 3 May", "Tue", "May 3, 1999", "9:41", "12:00:01Z", "localhost:8080", "[::1]:99", "file://"),
    *("123E4567-e89b-12d3-a456-426614174000", "/tmp", "/home/ada", "/root", "C:\\Users\\ada", "C:/Users", "/"),
    *("\n", "\t", "\b", "\f", "\r", "\x01", "\x1f", "\\", '"', " ", "x", "1", ".", "é", "~"),
]


@given(st.lists(st.sampled_from(_BITS), max_size=5).map("".join), st.sets(st.sampled_from(list(PRESETS)), min_size=1))
def test_a_string_in_json_is_masked_as_it_is_alone(text, names):
    rules, url = RuleSet([Rule(RuleKind.MASK, name) for name in sorted(names)], current_folders()), parse_url(URL)
    alone, in_json = [], []
    assert rules.value([text], url, in_json) == [rules.text(text, rules.masks_for(url), alone)]
    assert in_json == alone
