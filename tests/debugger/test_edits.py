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
    results = [part for message in prompt.messages for part in message.parts if part.kind is PartKind.TOOL_RESULT]
    said = "surprised" if any("Þrjú" in part.text for part in results) else "recorded"
    part = Part(PartKind.TEXT, said) if results else Part(PartKind.TOOL_CALL, '{"n": 1}', "count", f"call_{nonce()}")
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
        talk.said = tap.done.ok().err
        return said

    assert talk("record", "r") == [[("count", {"n": 1}), "recorded"]] * len(LOOPS)
    talk.sh, talk.provider = sh, provider
    yield talk
    provider.stop()


def test_edited_answers_reach_every_sdk_and_the_fork_replays_by_itself(talk):
    calls = len(talk.provider.calls)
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
    assert len(talk.provider.calls) == calls


def test_a_replaced_result_reaches_the_model_from_every_sdk_and_the_fork_replays_by_itself(talk):
    surprised = talk("fork", "r", "--as", "told", *(f"--result={step + 1}:count=Þrjú" for step in FIRST))
    assert surprised == [[("count", {"n": 1}), "surprised"]] * len(LOOPS)
    assert talk.said.count("AWS will refuse") == 1
    assert f"live, with {len(LOOPS)} tool results replaced" in talk.said
    assert (
        "from step 2 on, the model was told the text of --result in place of what count" in talk.sh("show", "told").out
    )
    shown = talk.sh("show", "told", "2").ok().out
    assert shown.index("[tool result count] Þrjú") < shown.index("The agent sent:\n  ('count', {'n': 1})")
    assert "Þrjú" not in talk.sh("show", "told", "2", "--request").ok().out
    assert len(talk.sh("show", "told", "--json").json()["replaced_results"]) == len(LOOPS)
    assert talk.sh("diff", "r", "told", "--json").json()["first_difference"]["b"] == "Þrjú"
    calls = len(talk.provider.calls)
    assert talk("replay", "told", "--require-all") == surprised
    assert len(talk.provider.calls) == calls
