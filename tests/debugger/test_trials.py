"""`check` and `bisect`, which run the agent again and again."""

import sys
from xml.etree import ElementTree

import pytest

from support.provider import nonce
from support.runs import write_run
from wiretape_store.format.run_header import RunHeader
from wiretape_store.sidecars import approval
from wiretape_store.writing.writer import RunWriter

AGENT = """
import json, os, sys, urllib.request
prompt, turns, status = open("plan").read().split()
for turn in range(int(turns)):
    body = {"model": "m", "messages": [{"role": "user", "content": f"{prompt} {turn}"}]}
    request = urllib.request.Request(os.environ["MODEL"], json.dumps(body).encode())
    print(json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"])
sys.exit(int(status))
"""


def answering(provider, content, tool=""):
    def answer(call):
        calls = [{"id": nonce(), "type": "function", "function": {"name": tool, "arguments": "{}"}}] * bool(tool)
        message = {"role": "assistant", "content": content(call.json()["messages"][0]["content"]), "tool_calls": calls}
        call.reply({"id": "c", "choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})

    provider.answer = answer


def record(sh, provider, name, plan):
    """Each run has a folder of its own, with its plan in it."""
    sh.env["MODEL"] = f"{provider.https}/v1/chat/completions"
    (folder := sh.folder / name).mkdir()
    (folder / "plan").write_text(plan)
    sh("record", name, "--", *sh.python(AGENT), cwd=folder)
    return folder / "plan"


def test_check_names_the_first_divergence_of_each_run_and_stays_offline(sh, provider):
    for name, today in {"same": "a 2 7", "prompt": "b\x01 2 7", "shorter": "a 1 7", "status": "a 2 0"}.items():
        record(sh, provider, name, "a 2 7").write_text(today)
    write_run(sh.store, "bare", [])
    (sh.folder / "wiretape.toml").write_text('[replay]\non-miss = "live"\n')
    calls = len(provider.calls)
    done = sh("check", "-j", "2", "--json", "--junit", "out/junit.xml", "--reset", "echo x >> resets")
    found = {run["name"]: (run["status"], run["step"], run["path"]) for run in done.json()["runs"]}
    assert found == {
        "bare": ("skipped", None, None),
        "prompt": ("failed", 1, "$.messages[0].content"),
        "same": ("passed", None, None),
        "shorter": ("failed", 2, None),
        "status": ("failed", None, None),
    }
    assert (done.status, len(provider.calls), (sh.folder / "resets").read_text()) == (1, calls, "x\n" * 4)
    suite = ElementTree.parse(sh.folder / "out/junit.xml").find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "skipped")] == ["5", "3", "1"]
    assert suite.find("testcase[@name='status']/failure").text == "the exit status changed from 7 to 0"
    assert sh("check", "nothing*").status == 2


@pytest.mark.slow
def test_with_a_live_model_other_words_pass_and_other_tools_fail(sh, provider):
    answering(provider, lambda _: nonce(), "count")
    record(sh, provider, "r", "a 1 0").write_text("reworded 1 0")
    sh("check", "--live-model").ok()
    answering(provider, lambda _: nonce(), "delete_all")
    done = sh("check", "--live-model")
    assert (done.status, "delete_all" in done.out, len(provider.calls), sh.store.names()) == (1, True, 3, ["r"])
    (sh.folder / "r/plan").write_text("a 1 0")
    provider.answer = lambda call: call.reply({"error": {"message": "Incorrect API key"}}, 401)
    for done in (sh("check", "--live-model"), sh("bisect", "r", "--test", "false")):
        assert (done.status, "could not be asked: 401" in done.out + done.err) == (2, True), done


def test_a_command_from_elsewhere_runs_only_once_it_is_approved(sh):
    command = (sys.executable, "-c", "open('ran', 'w')", "eve@shop.example.org")
    header = RunHeader(command=command, folder="..")
    assert approval.hold(sh.store, header)
    writer = RunWriter(sh.store, "r", header)
    approval.hold_anyway(sh.store, writer.header)
    writer.close(1, 0)
    sh("redact", "r", "--redact-pattern", "import|-c$x").ok()
    held = sh("check")
    assert (held.status, "wiretape check r --approve" in held.out) == (2, True)
    assert not (sh.folder / "ran").exists()
    assert "1 passed" in sh("check", "--approve").ok().out
    assert (sh.folder / "ran").exists()
    assert not approval.hold(sh.store, sh.store.header("r"))


def test_a_run_that_hangs_fails_at_the_timeout(sh):
    RunWriter(sh.store, "r", RunHeader(command=("sleep", "999"))).close(1, 0)
    done = sh("check", "--timeout", "0.5")
    assert (done.status, "still running after 0.5 s" in done.out) == (1, True)


def test_bisect_finds_the_step_in_few_forks_and_says_when_there_is_none(sh, provider):
    answering(provider, lambda asked: "wrong" if asked == "a 4" else "fine")
    record(sh, provider, "r", "a 7 0")
    answering(provider, lambda _: "fine")
    found = sh("bisect", "r", "--json", "--max-trials=3", "--test", "! grep -q wrong").ok().json()
    assert (found["step"], [attempt["at"] for attempt in found["attempts"]]) == (5, [None, 4, 6, 5])
    assert [(each["step"], each["passed"], each["trials"]) for each in found["steps"]] == [
        (4, 1, 1),
        (5, 1, 1),
        (6, 0, 1),
    ]
    assert (found["sure"], found["alternatives"][0]["step"], "--max-trials" in found["advice"]) == (False, 6, True)
    agent = ("--", sys.executable, "../agent.py")
    done = sh("bisect", "r", "--test", 'test "$WIRETAPE_EXIT_STATUS" = 0', *agent, cwd=sh.folder / "r")
    assert (done.status, "does not reproduce" in done.out) == (1, True)
    record(sh, provider, "short", "a 1 0")
    done = sh("bisect", "short", "--max-trials=1", "--test", "false")
    assert (done.out.startswith("unsure"), "  step 1: 0 of 1 passed\n" in done.out) == (True, True)
    assert (done.status, "from every step" in done.out, sh.store.names()) == (1, True, ["r", "short"])
