"""The main job, with real SDKs over TLS."""

import json

import pytest

AGENT = """
import sys, anthropic, openai
base, question = sys.argv[1:]
messages = [{"role": "user", "content": question}]
gpt = openai.OpenAI(base_url=base + "/v1")
claude = anthropic.Anthropic(base_url=base)
print(gpt.chat.completions.create(model="m", messages=messages).choices[0].message.content)
stream = gpt.chat.completions.create(model="m", messages=messages, stream=True)
print([chunk.choices[0].delta.content for chunk in stream])
print(claude.messages.create(model="m", max_tokens=9, messages=messages).content[0].text)
with claude.messages.stream(model="m", max_tokens=9, messages=messages) as stream:
    print(list(stream.text_stream))
"""

REAL = {"OPENAI_API_KEY": "sk-first-0123456789abcdefghij", "ANTHROPIC_API_KEY": "second-0123456789abcdefghij"}
DUMMY = dict.fromkeys(REAL, "dummy")


def test_sdks_replay_with_the_provider_gone_and_name_a_changed_field(sh, provider):
    agent = (*sh.python(AGENT), provider.https)
    live = sh("record", "refund", "--", *agent, "Refund order 17", env=REAL).ok()
    assert 'recorded 4 steps as "refund"' in live.err
    assert not any(key.encode() in sh.stored_bytes() for key in REAL.values())
    seen = provider.connections

    again = sh("replay", "refund", "--", *agent, "Refund order 17", env=DUMMY).ok()
    assert again.out == live.out
    assert "4 hits, 0 misses, 0 unplayed steps" in again.err

    changed = sh("replay", "refund", "--report", "report.json", "--", *agent, "Refund order 18", env=DUMMY)
    assert changed.status == 3
    assert "openai.BadRequestError" in changed.err
    assert "nearest is step 1, which differs at $.messages[0].content\n" in changed.err
    assert "recorded  Refund order 17\n    received  Refund order 18\n" in changed.err
    assert "wiretape record refund --overwrite -- " in changed.err
    report = json.loads((sh.folder / "report.json").read_text())
    assert (report["hits"], len(report["misses"]), len(report["unplayed"])) == (0, 1, 4)
    assert provider.connections == seen


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_curl_replays_and_its_key_stays_out_of_the_recorded_command(sh, provider, scheme):
    url = getattr(provider, scheme) + "/v1/chat/completions"
    curl = ("curl", "-sSN", "-H", "Authorization: Bearer hunter2", "-d", '{"stream": true}', url)
    live = sh("record", "c", "--", *curl).ok()
    provider.stop()
    assert "[DONE]" in live.out
    assert sh("replay", "last", "--", *curl).ok().out == live.out
    assert b"hunter2" not in sh.stored_bytes()
    run = sh.store.open("c")
    assert (run.header.command[3], run.header.folder) == ("Authorization: Bearer [redacted:credential]", "..")
    assert run.closing.exit_status == 0


WAYS = ["proxy", "absolute", "base-url"]


@pytest.mark.parametrize("recorded_via", WAYS)
def test_a_run_recorded_one_way_replays_every_way(sh, provider, recorded_via):
    url = provider.https + "/a%2Fb?x=1"
    with sh.tap("record", "r") as tap:
        live = tap.ask(url, {"q": 1}, via=recorded_via)
    assert provider.calls[0].target == "/a%2Fb?x=1"
    assert provider.calls[0].header("host") == f"localhost:{provider.port}"
    with sh.tap("replay", "r", "--reuse") as tap:
        assert [tap.ask(url, {"q": 1}, via=via) for via in WAYS] == [live] * 3
    tap.done.ok()


def test_a_miss_fails_the_replay_even_when_the_command_swallows_it(sh, provider):
    sh("record", "r", "--", "curl", "-s", provider.https + "/a").ok()
    twice = f"curl -s {provider.https}/a; curl -s {provider.https}/a; true"
    done = sh("replay", "r", "--", "sh", "-c", twice)
    assert done.status == 3
    assert "used up: recorded 1 time, asked 2 times" in done.err
    assert provider.connections == 1
