"""What the timeline and the story say of a step, beyond its name."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from support.conversations import CHAT, calls, record, refund, says, turn, user
from support.provider import openai_events
from support.responses import Agent, Responses
from support.viewing import opened, shown
from support.workspaces import Project
from wiretape_store.redaction import Level, Policy

SSE = (("content-type", "text/event-stream"),)


def labels(page, key):
    return page.locator(f'[data-key="{key}"] .badge')


def ending_with(reason, text):
    request, reply, options = turn([user(f"Go on until {reason}")], says(text))
    reply["choices"][0]["finish_reason"] = reason
    return request, reply, options


@pytest.mark.parametrize("where", ["served", "exported"])
def test_an_answer_that_was_cut_or_filtered_says_so(store, page, visit, tmp_path, where):
    asked, events = {"model": "m", "messages": [user("Hi")], "stream": True}, tuple(openai_events(["one ", "two"]))
    streamed = {"url": CHAT, "response_headers": SSE}
    exchanges = [
        (asked, events, streamed),
        (asked, events[:2], streamed),
        ending_with("content_filter", ""),
        ending_with("length", "The total is"),
    ]
    opened(page, visit, store, tmp_path, record(store, "r", exchanges), where)
    for step, said in {4: ["cut off"], 3: ["filtered"], 2: ["cut off"], 1: []}.items():
        expect(labels(page, step)).to_have_text(said)
    expect(labels(page, 4)).to_have_attribute("title", "The answer reached a token limit (length)")
    expect(page.locator(".chapter p")).to_contain_text(["2 answers cut off, 1 answer filtered", "cut off The total is"])


def test_an_answer_that_a_guardrail_changed_is_labelled(store, visit):
    url = "https://bedrock-runtime.us-east-1.amazonaws.com/model/anthropic.claude-sonnet-4/invoke"
    asked = {"anthropic_version": "bedrock-2023-05-31", "max_tokens": 9, "messages": [user("Hi")]}
    said = {"type": "message", "content": [{"type": "text", "text": "Sorry."}], "stop_reason": "end_turn"}
    answers = (said | {"amazon-bedrock-guardrailAction": action} for action in ("INTERVENED", "NONE"))
    record(store, "r", [(asked, answer, {"url": url}) for answer in answers])
    page = visit("run/r")
    expect(labels(page, 1)).to_have_text(["filtered"])
    expect(page.locator(".entry .badge")).to_have_count(1)


def test_only_an_answer_with_a_value_that_no_request_showed_is_labelled_for_its_placeholder(store, visit):
    shop = {"url": "https://shop.example.test/customers"}
    cookie = (("set-cookie", "session=8f14e45fceea167a5a36dedd4bea2543"),)
    exchanges = [
        turn([user("Write to ann@example.com")], says("I wrote to ann@example.com")),
        ({}, {"email": "bob@example.com"}, shop),
        ({}, {"done": True}, shop | {"response_headers": cookie}),
        turn([user("Make up a buyer")], calls("add", {"email": "made.up@example.com"})),
    ]
    run = record(store, "r", exchanges, redaction=Policy(Level.STANDARD))
    assert all(step.redactions for step in run.steps)
    page = visit("run/r")
    expect(labels(page, 2)).to_have_text(["placeholder"])
    expect(page.locator(".entry .badge")).to_have_count(1)


def test_an_accepted_step_and_a_recorded_tool_are_labelled(store, visit):
    tool = ({"arguments": {"order": 17}}, {"value": 64}, {"url": "http://tool.invalid/function/total"})
    run, writer = record(store, "old", [*refund(), tool]), record(store, "r", [], close=False)
    writer.copy(replace(run.step(1), accepted=True))
    writer.copy(run.step(2))
    writer.copy(run.step(3))
    writer.close(3_000_000)
    page = visit("run/r")
    expect(labels(page, 1)).to_have_text(["accepted"])
    expect(labels(page, 2)).to_have_count(0)
    expect(labels(page, 3)).to_have_text(["recorded"])


def test_a_tool_that_changed_files_is_marked_and_a_rename_is_one(sh, provider, store, page, visit, tmp_path):
    Project(sh, provider).record("ls", "echo a > '<b>one'; mv cart.py two", flags=("--workspace", "."))
    for where in ("served", "exported"):
        opened(page, visit, store, tmp_path, store.open("r"), where)
        expect(labels(page, "tool-2-1")).to_have_text(["2 files"])
        expect(labels(page, "tool-2-1")).to_have_attribute("title", "Changed by this tool:\n<b>one\ntwo")
        expect(labels(page, "tool-1-1")).to_have_count(0)


def test_calls_on_a_websocket_are_counted_as_calls(sh, store, provider, visit):
    Responses(provider)
    with sh.tap("record", "r") as tap:
        said = Agent(provider.https).over_a_socket(tap)
    shown(page := visit("run/r"), "1.5/")
    expect(page.locator(".chapter p")).to_contain_text(["5 model calls (on 1 WebSocket), using", said])
    expect(page.locator(".headline .facts")).to_contain_text("Steps1with 5 calls")
    page.locator('[data-key="1.2"]').click()
    shown(page, "1.2/")
