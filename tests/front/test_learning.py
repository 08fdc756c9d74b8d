"""Rules from the command line and the configuration, `learn`, and marks."""

import pytest

from support.runs import write_run
from support.secrets import EMAIL

AGENT = """
import json, os, sys, tempfile, time, urllib.request, uuid
def ask(body):
    return urllib.request.urlopen(sys.argv[1], json.dumps(body).encode()).read()
ask({"prompt": f"Today is {os.environ['DAY']}. {sys.argv[2]}"})
ask({"prompt": f"Job {uuid.uuid4()} in {os.getcwd()}/src", "timestamp": time.time()})
"""


@pytest.fixture
def agent(sh, provider):
    words = (*sh.python(AGENT), provider.http)
    for folder in ("then/deeper", "now"):
        (sh.folder / folder).mkdir(parents=True)
    sh("record", "r", "--", *words, "Be brief.", env={"DAY": "2026-04-12"}, cwd=sh.folder / "then/deeper").ok()
    provider.stop()
    sh.env["DAY"] = "2026-04-13"
    return words


def test_learn_finds_the_rules_and_writes_them(sh, agent):
    (sh.folder / "wiretape.toml").write_text("# mine\r\n[replay]\r\nrequire-all = true", newline="")
    now = {"cwd": sh.folder / "now"}
    done = sh("learn", "r", "--write", "--reset", "echo >> trials", "--", *agent, "Be brief.", **now).ok()
    rules = {line for line in done.out.splitlines() if line.startswith("--")}
    assert rules == {"--mask date", "--mask uuid", "--mask path", "--ignore '$.timestamp'"}
    assert (sh.folder / "now/trials").read_text() == "\n" * 3
    assert (sh.folder / "wiretape.toml").read_text().startswith("# mine\n")
    again = sh("replay", "r", "--mask", "time", "--", *agent, "Be brief.", **now).ok()
    assert "1 hit needed --mask date" in again.err


def test_learn_does_not_explain_away_a_change_of_wording(sh, agent):
    done = sh("learn", "r", "--write", "--", *agent, "Be kind.")
    assert (done.status, "real change" in done.err, (sh.folder / "wiretape.toml").read_text()) == (3, True, "")


TOOLS_AGENT = """
import json, os, random, sys, time, urllib.request
tools = random.sample([{"type": "function", "function": {"name": f"tool_{n}"}} for n in range(12)], 12)
turns = [{"role": "user", "content": f"Fix the project in {os.getcwd()}"}]
results = [f"3 passed in {random.uniform(1, 99):.3f}s"] * 10
if sys.argv[2] != "plain":
    results[3] = f"{sys.argv[2]} sheep\\nlucky number {random.randrange(10**9)} today"
for number, result in enumerate([*results, ""]):
    body = {"model": "m", "messages": turns} | ({} if sys.argv[2] == "plain" else {"tools": tools})
    query = "" if sys.argv[2] == "plain" else f"?_={time.time_ns() // 1000}"
    url = f"{sys.argv[1]}/v1/chat/completions{query}"
    urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), {"content-type": "application/json"}))
    call = {"id": f"call_{number}", "type": "function", "function": {"name": "tool_1", "arguments": "{}"}}
    turns.append({"role": "assistant", "tool_calls": [call]})
    turns.append({"role": "tool", "tool_call_id": call["id"], "content": result})
"""


def recorded_elsewhere(sh, provider, word):
    """The agent's command without its last word, and the options that run it in a fresh folder."""
    words = (*sh.python(TOOLS_AGENT), provider.http)
    for folder in ("then", "now"):
        (sh.folder / folder).mkdir()
    sh("record", "r", "--", *words, word, cwd=sh.folder / "then").ok()
    provider.stop()
    return words, {"cwd": sh.folder / "now"}


def test_an_agent_that_needs_only_tolerance_runs_once_and_gets_no_pattern(sh, provider):
    agent, now = recorded_elsewhere(sh, provider, "plain")
    done = sh("learn", "r", "--write", "--json", "--", *agent, "plain", **now).ok()
    assert done.json() == {"tolerate": "noise", "rules": [], "unexplained": None, "trials": 1}
    assert (sh.folder / "wiretape.toml").read_text() == 'tolerate = "noise"\n'


@pytest.mark.slow
def test_learn_takes_what_differs_between_two_replays_and_never_a_tools_changed_result(sh, provider):
    agent, now = recorded_elsewhere(sh, provider, "three")
    lesson = sh("learn", "r", "--write", "--json", "--", *agent, "three", **now).ok().json()
    assert [(rule["kind"], rule["rule"]) for rule in lesson["rules"]] == [
        ("ignore-query", "_"),
        ("unordered", "$.tools"),
        ("mask", r"lucky number (?P<value>\d+) today"),
    ]
    assert (lesson["tolerate"], lesson["trials"]) == ("noise", 4)
    written = (sh.folder / "wiretape.toml").read_text()
    changed = sh("learn", "r", "--write", "--", *agent, "four", **now)
    assert (changed.status, changed.out, (sh.folder / "wiretape.toml").read_text()) == (3, "", written)
    assert "nearest is step 5" in changed.err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--ignore", "user"), "not a JSONPath"),
        (("--mask", "(?<=a)b"), "not an RE2 pattern"),
        (("--rule", "hots = 'a'"), "a table of host"),
        (("--profile", "nobody"), "--profile takes one of"),
    ],
)
def test_a_wrong_rule_is_named(sh, flags, cause):
    write_run(sh.store, "r", [])
    done = sh("replay", "r", *flags, "--", "true")
    assert (done.status, cause in done.err) == (2, True)


def test_marks_join_the_timeline_redacted_and_are_harmless_in_replay(sh, provider):
    mark = f"""curl -sf $WIRETAPE_URL/_wiretape/marks -d '{{"name": "routed", "to": "{EMAIL}"}}'"""
    wrong = "curl -sf $WIRETAPE_URL/_wiretape/marks -d x"
    script = f"curl -s {provider.http}/a; {mark} && curl -s {provider.http}/b && ! {wrong}"
    sh("record", "r", "--", "sh", "-c", script).ok()
    rows = sh("show", "r").ok().out.split("WHAT HAPPENED\n")[1].splitlines()
    assert [rows[0][-8:], rows[2][-8:]] == ["/a → 200", "/b → 200"]
    assert '{"name":"routed","to":"[redacted:email:' in rows[1]
    assert '{"recorded":false}' in sh("replay", "r", "--require-all", "--", "sh", "-c", script).ok().out


def test_the_alias_for_localhost_is_recorded_as_localhost(sh, provider):
    with sh.tap("record", "r") as tap:
        live = tap.ask(f"https://loopback.test:{provider.port}/a")
    assert provider.calls[0].header("host") == f"localhost:{provider.port}"
    with sh.tap("replay", "r", "--reuse") as tap:
        assert tap.ask(provider.https + "/a") == tap.ask(f"https://loopback.test:{provider.port}/a") == live
