"""A report shows each miss as what it was, beside the recording that was played, as the file is now."""

import json
import os
import shutil

import pytest
from playwright.sync_api import expect

from support.conversations import CHAT, record, refund, says, turn, user
from support.responses import Agent, Responses
from support.secrets import EMAIL, KEY
from support.shell import Shell
from support.viewing import shown
from wiretape.viewer.report_source import ReportFile

MARKUP = "<img src=x id=planted>"
RULES = "".join(f"Rule {number}: keep to what the customer asked for, and no more.\n" for number in range(60))
PROMPT = f"Be fair to each customer and answer in plain words.\n{RULES}Today is 2024-05-06. Sign as Ann."
INSERTED = f"and never promise a refund before you have looked the order up {MARKUP} "
EDITED = PROMPT.replace("and answer", f"{INSERTED}and answer").replace("05-06", "05-07").replace("Ann", "Bob")
LATE_KEY = "made-up-" + "7f3Kq9" * 4
NEW_URL = "https://crm.example.test/customers/17?view=full"


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    """Rows: two hits, an edited prompt, a URL that was never recorded, a request with secrets, and another URL."""
    sh = Shell(tmp_path_factory.mktemp("replayed"))
    record(sh.store, "r", [*refund(), turn([user(PROMPT)], says("Signed."))])
    with sh.tap("replay", "r", "--report", "report.json") as tap:
        for request, *_ in refund():
            tap.ask(CHAT, request)
        tap.ask(CHAT, turn([user(EDITED)], says(""))[0])
        tap.ask(NEW_URL)
        tap.ask(CHAT, turn([user(f"Use {LATE_KEY}. {PROMPT} Or {KEY}, as {EMAIL}, or {LATE_KEY}")], says(""))[0])
        tap.ask("https://crm.example.test/login", headers={"Authorization": f"Bearer {LATE_KEY}"})
    return sh.folder


@pytest.fixture
def file(replayed, tmp_path):
    """A copy of the report, beside a copy of the store."""
    shutil.copytree(replayed / "recordings", tmp_path / "recordings")
    return shutil.copy2(replayed / "report.json", tmp_path / "report.json")


def as_first_released(file):
    report = json.loads(file.read_text())
    del report["details"]
    file.write_text(json.dumps(report))


def test_a_request_that_was_never_recorded_goes_by_its_own_url(file, visit):
    content = shown(page := visit("report/4", report=ReportFile(file)), 4)
    expect(page.locator(".row .name").nth(3)).to_have_text("GET crm.example.test/customers/17?view=full")
    expect(content.locator(".request code")).to_have_text(f"GET {NEW_URL}")
    expect(content).to_contain_text("--block crm.example.test")
    assert "look_up" not in page.locator(".pane").text_content()


def test_every_change_in_a_prompt_is_marked_and_nothing_else(file, visit):
    report = json.loads(file.read_text())
    report["details"]["tolerance"] = "noise"
    file.write_text(json.dumps(report))
    content = shown(page := visit("report", report=ReportFile(file)), 3)
    assert "".join(content.locator("del").all_text_contents()) == "06Ann"
    assert sorted("".join(content.locator("ins").all_text_contents())) == sorted(f"{INSERTED}07Bob")
    expect(content).to_contain_text("The marks in this value include any changes that --tolerate noise")
    assert page.locator("#planted").count() == 0
    expect(page.locator("h1")).to_have_text("The replay diverged: 4 misses")


def test_an_inserted_message_is_the_only_one_that_is_shown(sh, visit):
    talk = [user("Refund order 17"), says("Which card?"), user("The blue one")]
    record(sh.store, "r", [turn(talk, says("Done."))])
    with sh.tap("replay", "r", "--report", "report.json") as tap:
        tap.ask(CHAT, turn([talk[0], user(f"Be brief {LATE_KEY}"), *talk[1:]], says(""))[0])
        tap.ask("https://crm.example.test/login", headers={"Authorization": f"Bearer {LATE_KEY}"})
    file = sh.folder / "report.json"
    assert LATE_KEY[:20] not in file.read_text()
    content = shown(page := visit("report", report=ReportFile(file)), 1)
    expect(content.locator(".change > header > span:first-child")).to_have_text(
        ["Only the received request has $.messages[1]"]
    )
    assert "Be brief" in "".join(content.locator("ins").all_text_contents())
    assert content.locator("del").count() == 0
    expect(page.locator(".row .said").first).to_have_text("changed at $.messages[1]")
    assert "$.messages[1].role" not in content.text_content()


def test_a_report_holds_no_secret_even_one_that_a_later_request_gave_away(replayed):
    written = (replayed / "report.json").read_text()
    assert "Rule 59" in written
    assert [secret for secret in (KEY, EMAIL, LATE_KEY[:20]) if secret in written] == []


def test_a_report_with_only_excerpts_marks_nothing_as_removed(file, visit):
    as_first_released(file)
    content = shown(visit("report", report=ReportFile(file)), 3)
    expect(content.locator(".parted")).to_contain_text(["answer in plain", "never promise"])
    expect(content).to_contain_text("Signed.")
    assert content.locator("del, ins").count() == 0


@pytest.mark.parametrize("released", [False, True])
def test_a_newer_recording_of_the_name_lends_the_report_nothing(file, store, visit, released):
    if released:
        as_first_released(file)
        os.utime(file, (store.open("r").header.started.timestamp() + 0.001,) * 2)
    shown(page := visit("report", report=ReportFile(file)), 3)
    store.path("r").unlink()
    record(store, "r", [*refund("Newer.", model="newer-model"), turn([user("Hi")], says("Newer."))])
    page.locator(".row").nth(1).click()
    shown(page, 2)
    expect(page.locator(".run-header .notice")).to_contain_text("is now another recording")
    assert "newer" not in page.locator("main").text_content().lower()
    expect(page.locator(".row .name").first).to_have_text("step 1" if released else f"POST {CHAT[8:]}")


def test_a_renamed_run_is_still_the_one_that_was_played(file, sh, visit):
    sh("mv", "r", "older").ok()
    record(sh.store, "r", refund("Newer."))
    content = shown(visit("report/2", report=ReportFile(file)), 2)
    expect(content).to_contain_text("Refunded in full.")
    expect(content.get_by_role("link", name="Open step 2")).to_have_attribute("href", "#/run/older/2")


def test_a_reload_shows_the_next_replay_and_why_it_diverged(file, sh, visit):
    shown(page := visit("report/1", report=ReportFile(file)), 1)
    with sh.tap("replay", "r", "--require-all", "--report", file) as tap:
        page.reload()
        expect(page.get_by_role("alert")).to_contain_text("If a replay is writing it")
        tap.ask(CHAT, refund()[0][0])
    page.reload()
    expect(page.locator("h1")).to_have_text("The replay diverged: 2 steps not played, and --require-all is set")
    expect(page.locator(".row .badge")).to_have_text(["hit", "unplayed", "unplayed"])


def test_a_miss_on_a_websocket_is_at_its_call(sh, provider, visit):
    Responses(provider)
    with sh.tap("record", "r") as tap:
        Agent(provider.https).over_a_socket(tap)
    with sh.tap("replay", "r", "--report", "report.json") as tap:
        Agent(provider.https, look=lambda page: "torn" if page == 2 else f"page {page}").over_a_socket(tap)
    content = shown(page := visit("report", report=ReportFile(sh.folder / "report.json")), 5)
    expect(page.locator(".row .number")).to_have_text(["1", "1.1", "1.2", "1.3", "1.4", "1.5"])
    expect(page.locator(".row .badge")).to_have_text(["unfinished", "hit", "hit", "hit", "miss", "unplayed"])
    expect(content.locator("ins")).to_have_text("torn")
    expect(content.get_by_role("link", name="Open step 1.4")).to_be_visible()
