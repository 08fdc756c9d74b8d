"""What examples/README.md says happens."""

import json
from pathlib import Path

import pytest

from support.provider import nonce

AGENT = Path(__file__).parents[2] / "examples" / "weather_agent.py"


def packing_model(call):
    last = call.json()["messages"][-1]
    if last["role"] == "tool":
        message = {"content": f"Pack for {last['content']}. {nonce()}"}
    else:
        function = {"name": "forecast", "arguments": json.dumps({"city": "Bergen"})}
        message = {"content": None, "tool_calls": [{"id": f"call_{nonce()}", "type": "function", "function": function}]}
    call.reply({"id": "c", "model": "m", "choices": [{"index": 0, "message": {"role": "assistant"} | message}]})


@pytest.fixture
def recorded(sh, provider):
    (sh.folder / "wiretape.toml").touch()  # Hides any above the temporary folder.
    provider.answer = packing_model
    sh.env |= {"OPENAI_BASE_URL": provider.https + "/v1", "OPENAI_API_KEY": "dummy"}
    live = sh("record", "packing", "--", sh.interpreter, AGENT, env={"OPENAI_API_KEY": "dummy-for-recording"}).ok()
    provider.stop()
    return live


def test_the_agent_replays_with_the_provider_gone_and_misses_on_a_change(sh, recorded):
    assert recorded.out.startswith("forecast(Bergen): 9 C, rain all day\nPack for 9 C, rain all day. ")
    again = sh("replay", "packing", "--", sh.interpreter, AGENT).ok()
    assert again.out == recorded.out
    assert "2 hits, 0 misses" in again.err

    asked = sh("replay", "packing", "--", sh.interpreter, AGENT, "And for Oulu?")
    assert asked.status == 3
    assert "step 1, which differs at $.messages[1].content" in asked.err

    edited = sh("replay", "packing", "--", *sh.python(AGENT.read_text().replace("rain all day", "sleet")))
    assert edited.status == 3
    assert "step 2, which differs at $.messages[3].content" in edited.err
