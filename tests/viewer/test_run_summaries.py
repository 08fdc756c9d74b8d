"""The list and the top of a run say no more than the run holds: totals, times, the question, errors and models."""

import json

import pytest
from playwright.sync_api import expect

from support import cassettes
from support.conversations import CHAT, record, refund, says, turn, user
from support.provider import openai_events
from support.viewing import opened, shown
from wiretape.viewer.model_names import plain_name
from wiretape.viewer.question import question_in
from wiretape_protocols.providers.call import Message, Part, PartKind, Prompt, Role

FAILING = (b"{}", {"error": "busy"}, {"url": "https://shop.example.test/refunds", "status": 503})


def row(page, name):
    return page.locator(f'.run-row[href="#/run/{name}"]')


def names(page):
    return page.locator(".run-row .name")


@pytest.mark.parametrize("where", ["served", "exported"])
def test_every_total_says_what_it_leaves_out(store, page, visit, tmp_path, where):
    request, reply, options = turn([user("And now?")], says("No."))
    del reply["usage"]
    exchanges = [*refund(), turn([user("Hi")], says("Hi"), model="homemade"), (request, reply, options)]
    opened(page, visit, store, tmp_path, record(store, "r", exchanges), where)
    facts = page.locator(".headline .facts")
    expect(facts).to_contain_text("Tokens in3,000or more")
    expect(facts).to_contain_text("$0.0056without 1 call of unknown price, 1 call that gave no usage")
    expect(page.locator('[data-key="3"]')).to_contain_text("1,100unknown")
    page.keyboard.press("u")
    expect(row(page, "r").locator(".c-cost, .c-tokens")).to_have_text(["3,300+ unknown", "$0.0056+ unknown"])


def test_a_run_with_no_known_price_does_not_look_free(store, visit):
    record(store, "r", refund(model="homemade"))
    expect(row(visit(), "r").locator(".c-cost, .c-tokens")).to_have_text(["2,200", "unknown"])


def test_an_import_shows_only_the_times_that_its_file_had(store, page, visit, tmp_path):
    stream = b"".join(openai_events(["one ", "two"])).decode()
    asked = json.dumps({"model": "m", "messages": [user("Hi")], "stream": True})
    bodies = [*((json.dumps(request), json.dumps(reply), "application/json") for request, reply, _ in refund())]
    interactions = [
        {
            "request": {"url": CHAT, "method": "POST", "body": request},
            "response": {"code": 200, "body": reply, "duration": "1.5s", "headers": {"Content-Type": [kind]}},
        }
        for request, reply, kind in [*bodies, (asked, stream, "text/event-stream")]
    ]
    durations = cassettes.imported(store, {"version": 2, "interactions": interactions}, "durations")
    answer = {"headers": [{"name": "content-type", "value": "text/event-stream"}], "content": {"text": stream}}
    cassettes.imported(store, cassettes.har(({"url": CHAT, "postData": {"text": asked}}, answer)), "har")

    for where in ("exported", "served"):
        opened(page, visit, store, tmp_path, durations, where)
        expect(shown(page, "3/").locator(".facts")).to_contain_text("Took1.50 s")
        expect(page.locator(".content")).not_to_contain_text("First token")
        expect(page.locator(".entry.row > :last-child")).to_have_text(["1.50 s", "", "1.50 s", "1.50 s"])
        expect(page.locator(".headline")).not_to_contain_text("Duration")
        expect(page.locator(".details")).to_contain_text("imported")
        page.get_by_role("link", name="Stream").click()
        expect(shown(page, "3/stream")).not_to_contain_text("Gap")
    page.keyboard.press("u")
    expect(row(page, "durations").locator(".c-duration")).to_have_text("\N{EN DASH}")
    expect(row(page, "har").locator(".c-duration")).to_have_text("30 ms")
    row(page, "har").click()
    expect(shown(page, "1/")).not_to_contain_text("First token")
    expect(page.locator(".track .bar")).to_have_count(1)
    expect(page.locator(".track .wait")).to_have_count(0)


def test_asked_is_the_question_and_not_the_document_after_it(store, visit):
    document = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "Terms of sale."}}
    request = {
        "model": "claude",
        "max_tokens": 9,
        "messages": [user([{"type": "text", "text": "Who pays?"}, document])],
    }
    reply = {"type": "message", "role": "assistant", "content": [{"type": "text", "text": "You."}]}
    record(store, "r", [(request, reply, {"url": "https://api.example.test/v1/messages"})])
    expect(row(page := visit(), "r").locator(".about")).to_have_text("Who pays?")
    row(page, "r").click()
    expect(page.locator(".chapter p").first).to_have_text("Who pays?")


def test_bedrocks_text_document_is_shown_as_a_file_and_is_not_the_question(store, visit):
    document = {"document": {"format": "txt", "name": "terms", "source": {"text": "Terms of sale."}}}
    reply = {"output": {"message": says([{"text": "You."}])}, "stopReason": "end_turn"}
    url = "https://bedrock-runtime.us-east-1.amazonaws.com/model/m/converse"
    record(store, "r", [({"messages": [user([{"text": "Who pays?"}, document])]}, reply, {"url": url})])
    pane = shown(page := visit("run/r"), "1/")
    expect(page.locator(".chapter p").first).to_have_text("Who pays?")
    expect(pane.locator(".message .prose")).to_have_text(["Who pays?", "Terms of sale."])
    with page.expect_download() as saved:
        pane.get_by_role("button", name="Save").click()
    assert (saved.value.suggested_filename, saved.value.path().read_text()) == ("terms.txt", "Terms of sale.")


@pytest.mark.parametrize(
    "texts",
    [
        ["Some context.", "Who pays?"],
        ["Who pays?", "Terms of sale. " * 100],
        ["Who pays?", '<file name="terms.txt">Terms</file>'],
        ["Who pays?", '-----BEGIN FILE id="1"-----\nTerms\n-----END FILE id="1"-----'],
        ["<document>Terms</document>\n```\ncode\n```\nWho pays?"],
        ["<context>Linux</context><user_query>Who pays?</user_query>"],
    ],
)
def test_a_document_that_is_sent_as_text_is_not_the_question(texts):
    parts = tuple(Part(PartKind.TEXT, text) for text in texts)
    assert question_in(Prompt("openai-chat", "m", (Message(Role.USER, parts),))) == "Who pays?"


def test_filters_find_every_run_with_errors_and_a_model_by_any_name_and_the_crumb_keeps_them(store, visit):
    record(store, "fine", refund(model="claude-haiku-4-5-20251001"))
    record(store, "recovered", [FAILING, *refund(model="anthropic/claude-4.5-haiku")])
    record(store, "gave-up", [*refund(model="us.anthropic.claude-haiku-4-5-20251001-v1:0"), FAILING], exit_status=1)
    record(store, "other", [*refund(), FAILING], exit_status=1)
    page = visit()
    expect(page.get_by_label("Model").locator("option")).to_have_text(["Any model", "claude-haiku-4-5", "gpt-4.1"])
    page.get_by_label("Status").select_option("errors")
    expect(names(page)).to_have_text(["other", "gave-up", "recovered"])
    page.get_by_label("Model").select_option("claude-haiku-4-5")
    row(page, "recovered").click()
    shown(page, "1/")
    page.reload()
    page.get_by_role("link", name="Runs").click()
    expect(names(page)).to_have_text(["gave-up", "recovered"])


@pytest.mark.parametrize(
    ("plain", "spellings"),
    {
        "claude-3-5-sonnet": "claude-3-5-sonnet-v2@20241022 anthropic/claude-3.5-sonnet claude-3-5-sonnet-latest",
        "claude-sonnet-4": "claude-sonnet-4-0 global.anthropic.claude-sonnet-4-20250514-v1:0",
        "claude-opus-4-6": "us.anthropic.claude-opus-4-6-v1 claude-opus-4-6[1m] anthropic/claude-opus-4.6",
        "gpt-4": "gpt-4-0613 openai/GPT-4",
        "gpt-4o-mini": "gpt-4o-mini-2024-07-18 openai:gpt-4o-mini",
        "gpt-oss-20b": "openai.gpt-oss-20b-1:0",
        "gemini-2.0-flash": "models/gemini-2.0-flash-001 google/gemini-2.0-flash:free",
        "deepseek-v3": "deepseek-v3 deepseek.v3-v1:0",
        "llama3:70b": "llama3:70b",
    }.items(),
)
def test_a_model_has_one_name(plain, spellings):
    assert set(map(plain_name, spellings.split())) == {plain}
