"""Forks, `check` and `bisect` on an agent whose tools never print the same twice, in another folder."""

import json
import os

import pytest

from support.provider import nonce

AGENT = """
import json, os, random, urllib.request
def run(name, arguments):
    if name == "start":
        return f"started job_{os.urandom(6).hex()} in {os.getcwd()}, took {random.uniform(1, 9):.2f}s"
    if name == "poll":
        assert arguments["folder"] == os.getcwd() and arguments["job"] in messages[2]["content"]
        return f"HTTP 503 at {os.getcwd()}/build" if os.environ.get("OUTAGE") else "HTTP 200"
    return f"saved, took {random.uniform(1, 9):.2f}s"
messages = [{"role": "user", "content": "Build it."}]
while True:
    request = urllib.request.Request(os.environ["MODEL"], json.dumps({"model": "m", "messages": messages}).encode())
    messages.append(said := json.load(urllib.request.urlopen(request))["choices"][0]["message"])
    if not said["tool_calls"]:
        raise SystemExit(print(said["content"]))
    for call in said["tool_calls"]:
        result = run(call["function"]["name"], json.loads(call["function"]["arguments"]))
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
"""


def model(last_tool="save"):
    """It calls start, poll and one more tool, and then says whether all went well."""

    def answer(call):
        messages = call.json()["messages"]
        results = [message["content"] for message in messages if message["role"] == "tool"]
        words = results[0].replace(",", "").split() if results else [""] * 4
        plan = [("start", {}), ("poll", {"job": words[1], "folder": words[3]}), (last_tool, {})][len(results) :]
        calls = [
            {"id": nonce(), "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
            for name, arguments in plan[:1]
        ]
        went_wrong = "503" in "".join(results[1:2]) or '"discard"' in json.dumps(messages)
        message = {"role": "assistant", "content": "gave up" if went_wrong else "built", "tool_calls": calls}
        call.reply({"id": "c", "choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})

    return answer


@pytest.fixture
def agent(sh, provider):
    provider.answer = model()
    sh.env["MODEL"] = f"{provider.https}/v1/chat/completions"
    for name in ("recorded", "today", "tomorrow"):
        (sh.folder / name).mkdir()
    return ("--", *sh.python(AGENT))


def test_a_fork_tells_the_model_the_recorded_outage_in_todays_folder_and_replays_in_a_third(sh, provider, agent):
    sh("record", "r", *agent, cwd=sh.folder / "recorded", env={"OUTAGE": "1"}).ok()
    today = os.path.realpath(sh.folder / "today")
    assert sh("fork", "r", "--at=4", "--as=f", "--tolerate=tools", *agent, cwd=today).ok().out == "gave up\n"
    messages = provider.calls[-1].json()["messages"]
    assert messages[4]["content"] == f"HTTP 503 at {today}/build"
    assert json.loads(messages[3]["tool_calls"][0]["function"]["arguments"])["job"] in messages[2]["content"]
    assert b"/recorded" not in provider.calls[-1].body
    assert sh("diff", "r", "f", "--tolerate=noise").status == 0
    calls = len(provider.calls)
    replayed = sh("replay", "f", "--tolerate=noise", "--require-all", *agent, cwd=sh.folder / "tomorrow")
    assert (replayed.ok().out, len(provider.calls)) == ("gave up\n", calls)


@pytest.mark.slow
def test_bisect_blames_the_result_of_a_tool_that_was_down(sh, agent):
    sh("record", "r", *agent, env={"OUTAGE": "1"}).ok()
    found = sh("bisect", "r", "--tolerate=tools", "--max-trials=3", "--test", "grep -q built", *agent).ok()
    assert "a tool's result is to blame" in found.out
    assert "step 3 carries the result of poll\n    recorded  HTTP 503 at " in found.out
    assert "    today     HTTP 200\n" in found.out
    assert "  step 3, with today's tool results: 1 of 1 passed\n  step 3: 0 of 1 passed\n" in found.out
    left = sh("bisect", "r", "--tolerate=noise", "--json", "--test", "grep -q built", *agent)
    assert (left.status, [(each["step"], each["tool"]) for each in left.json()["results"]]) == (3, [(3, "poll")])


@pytest.mark.skipif(not os.environ.get("WIRETAPE_TEST_CLIENTS"), reason="run by scripts/test --clients")
def test_a_tools_result_is_still_blamed_when_the_first_fork_with_todays_fails_by_bad_luck(sh, provider, agent):
    sh("record", "r", *agent, env={"OUTAGE": "1"}).ok()
    asked = []

    def answer(call):
        """A fork with today's results is one that first asks at step 3, and tells of no outage."""
        messages = call.json()["messages"]
        is_todays = len(messages) == 5 and messages[4]["content"] == "HTTP 200" and asked[-1:] != [3]
        is_unlucky = is_todays and "unlucky" not in asked
        asked.append("unlucky" if is_unlucky else len(messages))
        model("discard" if is_unlucky else "save")(call)

    provider.answer = answer
    found = sh("bisect", "r", "--tolerate=tools", "--json", "--test", "grep -q built", *agent).ok().json()
    assert (found["outcome"], found["step"], found["sure"]) == ("tool result", 3, True)
    (todays,) = (each for each in found["steps"] if each["todays_results"])
    assert todays["trials"] - todays["passed"] == 1


@pytest.mark.slow
def test_each_trial_tolerates_noise_and_bisect_still_blames_the_models_own_mistake(sh, provider, agent):
    provider.answer = model("discard")
    sh("record", "r", *agent).ok()
    assert [sh("check", *flags).status for flags in ([], ["--tolerate=noise"])] == [1, 0]
    sh("check", "--live-model", "--arguments", "--tolerate=noise").ok()
    provider.answer = model()
    flags = ("--tolerate=noise", "--json", "--max-trials=3")
    found = sh("bisect", "r", *flags, "--test", "grep -q built", *agent).ok().json()
    assert (found["outcome"], found["step"], "results" in found) == ("found", 3, False)


@pytest.mark.parametrize(("is_a_clone", "runs_in"), [(True, "today"), (False, "recorded")])
def test_check_runs_in_the_users_clone_and_not_in_the_one_that_recorded(sh, agent, is_a_clone, runs_in):
    for name in ("recorded", "today"):
        (sh.folder / name / "app").mkdir()
        git = ["git", "-C", name, "-c", "user.name=t", "-c", "user.email=t@example.test"]
        sh.run(*git, "init").ok()
        if is_a_clone and name == "today":
            sh.run(*git, "pull", "../recorded").ok()
        else:
            sh.run(*git, "commit", "--allow-empty", "-m", name).ok()
    sh(
        "record",
        "r",
        "--",
        *sh.python(AGENT.replace("import", "open('ran', 'w').close()\nimport", 1)),
        cwd=sh.folder / "recorded/app",
    ).ok()
    (sh.folder / "recorded/app/ran").unlink()
    sh("check", "--tolerate", "noise", cwd=sh.folder / "today").ok()
    assert list(sh.folder.glob("*/app/ran")) == [sh.folder / runs_in / "app/ran"]
