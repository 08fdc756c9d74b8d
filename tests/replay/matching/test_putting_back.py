"""A replayed agent gets the values that it would have had, wherever replay can know them."""

import base64
import hashlib
import json

import pytest

from support.conversations import CHAT, calls, result, says, turn, user
from support.playing import ask, player_of
from support.provider import sse
from support.runs import JSON, write_run
from support.secrets import PEM
from wiretape_calls.search import search
from wiretape_protocols.patterns import compile_bytes
from wiretape_replay.matching.miss import Miss
from wiretape_replay.matching.tolerance.drift import Tolerance
from wiretape_store.redaction import Level, Policy
from wiretape_store.upkeep.verify import verify_runs
from wiretape_store.writing.rewrite import redact_run

MADE_UP = "jane@acme.io"
CODE = f'assert "{MADE_UP}".split("@")[0] == "jane"'
TEXT = (("content-type", "text/plain"),)


def key(seed):
    return "sk-" + "proj-" + hashlib.sha256(seed.encode()).hexdigest()[:40]


def at_rest(run):
    bodies = b"".join(body.read() for step in run.steps for body in step.bodies)
    return bodies.decode() + repr([(step.request, step.response, step.served_as) for step in run.steps])


def reading(*contents):
    ids = [f"call_{number}" for number in range(len(contents))]
    asked = {"role": "assistant", "tool_calls": [calls("read", {}, each)["tool_calls"][0] for each in ids]}
    return [user("Copy them"), asked, *(result(content, each) for content, each in zip(contents, ids, strict=True))]


def written(answer):
    return json.loads(json.loads(answer)["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"])["text"]


FILES = {
    "env": lambda seed: f"OPENAI_API_KEY={key(seed)}\nOTHER_API_KEY={key(seed + '2')}\nOWNER=ann@example.com\n",
    "json": lambda seed: json.dumps({"password": f'p"w\\{seed}-1234', "private_key": PEM.replace("TUlJ", seed * 4)}),
    "code": lambda seed: f'KEY = "{PEM.replace("TUlJ", seed * 4)}"'.replace("\n", "\\n"),
    "pem": lambda seed: PEM.replace("TUlJ", seed * 4) + "\n",
    "url": lambda seed: f"postgres://ann:p%40ss{seed}word1@db/shop?x=1 and card 4242 4242 4242 4242",
}


@pytest.mark.parametrize("today", ["a", "b"])
@pytest.mark.parametrize("file", FILES.values(), ids=FILES)
def test_a_file_that_is_written_back_has_todays_values(store, file, today):
    run = write_run(store, "r", [turn(reading(file("a")), calls("write", {"text": file("a") + "DEBUG=1"}))])
    assert "[redacted:" in run.steps[0].response.body.read().decode()
    player = player_of(run)
    assert written(ask(player, turn(reading(file(today)), says(""))[0], url=CHAT)) == file(today) + "DEBUG=1"
    assert player.report().placeholders == ()


def test_each_secret_follows_its_result_into_another_order(store):
    first, second = (f"API_KEY={key(seed)}" for seed in "ab")
    run = write_run(store, "r", [turn(reading(first, second), calls("write", {"text": second}))])
    *asked, one, two = reading(f"API_KEY={key('c')}", f"API_KEY={key('d')}")
    assert written(ask(player_of(run), turn([*asked, two, one], says(""))[0], url=CHAT)) == f"API_KEY={key('d')}"


def test_a_dummy_is_put_back_for_the_key_that_it_stands_for(store):
    def exchange(own, other):
        text = f"OPENAI_API_KEY={own}\nOTHER_API_KEY={other}"
        return (
            turn(reading(text), calls("write", {"text": text}))[:2],
            (*JSON, ("authorization", f"Bearer {own}")),
            text,
        )

    (recorded, headers, _), (today, todays_headers, text) = exchange(key("a"), key("b")), exchange("dummy", key("c"))
    run = write_run(store, "r", [recorded], url=CHAT, headers=headers)
    assert written(ask(player_of(run), today[0], url=CHAT, headers=todays_headers)) == text


def test_a_placeholder_that_was_served_is_reported_and_named_by_a_later_miss(store):
    player = player_of(write_run(store, "r", [({"id": 1}, {"owner": "ann@example.com"}), ({"user": "ann"}, {})]))
    assert b"[redacted:email:" in ask(player, {"id": 1})
    assert player.report().placeholders == (("r", 1, "email", "response $.owner"),)
    message = ask(player, {"user": "[redacted"}).message
    assert "step 1 had a placeholder" in message
    assert "--redact-keep '$.owner' or --redact secrets" in message


def test_a_value_that_was_in_a_url_before_it_was_a_credential_still_matches(store):
    value = hashlib.sha256(b"session").hexdigest()[:32]
    first, second = {"url": f"https://h.test/a?s={value}"}, {"headers": (("cookie", f"session={value}"),)}
    run = write_run(store, "r", [(b"", b"1", first), (b"", b"2", second)])
    assert value not in at_rest(run)
    player = player_of(run)
    assert isinstance(ask(player, b"", url="https://h.test/a?s=short"), Miss)
    assert (ask(player, b"", **first), ask(player, b"", **second)) == (b"1", b"2")


@pytest.mark.parametrize("tolerance", [Tolerance.NONE, Tolerance.NOISE])
@pytest.mark.parametrize("is_in_url", [True, False])
def test_a_step_that_took_an_unknown_value_for_a_credential_is_named(store, is_in_url, tolerance):
    def asking(value):
        return (b"", {"url": f"https://h.test/a?doc={value}"}) if is_in_url else ({"doc": value}, {})

    value = hashlib.sha256(b"session").hexdigest()[:32]
    (body, head), signed_in = asking(value), {"headers": (("cookie", f"session={value}"),)}
    run = write_run(store, "r", [(body, b"1", head), (b"", b"2", signed_in)])
    guessing, knowing = (player_of(run, tolerance=tolerance) for _ in range(2))
    other, others_head = asking("quarterly_report_2024_final")
    assert ask(guessing, other, **others_head) == b"1"
    assert [each["step"] for each in guessing.report().to_json()["stand_ins"]] == [1]
    assert (ask(knowing, b"", **signed_in), ask(knowing, body, **head)) == (b"2", b"1")
    assert knowing.report().stand_ins == ()


@pytest.mark.parametrize(
    "sent",
    [
        {"Name": "/shop/db", "Type": "SecureString", "Value": "maple7!"},
        {"Name": "/shop/db", "Value": "maple7!", "Type": "SecureString"},
        {"KeyId": "alias/shop", "Plaintext": "maple7!"},
        {"kind": "Secret", "stringData": {"conn": "maple7!"}},
        {"host": "smtp.example", "user": "ann", "pass": "maple7!"},
    ],
)
def test_a_request_matches_itself_when_one_field_shows_another_to_be_secret(store, sent):
    run = write_run(store, "r", [(sent, b"1")])
    assert "maple" not in at_rest(run)
    assert ask(player_of(run), sent) == b"1"


def streamed(text):
    deltas = ({"tool_calls": [{"index": 0, "function": {"arguments": text[at : at + 5]}}]} for at in range(0, 99, 5))
    return tuple(sse({"choices": [{"index": 0, "delta": delta}]}) for delta in deltas)


@pytest.mark.parametrize("answer", [calls("write", {"text": CODE}), says(f"Try:\n```python\n{CODE}\n```\nDone.")])
def test_an_address_that_the_model_made_up_for_its_code_stays(store, answer):
    first, second = turn([user("Test it")], answer), turn([user("Test it"), answer, user("Go on")], answer)
    player = player_of(write_run(store, "r", [first, second]))
    assert [json.loads(ask(player, each[0], url=CHAT)) for each in (first, second)] == [first[1], second[1]]
    assert player.report().placeholders == ()
    assert [verdict.problems for verdict in verify_runs(store, ["r"], Policy())] == [()]
    redact_run(store, "r", Policy(Level.STRICT))
    assert MADE_UP not in at_rest(store.open("r"))


def test_so_does_one_that_was_streamed(store):
    request, arguments = turn([user("Test it")], says(""))[0], json.dumps({"text": CODE})
    run = write_run(
        store,
        "r",
        [(request, streamed(arguments))],
        url=CHAT,
        response_headers=(("content-type", "text/event-stream"),),
    )
    events = [json.loads(line[5:]) for line in ask(player_of(run), request, url=CHAT).splitlines() if line]
    assert (
        "".join(each["choices"][0]["delta"]["tool_calls"][0]["function"]["arguments"] for each in events) == arguments
    )


IN_CODE = calls("write", {"text": CODE})
IMAGE = {"type": "image_url", "image_url": {"url": "https://h.test/card.png"}}


@pytest.mark.parametrize(
    ("exchanges", "policy"),
    [
        ([turn([user("Hi")], says(f"Write to {MADE_UP}.\n```\nls\n```"))], Policy()),
        ([turn([user(f"I am {MADE_UP}")], IN_CODE)], Policy()),
        ([({}, {"owner": MADE_UP}), turn([user("Hi")], IN_CODE)], Policy()),
        ([turn([user("Hi")], IN_CODE, tools=[{"type": "web_search_preview"}])], Policy()),
        ([turn([user("Hi")], IN_CODE, web_search_options={})], Policy()),
        ([turn([user("Hi")], IN_CODE, model="sonar-pro")], Policy()),
        ([turn([user([IMAGE])], IN_CODE)], Policy()),
        ([turn([user("Hi")], IN_CODE)], Policy(Level.STRICT)),
        ([({}, {"tool_calls": [{"arguments": CODE}]})], Policy()),
    ],
)
def test_an_address_that_may_be_someones_goes(store, exchanges, policy):
    assert MADE_UP not in at_rest(write_run(store, "r", exchanges, policy))


def test_a_tools_parameter_called_document_is_no_source_of_addresses(store):
    schema = {"properties": {"document": {"type": "string"}, "prompt": {"description": "x"}, "images": {"items": {}}}}
    tools = [{"type": "function", "function": {"name": "write", "parameters": schema}}]
    assert MADE_UP in at_rest(write_run(store, "r", [turn([user("Hi")], IN_CODE, tools=tools)]))


FILE = b"Name: shop\nAuthor-email: Ann <ann@example.com>\n"
SIGNED_IN = (("authorization", "Bearer abc"),)


def get(path, body, headers=(), **more):
    return (
        b"",
        body,
        {"url": f"https://h.test/{path}", "method": "GET", "headers": headers, "response_headers": TEXT} | more,
    )


@pytest.mark.parametrize(
    ("before", "path", "headers", "stays"),
    [
        ([get("simple/", f"sha256={hashlib.sha256(FILE).hexdigest()}".encode())], "a.whl.metadata", SIGNED_IN, True),
        ([get("index", base64.b64encode(hashlib.sha512(FILE).digest()))], "a.txt", (), True),
        ([get("tree", {"path": "a.txt", "size": len(FILE)})], "a.txt", (), True),
        ([get("a.txt", b"", method="HEAD", response_headers=(("content-length", str(len(FILE))),))], "a.txt", (), True),
        ([], "README.md", (), True),
        ([], f"v2/shop/blobs/sha256:{hashlib.sha256(FILE).hexdigest()}", (), True),
        ([], "README.md", SIGNED_IN, False),
        ([], "a.txt", (), False),
        ([get("a.txt", FILE, response_headers=(("content-length", str(len(FILE))),))], "a.txt", (), False),
        ([get("tree", {"path": "a.txt", "size": len(FILE)})], "a.txt", SIGNED_IN, False),
    ],
)
def test_a_published_file_is_served_whole(store, before, path, headers, stays):
    run = write_run(store, "r", [*before, download := get(path, FILE, headers)])
    served = ask(player_of(run), b"", url=download[2]["url"], method="GET", headers=headers)
    assert (served == FILE, "ann@example.com" in at_rest(run)) == (stays, stays)


def jwt(**claims):
    parts = (json.dumps(part).encode() for part in ({"alg": "RS256", "kid": "k1"}, claims))
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in (*parts, b"signature" * 9))


def test_a_jwt_is_served_as_one_that_decodes_and_still_says_who_is_asking(store):
    def me(token):
        return {"headers": (("authorization", f"Bearer {token}"),)}

    tokens = {name: jwt(exp=1900000000, sub=f"user-{name}", profile={"name": name.title()}) for name in ("ann", "bob")}
    logins = [({"user": number}, {"access_token": token}) for number, token in enumerate(tokens.values())]
    run = write_run(store, "r", [*logins, (b"", b"1", me(tokens["ann"])), (b"", b"2", me(tokens["bob"]))])
    assert not any(word in at_rest(run) for word in ("user-ann", "Ann", *tokens["ann"].split(".")))
    player = player_of(run)
    ann, bob = (json.loads(ask(player, {"user": number}))["access_token"] for number in (0, 1))
    claims = json.loads(base64.urlsafe_b64decode(ann.split(".")[1] + "=="))
    assert (claims["exp"], claims["sub"], claims["profile"]) == (1900000000, "redacted", {"name": "redacted"})
    assert (ask(player, b"", **me(bob)), ask(player, b"", **me(ann))) == (b"2", b"1")
    assert [(each.step, each.rule) for each in player.report().placeholders] == [(1, "jwt"), (2, "jwt")]


@pytest.mark.parametrize(
    ("answer", "read"),
    [
        (lambda data: {"name": "projects/1/secrets/a/versions/1", "payload": {"data": data}}, ("payload", "data")),
        (lambda data: {"kind": "Secret", "data": {"conn": data}}, ("data", "conn")),
    ],
)
def test_a_secret_in_base64_is_served_as_one_that_decodes_and_is_known_when_decoded(store, answer, read):
    secret = hashlib.sha256(b"vault").hexdigest()[:24]
    run = write_run(store, "r", [(b"", answer(base64.b64encode(secret.encode()).decode())), ({"with": secret}, b"2")])
    assert secret not in at_rest(run)
    player = player_of(run)
    decoded = base64.b64decode(json.loads(ask(player, b""))[read[0]][read[1]], validate=True).decode()
    assert ask(player, {"with": decoded}) == b"2"
    assert [each.step for each in player.report().placeholders] == [1]


@pytest.mark.parametrize("value", ["hunter2xyz", "q8Zk3vX0pL7mT2wRq8Zk3vX0"])
def test_a_value_that_the_model_was_told_in_clear_is_put_back_where_it_names_it(store, value):
    asked, text = user(f"Put\n{value} in the file"), f"DB_PASSWORD={value}"
    first = turn([asked], answer := calls("write", {"text": text}))
    second = turn([asked, answer, user("Go on")], says("Done"))
    player = player_of(write_run(store, "r", [first, second]))
    assert written(ask(player, first[0], url=CHAT)) == text
    assert json.loads(ask(player, second[0], url=CHAT)) == second[1]
    assert (player.report().placeholders, player.report().stand_ins) == ((), ())


@pytest.mark.parametrize(
    "exchange",
    [
        turn([user("Choose a password")], calls("write", {"text": "DB_PASSWORD=maple7otter"})),
        turn([user("See maple7otters")], calls("write", {"text": "DB_PASSWORD=maple7otter"})),
        turn([user("maple7otter DB_PASSWORD=maple7otter")], calls("write", {"text": "DB_PASSWORD=maple7otter"})),
        ({"user": "maple7otter"}, {"note": "DB_PASSWORD=maple7otter"}),
    ],
)
def test_any_other_password_in_an_answer_is_not_kept(store, exchange):
    assert write_run(store, "r", [exchange]).steps[0].served_as == ()


@pytest.mark.parametrize(("card", "stays"), [("4242424242424242", True), ("5425233430109903", False)])
def test_a_published_test_card_in_the_models_code_stays(store, card, stays):
    exchange = turn([user("Test it")], calls("write", {"text": f'assert luhn("{card}")'}))
    assert (card in written(ask(player_of(write_run(store, "r", [exchange])), exchange[0], url=CHAT))) == stays


def test_a_number_that_is_served_as_zero_is_reported(store):
    text = json.dumps({"password": 12345678})
    exchange = turn(reading(text), calls("write", {"text": text}))
    player = player_of(write_run(store, "r", [exchange]))
    assert written(ask(player, exchange[0], url=CHAT)) == '{"password": 0}'
    [served] = player.report().placeholders
    assert served.place.endswith(".text.password (a number)")


@pytest.mark.parametrize(
    ("example", "path", "is_listed", "stays"),
    [
        ("postgres://ann:maple7otter@db", "a.whl.metadata", True, True),
        ("postgres://ann:maple7otter@db", "a.whl.metadata", False, False),
        ("postgres://ann:maple7otter@db", "settings.txt", True, False),
        (key("a"), "a.whl.metadata", True, False),
    ],
)
def test_an_example_password_stays_only_in_a_file_with_every_sign_of_being_public(
    store, example, path, is_listed, stays
):
    file = f"Name: shop\n\nConnect with {example}\n".encode()
    index = get("simple/", hashlib.sha256(file * is_listed).hexdigest().encode())
    run = write_run(store, "r", [index, download := get(path, file)])
    assert (ask(player_of(run), b"", url=download[2]["url"], method="GET", headers=()) == file) == stays


def test_grep_finds_an_address_that_the_run_keeps(store):
    run = write_run(store, "r", [turn([user("Hi")], IN_CODE)])
    assert [(hit.step, hit.where) for hit in search(run, compile_bytes(MADE_UP))] == [(1, "answer")]
