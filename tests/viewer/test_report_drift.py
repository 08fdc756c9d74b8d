"""A report shows what a replay let through: drift, placeholders and accepted requests."""

from playwright.sync_api import expect

from support.conversations import CHAT, calls, record, refund, result, says, turn, user
from support.secrets import EMAIL
from support.viewing import shown
from wiretape.viewer.report_source import ReportFile

MARKUP = "<img src=x id=planted>"


def conversation(*results):
    messages, exchanges = [user("Run the tests")], []
    for number, said in enumerate(results):
        exchanges.append(turn(messages, call := calls("shell", {"n": number}, id=f"c{number}")))
        messages = [*messages, call, result(said, id=f"c{number}")]
    return [*exchanges, turn(messages, says(f"Write to {EMAIL}."))]


def test_drift_is_shown_by_kind_after_what_is_not_noise_and_a_placeholder_at_its_step(sh, visit):
    record(sh.store, "r", conversation("3 passed in 0.31s", "server up, pid 4711", "lint: clean"))
    with sh.tap("replay", "r", "--tolerate", "tools", "--report", "report.json") as tap:
        for request, *_ in conversation("3 passed in 0.52s", "server up, pid 5123", f"lint: {MARKUP}"):
            assert tap.ask(CHAT, request).status == 200
    content = shown(page := visit("report", report=ReportFile(sh.folder / "report.json")), "drift")
    expect(page.locator("h1")).to_have_text("The replay matched, with drift that is not noise")
    expect(content.locator("h3")).to_have_text(["Not noise1", "Noise2"])
    assert "".join(content.locator(".not-noise ins").all_text_contents()) == MARKUP
    expect(content.locator(".not-noise > .note")).to_contain_text("only the first text that differs is shown")
    expect(content.locator(".drift-kind strong")).to_have_text(["Duration 1", "Process id 1"])
    expect(content.locator(".drift-kind .prose")).to_have_text(["0.31s", "0.52s", "4711", "5123"])
    assert page.locator("#planted").count() == 0

    content.get_by_role("link", name="Step 3").click()
    step = page.locator('.content[data-shows="3"]')
    expect(step.locator(".drift-kind strong")).to_have_text(["Process id 1"])
    page.keyboard.press("n")
    expect(page.locator('.content[data-shows="4"] .notice')).to_contain_text("email at response $.choices[0]")
    expect(page.locator(".row").nth(3).locator(".badge")).to_have_text(["placeholder", "drift", "hit"])


def test_an_accepted_request_is_shown_with_its_change_and_again_in_a_later_replay(sh, visit):
    record(sh.store, "r", refund())
    for flags in (("--on-miss", "accept", "--report", "accepting.json"), ("--report", "later.json")):
        with sh.tap("replay", "r", *flags) as tap:
            for request, *_ in refund(amount=32):
                tap.ask(CHAT, request)
    content = shown(page := visit("report", report=ReportFile(sh.folder / "accepting.json")), 2)
    expect(page.locator(".row .badge")).to_have_text(["hit", "accepted"])
    expect(content.locator("ins")).to_have_text("32")
    expect(content).to_contain_text("Refunded in full.")
    visit("report/2", report=ReportFile(sh.folder / "later.json"))
    expect(page.locator(".row .badge")).to_have_text(["hit", "accepted earlier", "hit"])
