"""A redacted run still replays rightly, and says what was taken out."""

import base64
import json
import random

import pytest

from support.provider import model
from support.runs import write_run
from support.secrets import CARD, EMAIL, KEY
from wiretape_store.redaction import Level, Policy

OTHER = "bo.berg@example.org"
OFF = Policy(Level.OFF)

AGENT = """
import sys, openai
client = openai.OpenAI(base_url=sys.argv[1], api_key="dummy")
messages = [{"role": "user", "content": sys.argv[2]}]
for _ in range(2):
    stream = client.chat.completions.create(model="m", messages=messages, stream=True)
    messages.append({"role": "assistant", "content": "".join(c.choices[0].delta.content or "" for c in stream)})
print(messages[-1]["content"])
"""


def test_an_echoed_address_comes_back_and_one_first_seen_in_an_answer_is_a_placeholder(sh, provider):
    provider.answer = lambda call: model(
        call, ["Wrote ann", ".lee", "@exam", "ple.c", "om, cc bo.berg@", "example.org"]
    )
    agent = (*sh.python(AGENT), provider.https, f"Mail {EMAIL} about card {CARD}")
    live = sh("record", "r", "--", *agent).ok()
    assert live.out == f"Wrote {EMAIL}, cc {OTHER}\n"
    assert EMAIL.encode() in provider.calls[1].body
    assert "credit_card" in live.err
    assert not any(part in sh.stored_bytes() for part in (b".lee", b"bo.berg", b"4242 "))
    assert sh("replay", "r", "--require-all", "--", *agent).ok().out.startswith(f"Wrote {EMAIL}, cc [redacted:email:")
    assert "step 1: email at request $.messages[0].content" in sh("show", "r").ok().out
    changed = sh("replay", "r", "--report", "report.json", "--", *agent[:-1], f"Mail {OTHER} about card {CARD}")
    assert changed.status == 3
    assert "bo.berg" not in changed.err + (sh.folder / "report.json").read_text()


def test_two_people_and_two_cards_never_share_an_answer_and_two_keys_are_ambiguous(sh, provider):
    provider.answer = lambda call: call.reply(
        {"for": call.json()[0], "n": len(provider.calls)}, headers=[("x-to", EMAIL)]
    )
    bodies = [[EMAIL], [OTHER], [CARD], ["4111 1111 1111 1111"], [KEY], [KEY + "2"]]
    with sh.tap("record", "r") as tap:
        live = [tap.ask(f"{provider.https}/{EMAIL}", body) for body in bodies]
    assert "ambiguous: steps 5, 6" in tap.done.err
    with sh.tap("replay", "r") as tap:
        again = [tap.ask(f"{provider.https}/{EMAIL}", bodies[at]) for at in (1, 0, 3, 2, 5, 4)]
    assert again[:4] == [live[at] for at in (1, 0, 3, 2)]
    assert [got.json() for got in again[4:]] == [{"for": KEY + "2", "n": 5}, {"for": KEY, "n": 6}]
    assert "ambiguous: steps 5, 6" in tap.done.ok().err


def test_a_value_that_later_proves_to_be_a_credential_is_scrubbed_and_the_run_replays(sh, provider):
    issued, chosen = "issued-0123456789abcdef", "chosen-0123456789abcdef"
    provider.answer = lambda call: call.reply({"session": issued, "pad": "long enough to be an object " * 400})

    def client(tap, mine):
        session = tap.ask(provider.https + "/login", {"mine": mine}).json()["session"]
        headers = {"Authorization": f"Bearer {session}", "X-Api-Key": mine}
        return tap.ask(f"{provider.https}/use/{session}", {"again": session}, headers).status

    with sh.tap("record", "r") as tap:
        client(tap, chosen)
    assert "scrubbed 2 places" in tap.done.ok().err
    assert b"0123456789abcdef" not in sh.stored_bytes()
    with sh.tap("replay", "r", "--reuse") as tap:
        assert client(tap, chosen) == 200
        assert tap.ask(provider.https + "/login", {"mine": "two words, not a token"}).status == 400


def test_a_key_in_a_body_replays_with_a_dummy_but_not_with_other_words(sh, provider):
    def client(tap, key, said=None):
        return tap.ask(provider.https, [f"my key is {said or key}."], {"x-api-key": key}).status

    with sh.tap("record", "r") as tap:
        client(tap, KEY)
    with sh.tap("replay", "r", "--reuse") as tap:
        assert [client(tap, key) for key in (KEY, "dummy", "another-0123456789abcdef")] == [200] * 3
        assert client(tap, "dummy", "not_configured_on_this_machine") == 400


@pytest.mark.slow
def test_a_body_too_large_to_keep_is_redacted_and_matched(sh, provider):
    image = base64.b64encode(random.Random(1).randbytes(14_000_000)).decode()

    def client(tap, person):
        return tap.ask(provider.https, {"image": image, "note": f"words {image[:9000]} for {person}", "n": 1})

    with sh.tap("record", "r") as tap:
        live = client(tap, EMAIL)
    assert b"ann.lee" not in sh.stored_bytes()
    with sh.tap("replay", "r") as tap:
        assert (client(tap, OTHER).status, client(tap, EMAIL)) == (400, live)


def test_a_run_keeps_its_rules_and_a_store_its_salt(sh, provider):
    (sh.folder / "wiretape.toml").write_text("redact = 'strict'\nredact-pattern = ['E\\d{4}']\n")
    curl = ("--", "curl", "-sd", "E1234 at 203.0.113.9", provider.http)
    live = [sh("record", name, *curl).ok().out for name in "ab"]
    (sh.folder / "wiretape.toml").write_text("")
    assert not any(value in sh.stored_bytes() for value in (b"E1234", b"203.0.113.9"))
    assert len({sh.store.open(name).steps[0].request.body.sha256 for name in "ab"}) == 1
    assert sh("replay", "a", *curl).ok().out == live[0]


def test_a_tag_key_is_never_stored_and_replay_asks_for_it(sh, provider):
    curl, secret = ("--", "curl", "-sd", EMAIL, provider.http), {"WIRETAPE_TAG_KEY": "hunter2"}
    sh("record", "r", *curl, env=secret).ok()
    assert b"hunter2" not in sh.stored_bytes()
    sh("replay", "r", *curl, env=secret).ok()
    for env, cause in (({}, "is not set"), ({"WIRETAPE_TAG_KEY": "x"}, "another value")):
        done = sh("replay", "r", *curl, env=env)
        assert (done.status, cause in done.err) == (2, True)


def test_redact_tightens_a_run_and_verify_finds_what_is_left(sh):
    long = f"write to {EMAIL} " + "and so on " * 2000
    for name, body in (("a", [long]), ("b", [long]), ("clean", ["hello"])):
        write_run(sh.store, name, [(body, {"k": KEY if name == "a" else ""})], policy=OFF, url="http://a.test/")
    found = sh("verify", "--secrets")
    assert (found.status, "a: api_key at step 1 response $.k" in found.out, KEY in found.out) == (1, True, False)
    assert (
        "redacted 1 api_key, 1 email\nwiretape: these runs still hold the same values: b\n"
        in sh("redact", "a").ok().err
    )
    assert "deleted 1 object" in sh("redact", "b").ok().err
    assert "nothing more" in sh("redact", "b").ok().err
    assert b"ann.lee" not in sh.stored_bytes()
    sh("verify", "--secrets").ok()
    sh("replay", "a", "--", "curl", "-sd", json.dumps([long]), "http://a.test/").ok()


def test_verify_finds_a_secret_in_an_object_that_no_run_uses(sh):
    write_run(sh.store, "r", [(f"{KEY} {'and so on ' * 2000}".encode(), b"")], policy=OFF)
    write_run(sh.store, "r", [(b"", b"")])
    found = sh("verify", "--secrets")
    assert (found.status, "which no run uses" in found.out) == (1, True)


def test_a_placeholder_on_its_way_to_a_live_service_is_pointed_out(sh, provider):
    write_run(sh.store, "r", [])
    done = sh("replay", "r", "--on-miss", "live", "--", "curl", "-sd", "[redacted:api_key]", provider.http).ok()
    assert "goes live with a placeholder" in done.err


def test_who_is_asking_counts_or_is_reported(sh, provider):
    user = "123e4567-e89b-12d3-a456-426614174000"
    people = [{"X-User": EMAIL}, {"X-User": OTHER}]
    with sh.tap("record", "r") as tap:
        live = [tap.ask(provider.https + "/me", headers=headers) for headers in people]
        for token in "ab":
            tap.ask(f"{provider.https}/{user}", headers={"Authorization": token, "Cookie": f"user_id={user}"})
    assert "ambiguous: steps 3, 4 " in tap.done.err
    assert sh.store.open("r").steps[2].request.url.endswith(user)
    with sh.tap("replay", "r") as tap:
        assert [tap.ask(provider.https + "/me", headers=headers) for headers in people[::-1]] == live[::-1]
