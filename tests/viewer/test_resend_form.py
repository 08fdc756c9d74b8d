"""The Resend form loses neither what was typed nor what was paid for."""

import json
import re
import threading

import pytest
from playwright.sync_api import expect

from support.conversations import record, refund
from support.provider import model, openai_events
from support.responses import KEY, Agent, Responses
from support.runs import add_step
from support.shell import eventually
from support.viewing import shown
from wiretape_store.format.run_header import RunHeader
from wiretape_store.writing.writer import RunWriter


@pytest.fixture
def form(sh, store, provider, visit, monkeypatch):
    """For step 2 of a run whose provider speaks TLS, with its key in the viewer's environment."""
    monkeypatch.setenv("OPENAI_BASE_URL", f"{provider.https}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-key-1234")
    record(store, "r", refund(url=f"{provider.https}/v1/chat/completions", seed=2**53 + 1))
    return shown(visit("run/r/2/resend", upstream_ca=sh.provider_ca), "2/resend")


def send(form):
    form.locator(".plan:not([inert])").get_by_role("button", name="Send").click()


def test_the_form_and_its_answer_outlast_another_tab_and_another_step(form, provider, page):
    release = threading.Event()
    provider.answer = lambda call: release.wait(20) and model(call, ["Paid for."])
    form.get_by_label("System").fill("Be strict.")
    send(form)
    page.get_by_role("link", name="Raw").click()
    shown(page, "2/raw")
    release.set()
    for key, place in [("Home", "1/raw"), ("3", "1/resend")]:
        page.keyboard.press(key)
        shown(page, place)
    expect(form.get_by_label("System")).to_have_value("Be fair.")
    page.keyboard.press("End")
    expect(shown(page, "2/resend").get_by_label("System")).to_have_value("Be strict.")
    expect(form.locator(".attempt")).to_contain_text("Paid for.")
    (call,) = provider.calls
    assert call.header("authorization") == "Bearer dummy-key-1234"


def overwrite(store, provider):
    writer = RunWriter(store, "r", RunHeader(), overwrite=True)
    for request, response, options in refund("Recorded again.", url=f"{provider.https}/v1/chat/completions"):
        add_step(writer, request, response, **options)
    writer.close(2_000_000, 0)


def test_answers_that_have_come_and_are_coming_outlast_a_new_recording(form, store, provider, page):
    provider.answer = lambda call: model(call, ["Came before."])
    send(form)
    expect(form.locator(".attempt")).to_contain_text("Came before.")
    release = threading.Event()
    provider.answer = lambda call: release.wait(20) and model(call, ["Came after."])
    send(form)
    eventually(lambda: len(provider.calls) == 2)
    overwrite(store, provider)
    page.get_by_role("link", name="Conversation").click()
    page.get_by_role("button", name="Resend at step 2").click()
    expect((kept := page.get_by_role("dialog")).get_by_role("button", name="Cancel")).to_be_in_viewport()
    release.set()
    expect(kept.locator(".sides > :last-child .card")).to_have_text(["Came after.", "Came before."])
    expect(kept.locator(".sides > :first-child .card")).to_have_text(["Refunded in full."] * 2)
    expect(kept.get_by_role("button", name="Send")).to_have_count(0)


def test_a_form_is_not_sent_to_a_recording_that_its_page_has_not_seen(form, store, provider, page):
    page.route(looks := "**/api/run?*", lambda route: route.fulfill(json={"unchanged": True}))
    try:
        overwrite(store, provider)
        send(form)
        expect(form.locator(".attempt")).to_contain_text('Run "r" was replaced')
    finally:
        page.unroute(looks)
    assert provider.calls == []


def test_an_answer_outlasts_the_run_itself(form, store, provider, page):
    provider.answer = lambda call: model(call, ["Paid for."])
    send(form)
    expect(form.locator(".attempt")).to_contain_text("Paid for.")
    store.path("r").unlink()
    page.get_by_role("link", name="Raw").click()
    expect(page.locator(".pane")).to_contain_text("This cannot be shown")
    page.get_by_role("link", name="Resend").click()
    expect(form.locator(".attempt")).to_contain_text("Paid for.")
    page.get_by_role("link", name="Runs").click()
    expect(page.locator("main")).to_contain_text("No runs yet")
    page.go_back()
    page.get_by_role("button", name="Resend at step 2").click()
    expect(page.get_by_role("dialog")).to_contain_text("Paid for.")


def test_a_slow_answer_does_not_replace_a_later_one(form, provider):
    release = threading.Event()

    def answer(call):
        speed = call.json()["messages"][0]["content"]
        release.wait(20 if speed == "slow" else 0)
        model(call, [f"The {speed} answer."])

    provider.answer = answer
    for speed in ("slow", "quick"):
        form.get_by_label("System").fill(speed)
        send(form)
    expect(form.locator(".attempt")).to_contain_text(["The quick answer.", "Waiting"])
    release.set()
    expect(form.locator(".attempt")).to_contain_text(["The quick answer.", "The slow answer."])


@pytest.mark.parametrize("begun", [[], ["So far"]])
def test_cancel_hangs_up_on_the_provider_and_keeps_what_had_come(form, provider, begun):
    waiting, hung_up = threading.Event(), threading.Event()

    def answer(call):
        if begun:
            call.stream(openai_events(begun)[:1], end=False)
        waiting.set()
        try:
            call.wait_for_hang_up()
        finally:
            hung_up.set()

    provider.answer = answer
    send(form)
    eventually(waiting.is_set)
    form.get_by_role("button", name="Cancel").click()
    expect(form.locator(".attempt .notice")).to_have_text([re.compile("^Cancelled")])
    expect(form.locator(".sides > :last-child .card")).to_have_text(begun)
    eventually(hung_up.is_set)
    expect(form.get_by_role("button", name="Send")).to_be_enabled()


def test_cancel_keeps_reasoning_that_had_no_answer_yet(form, provider):
    waiting, chunk = threading.Event(), {"choices": [{"index": 0, "delta": {"reasoning_content": "Let me think"}}]}

    def answer(call):
        call.stream([f"data: {json.dumps(chunk)}\n\n".encode()], end=False)
        waiting.set()
        call.wait_for_hang_up()

    provider.answer = answer
    send(form)
    eventually(waiting.is_set)
    form.get_by_role("button", name="Cancel").click()
    expect(form.locator(".attempt .reasoning")).to_contain_text("Let me think")


def test_a_long_integer_and_a_new_line_in_an_argument_are_sent_as_typed(form, provider):
    error = {"message": "Provider returned error", "metadata": {"raw": "Out of credit"}}
    provider.answer = lambda call: call.reply({"error": error}, 429)
    expect(form.get_by_label("seed")).to_have_value(str(2**53 + 1))
    form.get_by_label("Assistant").fill('{"note": "one\n  two"}')
    send(form)
    expect(form.locator(".attempt .notice")).to_contain_text("Out of credit")
    (call,) = provider.calls[0].json()["messages"][2]["tool_calls"]
    assert json.loads(call["function"]["arguments"]) == {"note": "one\n  two"}


def test_errors_speak_of_the_forms_fields(form):
    cases = [
        ("seed", "warm", "Text needs double quotes"),
        ("Header", "dummy", "Header takes one line"),
        ("Header", "Host: a", "Header cannot set Host"),
        ("System", "Mail [redacted:email:0123456789abcdef]", "type them in their place"),
    ]
    for label, typed, words in cases:
        before = form.get_by_label(label).input_value()
        form.get_by_label(label).fill(typed)
        expect(form.locator(".plan:not([inert])")).to_contain_text(words)
        expect(form.locator(".plan")).not_to_contain_text("--")
        form.get_by_label(label).fill(before)


def test_a_call_on_a_websocket_is_resent_with_its_whole_conversation(sh, provider, visit):
    stand_in = Responses(provider)
    with sh.tap("record", "r") as tap:
        Agent(provider.https).over_a_socket(tap)
    stand_in.forget()
    form = shown(visit("run/r/1.5/resend", upstream_ca=sh.provider_ca), "1.5/resend")
    form.get_by_label("User").fill("Read it twice.")
    form.get_by_label("Header").fill(f"Authorization: Bearer {KEY}")
    send(form)
    expect(form.locator(".sides > :last-child .card")).to_contain_text("page")
    assert "Read it twice." in str(stand_in.heard)
    assert not stand_in.refused
