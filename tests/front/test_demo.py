import json
import re
import signal
import sys

import pytest

from support import warm
from support.shell import eventually
from wiretape.demo import agent, walkthrough
from wiretape_protocols.errors import WiretapeError


def answers(done):
    return re.findall(r"agent: +(.*reference.*)", done.out)


@pytest.mark.cold
def test_the_demo_tells_its_story_whatever_the_user_has_set_and_leaves_nothing(sh, provider):
    (sh.folder / "wiretape.toml").write_text("no-such-key = 1")  # Above the temporary folder too.
    before = set(sh.folder.rglob("*"))
    proxies = dict.fromkeys(("HTTPS_PROXY", "https_proxy", "ALL_PROXY", "OPENAI_BASE_URL"), provider.http)
    settings = {"WIRETAPE_STORE": str(sh.store.root), "WIRETAPE_BLOCK": "*", "PYTHONIOENCODING": "ascii"}
    done = sh("demo", env=proxies | settings).ok()

    assert re.findall(r"\$ wiretape (\w+)", done.out) == ["record", "show", "replay", "replay", "record", "replay"]
    live, replayed, noisy, tolerated = answers(done)
    assert (live, noisy) == (replayed, tolerated)
    assert re.search(r"drift, 6 differences tolerated:\s+duration \(3\).*\s+fresh id \(3\)", done.out)
    assert "7 hits, 0 misses" in done.out
    assert "wiretape ui" in done.out
    assert "differs at $.messages[0].content" in done.out
    assert done.err == ""
    assert provider.connections == 0
    assert set(sh.folder.rglob("*")) == before


@pytest.mark.slow
def test_a_named_store_keeps_the_latest_run_and_answers_vary(sh):
    first, second = (sh("demo", "--store", "recordings").ok() for _ in range(2))
    assert answers(first)[0] != answers(second)[0]
    assert list(sh.store.names()) == [walkthrough.RUN]
    assert b"demo-key-" not in sh.stored_bytes()

    steps = sh.store.open(walkthrough.RUN).steps
    assert [step.response.status for step in steps] == [200, 200, 200, 200, 503, 200, 200]
    assert b"buyer@" not in sh.stored_bytes()
    decision, *_, tool, stream = (step.response.body for step in steps)
    assert json.loads(decision.read())["choices"][0]["finish_reason"] == "tool_calls"
    assert json.loads(decision.read())["usage"]["total_tokens"] > 0
    assert json.loads(tool.read())["reference"] in answers(second)[0]
    assert len(stream.chunks) > 1
    assert re.search(r"R-\w+", answers(second)[0])[0].encode() in stream.read()
    assert b'"completion_tokens"' in stream.read()


def test_the_demo_fails_when_a_command_does(sh):
    (sh.folder / "file").touch()
    done = sh("demo", "--store", "file/store")
    assert done.status == 2
    assert "the demo failed: wiretape record exited with 2, not 0" in done.err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "complaint"),
    [
        (lambda source: source + "print(os.urandom(8).hex())\n", "printed something else in the replay"),
        (lambda source: source.replace('"content": PROMPT', '"content": "Be kind."'), "exited with 0, not 3"),
    ],
    ids=["the output differs", "the miss does not come"],
)
def test_the_demo_checks_what_it_claims(tmp_path, monkeypatch, edit, complaint):
    edited = tmp_path / "agent.py"
    with open(agent.__file__) as source:
        edited.write_text(edit(source.read()))
    monkeypatch.setattr(agent, "__file__", str(edited))
    monkeypatch.setattr(sys, "executable", warm.python())
    with pytest.raises(WiretapeError, match=complaint):
        walkthrough.walk_through(None)


@pytest.mark.cold
def test_a_stopped_demo_removes_its_folder(sh):
    with sh.start("demo") as demo:
        eventually(lambda: list((sh.folder / "tmp").glob("*/recordings")))
        demo.terminate()
        demo.communicate(timeout=30)
    assert demo.returncode == 128 + signal.SIGTERM
    assert list((sh.folder / "tmp").iterdir()) == []
