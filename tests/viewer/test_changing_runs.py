"""A run's page stays true and usable while the run grows, is renamed or replaced, and Back retraces its steps."""

import json

from playwright.sync_api import expect

from support.conversations import CHAT, record, refund, says, turn, user
from support.provider import openai_events
from support.runs import JSON, add_step
from support.viewing import hurry, shown
from wiretape_store.format.run_header import RunHeader
from wiretape_store.step import Ending
from wiretape_store.writing.writer import RunWriter


def add(writer, *exchanges):
    for request, response, options in exchanges:
        add_step(writer, request, response, **options)


def one_more(writer):
    add(writer, turn([user(f"Question {writer.steps}")], says("Yes.")))


def has_steps(page, count):
    expect(page.locator(".headline .facts dd").first).to_have_text(str(count))


def test_a_click_is_not_lost_to_a_step_that_arrives_while_the_button_is_down(store, visit):
    writer = record(store, "live", refund(), close=False)
    hurry(page := visit("run/live"))
    shown(page, "2/")
    for target, place in [('[data-key="tool-1-1"]', "tool-1-1/"), ("a.chapter >> nth=0", "1/"), ("text=Raw", "1/raw")]:
        page.locator(target).hover()
        page.mouse.down()
        with page.expect_response(lambda response: "/api/run?" in response.url and "entries" in response.json()):
            one_more(writer)
        page.wait_for_timeout(50)
        page.mouse.up()
        shown(page, place)
        has_steps(page, writer.steps)
    writer.close(9_000_000)


def test_what_is_opened_or_typed_stays_while_steps_arrive(store, visit):
    writer = record(store, "live", refund(), close=False)
    hurry(page := visit("run/live"))
    shown(page, "2/").locator("details summary").first.click()
    one_more(writer)
    has_steps(page, 3)
    expect(page.locator('.content[data-shows="2/"] details').first).to_have_attribute("open", "")

    page.get_by_role("link", name="Fork").click()
    (field := shown(page, "2/fork").get_by_label("Says")).fill("Half")
    one_more(writer)
    writer.close(4_000_000, 0)
    expect(page.locator(".headline .status")).to_have_text("OK")
    page.keyboard.type(" of it")
    expect(field).to_have_value("Half of it")


def test_an_opened_message_stays_open_while_its_own_answer_streams_in(store, visit):
    writer = record(store, "live", refund()[:1], close=False)
    step = writer.begin(1_000_000, "POST", CHAT, JSON)
    step.data(1_000_000, "request", json.dumps(refund()[1][0] | {"stream": True}).encode())
    step.end_request(1_000_001)
    step.flush()
    hurry(page := visit("run/live/2"))
    shown(page, "2/").locator("details summary").first.click()
    step.respond(1_100_000, 200, "OK", (("content-type", "text/event-stream"),))
    for event in openai_events(["All ", "refunded."]):
        step.data(1_200_000, "response", event)
    step.end(1_300_000, Ending.COMPLETE)
    expect(page.locator(".answer")).to_contain_text("All refunded.")
    expect(page.locator(".content details").first).to_have_attribute("open", "")
    writer.close(2_000_000)


def test_a_page_becomes_the_run_that_replaces_its_own(store, visit):
    record(store, "r", refund("The old answer."))
    hurry(page := visit("run/r/2"))
    expect(shown(page, "2/")).to_contain_text("The old answer.")
    page.get_by_role("link", name="Resend").click()
    shown(page, "2/resend").locator("textarea").first.fill("Typed before.")
    page.get_by_role("link", name="Conversation").click()
    writer = RunWriter(store, "r", RunHeader(), overwrite=True)
    add(writer, *refund("The new answer."))
    writer.close(2_000_000, 1)
    expect(page.locator(".run-header")).to_contain_text("This run was replaced")
    expect(page.locator(".headline .status")).to_have_text("Failed")
    expect(page.locator(".answer")).to_contain_text("The new answer.")
    expect(page.locator("main")).not_to_contain_text("The old answer.")
    page.get_by_role("button", name="Resend at step 2").click()
    expect(page.locator(".earlier-form textarea").first).to_have_value("Typed before.")
    expect(page.locator(".earlier-form .plan")).to_be_hidden()
    page.keyboard.press("Escape")

    store.path("r").unlink()
    expect(page.locator(".run-header")).to_contain_text("This page is no longer up to date")
    expect(page.locator(".answer")).to_contain_text("The new answer.")


def test_a_page_that_watches_a_replacement_follows_it_to_its_name(store, visit):
    record(store, "r", refund("The old answer."))
    writer = RunWriter(store, "r", RunHeader(), overwrite=True)
    add(writer, *refund("The new answer."))
    hurry(page := visit(f"run/{writer.file.written_as}"))
    shown(page, "2/").locator("details summary").first.click()
    writer.close(2_000_000, 0)
    expect(page.locator("h1")).to_have_text("r")
    expect(page.locator(".trail")).to_have_text("Runsr")
    assert page.url.endswith("#/run/r/2")
    expect(page.locator(".content details").first).to_have_attribute("open", "")
    expect(page.locator(".run-header .notice")).to_have_count(0)


def test_a_form_stays_under_the_fingers_as_a_replacement_takes_its_name(store, visit):
    record(store, "r", refund("The old answer."))
    writer = RunWriter(store, "r", RunHeader(), overwrite=True)
    add(writer, *refund("The new answer."))
    hurry(page := visit(f"run/{writer.file.written_as}/2/fork"))
    shown(page, "2/fork").get_by_label("Says").fill("Half")
    writer.close(2_000_000, 0)
    expect(page.locator(".command")).to_contain_text("wiretape fork r --store")
    page.keyboard.type(" of it")
    for tab, place in [("Raw", "2/raw"), ("Fork", "2/fork")]:
        page.get_by_role("link", name=tab).click()
        shown(page, place)
    expect(page.get_by_label("Says")).to_have_value("Half of it")


def test_a_page_and_its_forms_follow_a_run_that_is_renamed(sh, store, visit):
    record(store, "r", refund())
    hurry(page := visit("run/r/1"))
    page.locator('[data-key="2"]').click()
    page.get_by_role("link", name="Fork").click()
    shown(page, "2/fork").get_by_label("Says").fill("Typed before.")
    sh("mv", "r", "kept/refund").ok()
    expect(page.locator(".run-header .notice")).to_have_text(["This run was renamed from r."])
    expect(page.locator("h1")).to_have_text("kept/refund")
    assert page.url.endswith("#/run/kept%2Frefund/2/fork")
    expect(page.locator(".command")).to_contain_text("wiretape fork kept/refund --store")
    expect(page.locator(".command")).to_contain_text("Typed before.")

    page.go_back()
    expect(shown(page, "2/")).to_contain_text("Refunded in full.")
    assert page.url.endswith("#/run/kept%2Frefund/2")

    record(store, "r", refund("Another run."))
    page.evaluate("location.hash = '#/run/r/2'")
    expect(page.locator(".answer")).to_contain_text("Another run.")
    expect(page.locator(".earlier-forms")).to_have_count(0)


def test_back_returns_to_each_step_but_those_that_a_held_key_passed(store, visit):
    record(store, "r", [turn([user(f"Question {number}")], says("Yes.")) for number in range(5)])
    shown(page := visit("run/r/1"), "1/")
    page.locator('[data-key="2"]').click()
    for _ in range(2):
        page.keyboard.down("j")
    page.keyboard.up("j")
    page.keyboard.press("2")
    shown(page, "4/raw")
    for place in ("4/", "2/", "1/"):
        page.go_back()
        shown(page, place)
