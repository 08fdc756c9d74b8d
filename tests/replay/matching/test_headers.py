"""Which headers count, which decide among equal steps, and which are only named."""

import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.cassettes import ANSWER, ASKED, imported, vcrpy
from support.playing import ask, player_of
from support.runs import JSON, write_run
from support.secrets import KEY
from wiretape_replay.matching.miss import Miss
from wiretape_replay.matching.tolerance.drift import Tolerance
from wiretape_store.store import Store

BODY = {"query": "orders"}
ID_1, ID_2, ID_3, ID_4 = (str(uuid.uuid5(uuid.NAMESPACE_DNS, name)) for name in "abcd")


def with_header(name, value):
    return {"headers": (*JSON, (name, value)) if value else JSON}


def recorded(store, name, values, run="r", bodies=None, **shared):
    """Each step answers with its number."""
    steps = zip(values, bodies or [BODY] * len(values), strict=True)
    exchanges = [(body, b"%d" % number, with_header(name, value)) for number, (value, body) in enumerate(steps, 1)]
    return write_run(store, run, exchanges, **shared)


def answers(player, name, values, body=BODY):
    got = [ask(player, body, **with_header(name, value)) for value in values]
    return [each.cause if isinstance(each, Miss) else int(each) for each in got]


@pytest.fixture(params=["the same bytes", "another spelling"])
def body(request):
    return BODY if request.param == "the same bytes" else b'{ "query":"orders" }'


@pytest.mark.parametrize(
    "name",
    [
        *("ai-language-model-id", "X-Amzn-SageMaker-Target-Model", "azureml-model-deployment", "Dropbox-API-Arg"),
        *("X-Amz-Invocation-Type", "Notion-Version", "Stripe-Version", "x-ms-version", "api-version", "Prefer"),
        *("Helicone-Target-Url", "X-Amzn-Bedrock-GuardrailIdentifier", "x-model", "Accept-Profile"),
        *("x-portkey-provider", "x-engine", "revision", "grpc-metadata-mm-vmodel-id", "x-sdk-model-version"),
    ],
)
def test_a_header_that_names_what_is_asked_for_counts(store, name):
    player = player_of(recorded(store, name, ["a"]))
    miss = ask(player, BODY, **with_header(name, "b"))
    assert [(each.path, each.recorded, each.received) for each in miss.differences] == [
        (f"header {name.lower()}", "a", "b")
    ]
    assert answers(player, name, ["", "a"]) == ["changed", 1]


@pytest.mark.parametrize(
    "name",
    [
        *("User-Agent", "X-Stainless-Package-Version", "x-client-version", "traceparent", "X-Request-Id"),
        *("x-amz-date", "amz-sdk-invocation-id", "Idempotency-Key", "sec-ch-ua-model", "x-stainless-retry-count"),
        *("x-forwarded-for", "x-model-request-id", "x-shopify-client-version"),
    ],
)
def test_an_incidental_header_neither_decides_nor_is_named(store, name):
    player = player_of(recorded(store, name, ["a", "b"]))
    assert (answers(player, name, ["b", "c"]), player.report().headers) == ([1, 2], {})


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("x-tenant-id", ["north", "south"]),
        ("Mcp-Session-Id", [ID_1, ID_2]),
        ("OpenAI-Project", ["proj_a1B2c3D4e5F6", "proj_z9Y8x7W6v5U4"]),
        ("Stripe-Account", ["acct_1", "acct_2"]),
        ("Accept-Language", ["de", "fr"]),
        ("x-preview", ["", "1"]),
        ("x-forwarded-host", ["north.example", "south.example"]),
        ("x-forwarded-user", ["ann", "bob"]),
        ("x-sdk-region", ["eu", "us"]),
        ("x-as-of-timestamp", ["2024", "2025"]),
        ("cookie", ["org=north", "org=south"]),
        ("cookie", [f"tenant_id={ID_1}", f"tenant_id={ID_2}"]),
    ],
)
def test_any_other_header_decides_among_equal_steps(store, body, name, values):
    player = player_of(recorded(store, name, values))
    assert answers(player, name, [values[1], values[1], values[0]], body) == [2, "used up", 1]
    assert player.report().headers == {}


def test_it_decides_between_steps_that_are_spelled_differently_and_between_runs(store):
    run = recorded(store, "x-shop", ["north", "south"], bodies=[BODY, b'{"query":"orders"}'])
    assert answers(player_of(run), "x-shop", ["south", "north"]) == [2, 1]
    north, both = recorded(store, "x-shop", ["north"], "n"), recorded(store, "x-shop", ["east", "south"], "s")
    assert answers(player_of(north, both), "x-shop", ["south", "north"]) == [2, 1]


@pytest.mark.parametrize("tolerance", Tolerance)
@pytest.mark.parametrize(
    ("name", "values"), [("x-shop", ["north", "south", "east"]), ("x-tenant-id", [ID_1, ID_2, ID_3])]
)
def test_a_value_that_no_step_has_is_a_miss_that_names_the_header(store, body, tolerance, name, values):
    player = player_of(recorded(store, name, values[:2]), tolerance=tolerance)
    miss = ask(player, body, **with_header(name, values[2]))
    assert [(each.path, each.received) for each in miss.differences] == [(f"header {name}", values[2])]


def test_reuse_repeats_the_callers_own_answer(store, body):
    player = player_of(recorded(store, "x-shop", ["north", "south"]), reuse=True)
    assert answers(player, "x-shop", ["north", "south", "north", "south", "north"], body) == [1, 2, 1, 2, 1]


def test_the_same_bytes_under_another_label_are_a_hit_whatever_else_differs(store):
    player = player_of(write_run(store, "r", [(b"1", b"answer")]))
    assert ask(player, b"1", headers=(("content-type", "text/csv"), ("x-shop", "north"))) == b"answer"
    assert player.report().headers == {"content-type": 1, "x-shop": 1}


def test_ignore_header_turns_it_off(store):
    player = player_of(recorded(store, "x-shop", ["north", "south"]), ignored_headers=frozenset({"x-shop"}))
    assert (answers(player, "x-shop", ["south", "east"]), player.report().headers) == ([1, 2], {})


def test_a_fresh_session_id_is_paired_at_its_first_hit(store, body):
    run = recorded(store, "x-session", [ID_1, ID_2, ID_1, ID_2], bodies=[{"user": 1}, {"user": 2}, BODY, BODY])
    player = player_of(run)
    assert answers(player, "x-session", [ID_3], {"user": 1}) + answers(player, "x-session", [ID_4], {"user": 2}) == [
        1,
        2,
    ]
    assert answers(player, "x-session", [ID_4, ID_4, ID_3], body) == [4, "used up", 3]


def test_a_value_that_is_new_in_each_request_leaves_the_recorded_order(store, body):
    player = player_of(recorded(store, "x-sent", ["1700000000.25", "1700000001.5", "1700000003.75"]))
    assert answers(player, "x-sent", ["1800000000.5", "1800000009.5", ""], body) == [1, 2, 3]


def test_with_nothing_to_decide_a_header_that_differs_is_named(store, body):
    player = player_of(recorded(store, "x-shop", ["north", "north"]))
    assert (answers(player, "x-shop", ["south", "north"], body), player.report().headers) == ([1, 2], {"x-shop": 1})


def test_what_a_header_holds_beside_a_secret_is_named_too(store):
    player = player_of(recorded(store, "x-context", [f"north; {KEY}"] * 2))
    assert answers(player, "x-context", [f"north; {KEY}2", f"south; {KEY}"]) == [1, 2]
    assert player.report().headers == {"x-context": 1}


def test_a_header_that_vary_names_decides_even_for_one_step(store):
    vary = {"response_headers": (*JSON, ("Vary", "Accept-Encoding, X-Shop, User-Agent"))}
    assert answers(player_of(recorded(store, "x-shop", ["north"], **vary)), "x-shop", ["south", "north"]) == [
        "changed",
        1,
    ]
    run = recorded(store, "user-agent", ["phone", "desktop"], **vary)
    assert answers(player_of(run), "user-agent", ["desktop", "a newer SDK"]) == [2, 1]


@pytest.mark.parametrize("template", ["authorization: Bearer {}", "x-api-key: {}", "cookie: theme=dark; sid={}"])
def test_credentials_are_told_apart_once_they_have_been_paired(store, body, template):
    name, value = template.split(": ")
    ann, bob, todays_ann, todays_bob = (value.format(uuid.uuid5(uuid.NAMESPACE_DNS, who).hex) for who in "abcd")
    player = player_of(recorded(store, name, [ann, bob, ann, bob], bodies=[{"user": 1}, {"user": 2}, BODY, BODY]))
    assert answers(player, name, [todays_bob], {"user": 2}) == [2]
    assert answers(player, name, [todays_bob, todays_ann], body) == [4, 3]


@pytest.mark.parametrize("dummy", ["Bearer dummy", ""])
def test_one_dummy_or_none_stands_for_all_credentials(store, dummy):
    player = player_of(recorded(store, "authorization", ["Bearer first", "Bearer second", "Bearer third"]))
    assert (answers(player, "authorization", [dummy] * 3), player.report().headers) == ([1, 2, 3], {})


def test_a_request_with_a_credential_gets_the_step_that_had_one(store, body):
    player = player_of(recorded(store, "authorization", ["", "Bearer first"]))
    assert answers(player, "authorization", ["Bearer dummy", ""], body) == [2, 1]


@given(st.lists(st.sampled_from(["north", "south", "", ID_1, ID_2]), min_size=1, max_size=8), st.randoms())
def test_in_any_order_each_value_gets_its_own_answers(tmp_path_factory, values, pick):
    player = player_of(recorded(Store(tmp_path_factory.mktemp("store")), "x-shop", values))
    asked = pick.sample(values, len(values))
    got = answers(player, "x-shop", asked, pick.choice([BODY, b'{"query":"orders"}']))
    assert [values[number - 1] for number in got] == asked


@pytest.mark.parametrize(
    ("query", "then", "now", "matches"),
    [
        ("api_key=x&st={}", "CA", "NY", False),
        ("api_key=x&expires={}", "2026", "2027", False),
        ("api_key=x&se={}", "1", "2", False),
        ("api_key=x&X-Amz-Date={}", "1", "2", False),
        ("sv=2024-11-04&sig=Zm9vYmFyYmF6cXV4MTIzNDU2Nzg5MA%3D%3D&se={}", "2026-01-01", "2026-01-02", True),
        ("X-Amz-Signature=0a1b&X-Amz-Date={}", "20260101T000000Z", "20260102T000000Z", True),
        ("X-Amz-Signature=0a1b&st={}", "CA", "NY", False),
        ("AWSAccessKeyId=x&Signature=Zm9vYmFyYmF6cXV4MTIz&Expires={}", "1700000000", "1800000000", True),
    ],
)
def test_what_changes_with_a_signature_is_exempt_only_in_a_presigned_url(store, query, then, now, matches):
    url = "https://files.example.test/a?" + query
    player = player_of(write_run(store, "r", [(b"", b"1")], url=url.format(then), method="GET"))
    assert (ask(player, b"", url=url.format(now), method="GET") == b"1") is matches


@pytest.mark.parametrize("kept", [{}, {"anthropic-version": ["**REDACTED**"], "x-amz-target": ["DUMMY"]}])
def test_a_header_that_a_cassette_filtered_out_is_unknown(store, kept):
    run = imported(store, vcrpy(({"headers": kept}, {})))
    for name in ("anthropic-version", "x-amz-target"):
        player = player_of(run)
        assert ask(player, ASKED.encode(), **with_header(name, "today")) == ANSWER.encode()
        assert player.report().headers == {name: 1}
    assert isinstance(ask(player_of(run), ASKED.encode(), **with_header("range", "bytes=1-")), Miss)
    run = imported(store, vcrpy(({"headers": {"anthropic-version": ["1"]}}, {})), "kept")
    assert isinstance(ask(player_of(run), ASKED.encode(), **with_header("anthropic-version", "2")), Miss)
