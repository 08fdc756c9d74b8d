"""A request gets the answer that was recorded for it, or a miss."""

import asyncio
import json
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.playing import ask, incoming, player_of
from support.runs import JSON, URL, write_run
from wiretape_protocols.wire.urls import parse_url
from wiretape_replay.matching import content
from wiretape_replay.matching.large import LargeBody
from wiretape_replay.matching.miss import Cause
from wiretape_replay.matching.rules import Rule, RuleKind, RuleSet
from wiretape_store.errors import Damage
from wiretape_store.store import LONG_RUN

FORM = (("content-type", "application/x-www-form-urlencoded"),)


def content_of(body, headers):
    return content.content_of(body, headers, RuleSet(), parse_url(URL))


def same(one, other, headers=JSON, other_headers=None):
    return content_of(one, headers).key == content_of(other, other_headers or headers).key


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (b'{"a":1,"b":[2]}', b' {"b": [2],\r\n"a": 1} '),
        ('["é/"]'.encode(), rb'["\u00e9\/"]'),
        (b"[1, 100, 0, 0.5]", b"[1.0, 1e2, -0.0, 50e-2]"),
        (b"[18446744073709551616]", b"[1.8446744073709551616e19]"),
    ],
)
def test_the_spelling_of_json_does_not_count(one, other):
    assert same(one, other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (b"[1,2]", b"[2,1]"),
        (b"[18446744073709551616]", b"[18446744073709551617]"),
        (b"[0.1]", b"[0.10000000000000001]"),
        (b"[1e999999999]", b"[2e999999999]"),
        (b"[1]", b"[true]"),
        (b"[1]", b'["1"]'),
        (b'{"a":null}', b"{}"),
        (b'{"a":1,"a":2}', b'{"a":2}'),
        (rb'["\ud83d"]', rb'["\ud83e"]'),
        (b"[NaN]", b"[null]"),
        (b"[" * 5000 + b"1" + b"]" * 5000, b"[" * 5000 + b"2" + b"]" * 5000),
    ],
    ids=range(11),
)
def test_any_difference_in_value_counts(one, other):
    assert not same(one, other)
    assert same(one, one)


numbers = st.from_regex(r"-?(0|[1-9]0{0,22}[015]?)(\.0{0,22}[015]0?)?([eE][+-]?[012]?[012])?", fullmatch=True)


@given(numbers, numbers, st.integers(0, 30))
def test_numbers_match_exactly_when_their_values_are_equal(one, other, shift):
    assert same(f"[{one}]".encode(), f"[{other}]".encode()) == (Fraction(one) == Fraction(other))
    scaled = Fraction(one) * 10 ** (60 + shift)
    assert same(f"[{one}]".encode(), f"[{scaled}e-{60 + shift}]".encode())


documents = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=3),
    max_leaves=8,
)


@given(documents, documents)
def test_documents_match_exactly_when_they_are_equal(one, other):
    assert same(json.dumps(one).encode(), json.dumps(one, indent=1, sort_keys=True, ensure_ascii=False).encode())
    equal = json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)
    assert same(json.dumps(one).encode(), json.dumps(other).encode()) == equal


def test_forms_match_by_field():
    assert same(b"a=1&b=x+y", b"b=x%20y&a=1", FORM)
    assert not same(b"a=1&a=2", b"a=2&a=1", FORM)
    assert not same(b"a=%ff", b"a=%fe", FORM)


def multipart(boundary, *parts):
    body = b"".join(
        b'--%b\r\nContent-Disposition: form-data; name="%b"\r\n\r\n%b\r\n' % (boundary, *part) for part in parts
    )
    return body + b"--%b--\r\n" % boundary, (("content-type", f"multipart/form-data; boundary={boundary.decode()}"),)


def test_multipart_matches_by_part_whatever_the_boundary():
    def key(boundary, data):
        return content_of(*multipart(boundary, (b"model", b"m"), (b"file", data))).key

    assert key(b"one", b"\xff\x00") == key(b"other", b"\xff\x00") != key(b"other", b"\xfe\x00")


@given(st.binary(max_size=40), st.integers(1, 30))
def test_a_large_bodys_key_is_blind_to_its_boundary_and_to_how_it_arrives(data, stride):
    def key(boundary, content, stride):
        body, headers = multipart(boundary, (b"file", content))
        large = LargeBody(headers)
        for start in range(0, len(body), stride):
            large.feed(body[start : start + stride])
        return large.key()

    assert key(b"one", data, stride) == key(b"a-longer-one", data, 1000) != key(b"one", data + b"x", stride)


@given(st.lists(st.sampled_from([b"--b", b"--", b"\r\n", b"\r\n\r\n", b"a: b"]) | st.binary(max_size=3)))
def test_broken_multipart_equals_itself_and_nothing_longer(fragments):
    body, headers = b"".join(fragments), multipart(b"b")[1]
    assert same(body, body, headers)
    assert not same(body, body + b"x", headers)


def test_bytes_that_look_like_json_are_bytes_when_the_type_says_so():
    assert not same(b"[1]", b"[ 1]", (("content-type", "application/octet-stream"),))


@pytest.mark.parametrize(
    ("change", "path"),
    [
        ({"url": URL + "?a=1&b=3"}, "query b"),
        ({"url": URL + "?a=1&b=2&key=color"}, "query key"),
        ({"headers": (*JSON, ("Anthropic-Beta", "x"))}, "header anthropic-beta"),
        ({"headers": (*JSON, ("Range", "bytes=1-"))}, "header range"),
        ({"url": URL.replace("https", "http") + "?a=1&b=2"}, ""),
        ({"url": URL.replace(".test", ".test:8443") + "?a=1&b=2"}, ""),
        ({"url": URL + "/?a=1&b=2"}, ""),
        ({"headers": (*JSON, ("Accept", "text/csv"))}, "header accept"),
        ({"method": "PUT"}, ""),
    ],
)
def test_what_counts_apart_from_the_body(store, change, path):
    player = player_of(write_run(store, "r", [({}, b"yes")], url=URL + "?a=1&b=2"))
    miss = ask(player, {}, **{"url": URL + "?a=1&b=2"} | change)
    if path == "":
        assert miss.cause is Cause.NEVER_RECORDED
    else:
        assert miss.differences[0].path == path


def test_credentials_the_order_of_a_query_and_other_headers_do_not_count(store):
    signed = "&X-Amz-Date={0}&X-Amz-Signature={0}"
    url = URL + "?a=1&b=2&key=AIzaSy0123456789abcdefghij" + signed.format(1)
    player = player_of(write_run(store, "r", [({}, b"yes")], url=url, headers=(("authorization", "real"),)))
    again = URL.replace(".test", ".TEST:443") + "?b=2&key=dummy&a=1" + signed.format(2)
    assert ask(player, {}, url=again, headers=(("authorization", "dummy"), ("user-agent", "x"))) == b"yes"


def test_a_header_can_be_made_to_count(store):
    run = write_run(store, "r", [({}, b"yes")], headers=(("X-Tenant", "a"),))
    miss = ask(player_of(run, headers=frozenset({"x-tenant"})), {}, headers=(("x-tenant", "b"),))
    assert miss.differences[0].path == "header x-tenant"


def test_a_header_can_be_stopped_from_counting_and_a_colon_may_be_escaped(store):
    run = write_run(store, "r", [({}, b"yes")], url=URL + "/v1:0/a", headers=(*JSON, ("anthropic-version", "1")))
    player = player_of(run, ignored_headers=frozenset({"anthropic-version"}))
    assert ask(player, {}, url=URL + "/v1:0%2Fa").cause is Cause.NEVER_RECORDED
    assert ask(player, {}, url=URL + "/v1%3a0/a", headers=(*JSON, ("Anthropic-Version", "2"))) == b"yes"


def test_identical_requests_are_answered_in_order_and_then_used_up(store):
    run = write_run(store, "r", [([1], b"first"), ([2], b"other"), ([1], b"second")])
    player = player_of(run)
    assert [ask(player, body) for body in ([2], [1], b"[ 1 ]")] == [b"other", b"first", b"second"]
    assert "recorded 2 times, asked 3 times" in ask(player, [1]).message
    assert "recorded 2 times, asked 4 times" in ask(player, [1]).message
    player = player_of(run, reuse=True)
    assert [ask(player, [1]) for _ in range(4)] == [b"first", b"second", b"second", b"second"]


def test_the_same_bytes_win_and_then_the_earliest(store):
    player = player_of(write_run(store, "r", [(b"[1]", b"a"), (b"[1.0]", b"b"), (b"[1 ]", b"c")]), reuse=True)
    assert [ask(player, b"[1.0]") for _ in range(5)] == [b"b", b"a", b"c", b"c", b"c"]


def test_several_runs_answer_as_one(store):
    one, two = write_run(store, "one", [([1], b"a")]), write_run(store, "two", [([2], b"b"), ([1], b"c")])
    player = player_of(one, two, reuse=True)
    assert [ask(player, body) for body in ([1], [1], [1], b"[2.0]")] == [b"a", b"c", b"c", b"b"]


def test_a_miss_is_explained_by_the_nearest_unplayed_step_among_many(store):
    def body(n, day):
        return {"messages": [{"content": f"Task {n * 7919}. " * 30 + f"Today is {day}. Be brief."}], "n": n}

    player = player_of(write_run(store, "r", [(body(n, "Monday"), b"") for n in range(300)]))
    miss = ask(player, body(222, "Friday"))
    assert (miss.step, [found.path for found in miss.differences]) == (223, ["$.messages[0].content"])
    assert "Today is Monday. Be brief.\n" in miss.message
    assert "Today is Friday. Be brief.\n" in miss.message


def test_a_miss_cannot_drive_a_terminal(store):
    miss = ask(player_of(write_run(store, "r", [(["a"], b"")])), ["\x1b[2J\n\x9b"])
    assert "received  \\x1b[2J\\n\\x9b\n" in miss.message


def test_a_long_search_gives_other_clients_a_turn(store):
    player = player_of(write_run(store, "r", [([n, *range(300)], b"") for n in range(400)]))

    async def race():
        search = asyncio.ensure_future(player.play(incoming([-1])))
        await asyncio.sleep(0)
        interrupted = not search.done()
        await search
        return interrupted

    assert asyncio.run(race())


@pytest.mark.parametrize(
    "value",
    [
        "reports/2024/january{}.csv",
        "user_profile_100{}",
        "0x00112233445566aa{}",
        "123e4567-e89b-12d3-a456-42661417400{}",
    ],
)
def test_a_key_parameter_that_names_a_thing_counts(store, value):
    def url(number):
        return f"{URL}?key={value.format(number)}"

    player = player_of(write_run(store, "r", [({}, b"%d" % number, {"url": url(number)}) for number in (1, 2)]))
    assert ask(player, {}, url=url(3)).cause is Cause.CHANGED
    assert [ask(player, {}, url=url(number)) for number in (2, 1)] == [b"2", b"1"]


def test_dummies_stand_for_keys_in_a_query_one_by_one(store):
    query = "?key=123e4567-e89b-12d3-a456-426614174000&sig=Zm9vYmFyMTIzNDU2&token=ETH&exaApiKey=hunter2"
    player = player_of(write_run(store, "r", [({}, b"yes")], url=URL + query))
    assert not any(part in store.path("r").read_text() for part in ("123e4567", "Zm9v", "hunter2"))
    miss = ask(player, {}, url=URL + "?key=dummy&sig=a&token=BTC&exaApiKey=b")
    assert [found.path for found in miss.differences] == ["query token"]
    assert ask(player, {}, url=URL + "?key=dummy&sig=a&token=ETH&exaApiKey=b") == b"yes"


def test_a_reused_request_with_an_address_in_it_is_scanned_only_at_first(store):
    player = player_of(write_run(store, "r", [(["a@example.com"], ["a@example.com"])]), reuse=True)
    assert [json.loads(ask(player, ["a@example.com"])) for _ in range(3)] == [["a@example.com"]] * 3
    assert player.play_at_once(incoming(["a@example.com"]))
    assert player.play_at_once(incoming(["b@example.com"])) is None


def test_under_reuse_one_changed_byte_anywhere_is_still_a_miss(store):
    body = b"x" * 300
    player = player_of(write_run(store, "r", [(body, b"yes")]), reuse=True)
    assert ask(player, body) == ask(player, body) == b"yes"
    assert not any(player.play_at_once(incoming(body[:at] + b"y" + body[at + 1 :])) for at in range(len(body)))


def test_a_long_run_is_matched_as_a_short_one_is_and_only_what_is_asked_for_is_parsed(store):
    exchanges = [({"n": number % 300}, {"answer": number}) for number in range(LONG_RUN + 1)]
    write_run(store, "r", [*exchanges, (b"", b"no body")])
    run = store.open_lazily("r")
    assert list(run.outlines) == list(store.open("r").outlines)
    player = player_of(run)
    assert [ask(player, body) for body in ({"n": 7}, {"n": 7}, b"")] == [
        b'{"answer": 7}',
        b'{"answer": 307}',
        b"no body",
    ]
    assert len(run.steps._built) < 10
    assert ask(player, b'{"n":8.0}') == b'{"answer": 8}'
    assert ask(player, {"n": 7}).cause == "used up"
    asyncio.run(player.look_ahead())
    assert ask(player, {"n": 300}).differences[0].path == "$.n"


def test_under_reuse_each_spelling_of_a_request_keeps_getting_its_own_values_back(store):
    one, two, three = (f"{digit * 8}-aaaa-4aaa-8aaa-aaaaaaaaaaaa" for digit in "123")
    run = write_run(store, "r", [({"id": one}, {"echo": one})])
    player = player_of(run, reuse=True, rules=(Rule(RuleKind.MASK, "uuid"),))
    for asked in [one, two, three] * 3:
        assert json.loads(ask(player, {"id": asked})) == {"echo": asked}


def test_under_reuse_bytes_that_matched_as_json_do_not_match_as_something_else(store):
    player = player_of(write_run(store, "r", [(b'{"n": 1}', b"one")]), reuse=True)
    assert [ask(player, b'{"n":1}') for _ in range(3)] == [b"one"] * 3
    assert ask(player, b'{"n":1}', headers=[("content-type", "application/octet-stream")]).cause == "changed"


def test_a_step_whose_url_is_none_is_damage(store):
    with pytest.raises(Damage, match="step 1: its URL"):
        ask(player_of(write_run(store, "r", [(b"q", b"a")], url="nowhere")), b"q")
