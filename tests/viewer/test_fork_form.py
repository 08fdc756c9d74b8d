"""The Fork form keeps what was typed, and its command does what the form says, in whichever folder it is run."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.conversations import calls, record, refund, result, says, turn, user
from support.provider import model
from support.shell import eventually
from support.viewing import shown
from wiretape.settings.profiles import parse_profile
from wiretape.settings.rule_tables import parse_table
from wiretape_replay.tap.client_certs import ClientCert

AGENT = """
import json, os, subprocess, urllib.request
messages = [{"role": "user", "content": "Is it paid?"}]
while True:
    body = json.dumps({"model": "m", "messages": messages}).encode()
    request = urllib.request.Request(os.environ["MODEL"], body, {"Content-Type": "application/json"})
    messages.append(said := json.load(urllib.request.urlopen(request))["choices"][0]["message"])
    if not said.get("tool_calls"):
        break
    for call in said["tool_calls"]:
        arguments = json.loads(call["function"]["arguments"])
        output = subprocess.check_output(["basename", "/orders/unpaid"], text=True) if arguments == {} else arguments
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(output)})
print(said["content"])
"""


def repeat_the_results(call):
    """A model that calls one tool twice, and then says what it was told."""
    told = [each["content"] for each in call.json()["messages"] if each["role"] == "tool"]
    if told:
        return model(call, [json.dumps(told)])
    both = calls("look_up", {}, "a")["tool_calls"] + calls("look_up", {"order": 2}, "b")["tool_calls"]
    return call.reply({"choices": [{"index": 0, "message": {"role": "assistant", "tool_calls": both}}]})


@pytest.fixture
def recorded(sh, provider):
    """Run `r`, whose agent lies in a folder of its own: a model call, a recorded command, and a model call."""
    provider.answer = repeat_the_results
    sh.env["MODEL"] = f"{provider.http}/v1/chat/completions"
    (folder := sh.folder / "the agent's $(folder)").mkdir()
    (folder / "agent.py").write_text(AGENT)
    sh("record", "r", "--tool", "basename", "--", sh.interpreter, "agent.py", cwd=folder).ok()
    return folder


def command_in(form, words):
    expect(command := form.locator(".fork-command:not([inert]) .command code")).to_contain_text(words)
    return command.text_content()


def told_when_run(sh, command):
    """What the model is told of the tools, when the command is pasted into a shell in another folder."""
    (elsewhere := sh.folder / "elsewhere").mkdir(exist_ok=True)
    path = {"PATH": f"{os.path.dirname(sh.interpreter)}:{os.environ['PATH']}"}
    return sh.run("sh", "-c", command, env=path, cwd=elsewhere, stdin=subprocess.DEVNULL).ok().json()


def test_a_new_line_in_an_argument_reaches_the_agent_and_the_form_outlasts_other_tabs(sh, recorded, visit):
    form = shown(page := visit("run/r/1/fork"), "1/fork")
    form.get_by_label("Arguments").last.fill('{\n  "note": "one\n  two\tthree"\n}')
    form.get_by_role("button", name="Remove").first.click()
    for key, place in [("2", "1/raw"), ("End", "3/raw"), ("Home", "1/raw"), ("4", "1/fork")]:
        page.keyboard.press(key)
        shown(page, place)
    (told,) = told_when_run(sh, command_in(form, "three"))
    assert json.loads(told) == {"note": "one\n  two\tthree"}


def test_a_tools_result_is_edited_at_its_step_at_its_row_or_as_a_recorded_tool(sh, recorded, visit):
    typed = "paid: it's <b>$(touch owned)</b>\nin full"
    form = shown(visit("run/r/3/fork"), "3/fork")
    form.get_by_label("Gets").select_option("result")
    form.locator(".field:has(.caption) textarea").last.fill(typed)
    assert told_when_run(sh, command_in(form, "--result '3:2=paid")) == ['"unpaid\\n"', typed]

    form = shown(visit("run/r/tool-1-1/fork"), "tool-1-1/fork")
    expect(form.get_by_label("Result")).to_have_value('"unpaid\\n"')
    form.get_by_label("Result").fill("paid")
    command_in(form, "--result 3:1=paid")

    form = shown(visit("run/r/2/fork"), "2/fork")
    expect(form.locator("textarea")).to_have_value("unpaid\n")
    form.locator("textarea").fill(typed)
    assert json.loads(told_when_run(sh, command_in(form, "--say '2=paid"))[0]) == typed
    assert not list(sh.folder.rglob("owned"))


def test_the_command_needs_no_more_rules_than_the_viewer_was_given(sh, recorded, provider, visit):
    (recorded / "agent.py").write_text(AGENT.replace('"model": "m"', '"model": "m", "it\'s": 1, "seed": 2'))
    rule = parse_table('host = "127.0.0.1", path = "/v1/chat", ignore = "$.seed"')
    form = shown(visit("run/r/3/fork", ignore=('$["it\'s"]',), rule=(rule,)), "3/fork")
    form.get_by_label("Says").fill('"Forked."')
    recorded_calls = len(provider.calls)
    assert told_when_run(sh, command_in(form, "Forked.")) == "Forked."
    assert len(provider.calls) == recorded_calls


def test_the_command_carries_each_rule_and_certificate(store, visit):
    record(store, "r", refund())
    rules = {"unordered": ("$.tools",), "ignore_query": ("t",), "match_header": ("x-a",), "ignore_header": ("x-b",)}
    tls = {"upstream_ca": Path("ca.pem"), "client_cert": (ClientCert("*.test", Path("me.pem")),)}
    form = shown(visit("run/r/2/fork", **rules, **tls), "2/fork")
    assert shlex.split(command_in(form, "--say"))[7:] == [
        *("--unordered", "$.tools", "--ignore-query", "t", "--match-header", "x-a", "--ignore-header", "x-b"),
        *("--upstream-ca", str(Path.cwd() / "ca.pem"), "--client-cert", f"*.test={Path.cwd() / 'me.pem'}"),
    ]
    widths = [form.get_by_label(label).bounding_box()["width"] for label in ("Folder", "Says")]
    assert widths[0] == widths[1]
    options = form.locator(".command .option")
    assert set(options.evaluate_all("(all) => all.map((each) => each.getClientRects().length)")) == {1}


def test_the_fork_of_a_bundle_outlasts_the_viewer(sh, recorded, page):
    sh("export", "r", "-o", bundle := recorded / "theirs.wiretape").ok()
    sh.store.path("r").unlink()
    with sh.start("ui", bundle, "--no-open", "--ready-file", "ready.json") as ui:
        try:
            eventually((sh.folder / "ready.json").exists)
            page.goto(json.loads((sh.folder / "ready.json").read_text())["url"] + "/3/fork")
            (form := shown(page, "3/fork")).get_by_label("Says").fill('"From a bundle."')
            command = command_in(form, "From a bundle.")
        finally:
            ui.terminate()
    assert told_when_run(sh, command) == "From a bundle."
    assert sh.store.names() == ["r-fork-1"]


def test_results_without_ids_are_told_apart(store, visit):
    def contents(*turns):
        return {"contents": [{"role": role, "parts": parts} for role, parts in turns]}

    asked, url = ("user", [{"text": "Compare."}]), {"url": "https://api.example.test/v1beta/models/m:generateContent"}
    both = [{"functionCall": {"name": "weather", "args": {"city": city}}} for city in ("Oslo", "Rome")]
    results = [{"functionResponse": {"name": "weather", "response": {"degrees": n}}} for n in (4, 24)]
    first = contents(asked), {"candidates": [{"content": {"role": "model", "parts": both}}]}, url
    record(store, "r", [first, (contents(asked, ("model", both), ("user", results)), {"candidates": []}, url)])
    form = shown(visit("run/r/tool-1-2/fork"), "tool-1-2/fork")
    expect(form.get_by_label("Result")).to_have_value('{"degrees":24}')
    form.get_by_label("Result").fill("rain")
    command_in(form, "--result 2:2=rain")


def test_the_form_starts_at_a_fresh_answer_where_the_recorded_one_cannot_be_written(store, visit):
    request, _, options = turn([user("Hi")], says(""))
    patch = {"type": "custom_tool_call", "call_id": "c", "name": "apply_patch", "input": "*** Begin Patch"}
    responses = {"url": "https://api.example.test/v1/responses"}
    exchanges = [
        (request, {"error": {"message": "Slow down"}}, options | {"status": 429}),
        ({"model": "m", "input": "Hi"}, {"object": "response", "status": "completed", "output": [patch]}, responses),
    ]
    record(store, "r", exchanges)
    for step in (1, 2):
        form = shown(visit(f"run/r/{step}/fork"), f"{step}/fork")
        command_in(form, f"--at {step}")
        expect(form.get_by_label("Tolerate")).to_have_value("none")


def test_an_untouched_line_end_stays_as_it_was(store, visit):
    record(store, "r", [turn([user("Hi"), calls("read", {}), result("a")], says("one\r\ntwo"))])
    form = shown(visit("run/r/1/fork"), "1/fork")
    form.get_by_label("Says").fill("one\nthree")
    assert "\\015" in command_in(form, "three")


def test_errors_speak_of_the_forms_fields(store, visit):
    record(store, "r", refund(), command=("agent",), folder="../gone")
    form = shown(visit("run/r/1/fork", tolerate="tools", mask=("a b",), profile=(parse_profile("codex"),)), "1/fork")
    expect(form.get_by_label("Tolerate")).to_have_value("tools")
    form.get_by_label("Tolerate").select_option("noise")
    command_in(form, "--tolerate noise --mask 'a b' --profile codex -- agent")
    expect(form.locator(".notice")).to_contain_text(["The model was not offered look_up", "Fill in Folder"])
    for label, typed, words in [("Arguments, as JSON", "{", "not JSON"), ("Tool", "a b", "a name without spaces")]:
        form.get_by_label(label, exact=True).fill(typed)
        expect(form.locator(".fork-command:not([inert])")).to_contain_text(words)
        expect(form.locator(".fork-command")).not_to_contain_text("--")
