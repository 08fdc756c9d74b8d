"""A fork's edits, through the real SDKs. Every conversation is two steps: a tool call, then the last words."""

import pytest

from support.provider import Provider, nonce
from support.sdk_loops import LOOPS
from support.shell import Shell
from wiretape_calls.reading import read_prompt
from wiretape_protocols.providers import write_answer
from wiretape_protocols.providers.call import Part, PartKind

FIRST = range(1, 2 * len(LOOPS), 2)


def model(call):
    url = f"http://provider{call.target}"
    prompt = read_prompt("POST", url, call.body)
    done = any(part.kind is PartKind.TOOL_RESULT for message in prompt.messages for part in message.parts)
    part = Part(PartKind.TEXT, "recorded") if done else Part(PartKind.TOOL_CALL, '{"n": 1}', "count", f"call_{nonce()}")
    wire = write_answer(prompt, url, [part], nonce())
    call.stream(wire.chunks, wire.headers)


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    sh, provider = Shell(tmp_path_factory.mktemp("edits")), Provider()
    provider.answer = model

    def talk(*words):
        with sh.tap(*words) as tap:
            url = f"{tap.url}/http/127.0.0.1:{provider.port}"
            said = [loop(url, f"question {number}", streamed) for number, (loop, streamed) in enumerate(LOOPS)]
        tap.done.ok()
        return said

    assert talk("record", "r") == [[("count", {"n": 1}), "recorded"]] * len(LOOPS)
    provider.stop()
    return talk


def test_edited_answers_reach_every_sdk_and_the_fork_replays_by_itself(talk):
    inserts = [f'--insert={step}=verify:{{"n": 7}}' for step in FIRST]
    carried_on = talk("fork", "r", "--offline", "--as", "inserted", *inserts)
    assert carried_on == [[("verify", {"n": 7}), ("count", {"n": 1}), "recorded"]] * len(LOOPS)
    assert talk("replay", "inserted", "--require-all") == carried_on

    edits = [
        edit
        for step in FIRST
        for edit in (f'--call={step}=count:{{"n": 2}}', f"--call={step}=verify", f"--say={step + 1}=Þökk, {step}")
    ]
    scripted = talk(
        "fork", "r", "--offline", "--as", "scripted", *edits, *(f"--fail={step}=429" for step in FIRST[::2])
    )
    assert scripted == [[("count", {"n": 2}), ("verify", {}), f"Þökk, {step}"] for step in FIRST]
    assert talk("replay", "scripted", "--require-all") == scripted
