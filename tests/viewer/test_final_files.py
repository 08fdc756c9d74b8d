"""The final files of two runs, and those of a replay, as a patch."""

import json

import pytest
from playwright.sync_api import expect

from support.provider import Provider
from support.secrets import KEY
from support.shell import Shell
from support.viewing import shown
from support.workspaces import Project, shell
from wiretape.settings.table import Settings
from wiretape.viewer.exporting import export_html
from wiretape.viewer.report_source import ReportFile
from wiretape_store.workspace.entries import LARGEST_FILE

MARKUP = "<img src=x id=planted>"
MODEL_KEY = "made-up-" + "7f3Kq9" * 4
OTHER_END = f"""
printf 'total = price * count \\r\\n' > cart.py; rm docs/notes.md; printf '\\0\\1' > logo.bin
printf -- '-- {MARKUP}\\n{KEY}\\nlog in with %s' "$MODEL_KEY" > '{MARKUP}.txt'
"""
ODD_END = f"""
mv docs/notes.md docs/read.md; chmod +x cart.py; ln -s cart.py link; printf '\\0\\1' > logo.bin
yes | head -c 1100000 > long.txt; truncate -s {LARGEST_FILE + 1} huge.txt; printf '\\0 {KEY} \\377' > secret.bin
"""
ODD_FILES = {
    "cart.py": "The file became executable",
    "docs/notes.md → docs/read.md": "The content is the same",
    "huge.txt": "Not shown: the file was not kept",
    "link": "A symbolic link to:",
    "logo.bin": "Not shown: the file is binary",
    "long.txt": "Not shown: the file is over 1 MiB",
    "secret.bin": "Not shown: the file is binary, and was withheld because it holds a secret",
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Runs "r", "other" and "odd" make the same requests, and leave other files. So do the replays of "r"."""
    provider = Provider()
    project = Project(sh := Shell(tmp_path_factory.mktemp("files")), provider)
    sh.env |= {"MODEL_KEY": MODEL_KEY}
    try:
        project.record("true")
        for name, report, end in (("other", "report.json", OTHER_END), ("odd", "odd.json", ODD_END)):
            project.play("replay", "--report", sh.folder / report, env={"AFTERWARDS": end}).ok()
            project("record", name, "--workspace", ".", "--", *project.agent, env={"AFTERWARDS": end}).ok()
            shell(project.folder, "git checkout -q . && git clean -qfd")
    finally:
        provider.stop()
    return sh


@pytest.fixture
def store(shop):
    return shop.store


@pytest.mark.parametrize("where", ["served", "exported", "report"])
def test_the_final_difference_is_a_patch(shop, store, page, visit, tmp_path, where):
    if where == "exported":
        (file := tmp_path / "pair.html").write_bytes(export_html(store, [*map(store.open, ("r", "other"))], Settings()))
        page.goto(file.as_uri())
    else:
        visit("report" if where == "report" else "compare/r/other", report=ReportFile(shop.folder / "report.json"))
    files = shown(page, "files").locator(".patch-file")
    expect(files.locator(".path")).to_have_text([f"{MARKUP}.txt", "cart.py", "docs/notes.md", "logo.bin"])
    expect(files.locator(".badge")).to_have_text(["added", "deleted", "added"])
    expect(files.first.locator(".is-added .text").first).to_have_text(f"-- {MARKUP}")
    expect(files.nth(1).locator(".is-removed .text")).to_have_text("total = price + count")
    expect(files.nth(1).locator(".is-added .blank")).to_have_class(["blank is-space", "blank is-carriage"])
    expect(files.last).to_contain_text("the file is binary")
    assert page.locator("#planted, h1 + .status").count() == 0

    page.get_by_role("link", name="Steps", exact=True).click()
    page.get_by_role("button", name="Next difference").click()
    expect(files.first).to_be_visible()


@pytest.mark.parametrize("address", ["compare/r/odd", "report", "run/odd/2/files"])
def test_a_file_without_changed_lines_says_why_in_every_view(shop, visit, address):
    page = visit(address, report=ReportFile(shop.folder / "odd.json"))
    content = shown(page, "2/files" if address.startswith("run") else "files")
    expect(content.locator(".patch-file .path")).to_have_text(list(ODD_FILES))
    expect(content.locator(".is-remark .text")).to_have_text(list(ODD_FILES.values()))
    expect(content.locator(".patch-file .badge").first).to_have_text("renamed")
    expect(content.locator("h3").first).to_contain_text("7 ")
    assert "Without a patch" not in content.text_content()


def test_a_rename_is_one_in_the_terminal_and_two_changes_in_json(shop):
    assert "docs/read.md (renamed from docs/notes.md)" in shop("show", "odd").ok().out
    assert "rename from docs/notes.md\nrename to docs/read.md\n" in shop("show", "odd", "--patch").ok().out
    [change] = json.loads(shop("show", "odd", "--json").ok().out)["workspace"]["changes"]
    assert [each["what"] for each in change["files"] if each["path"].startswith("docs/")] == ["deleted", "added"]


def test_a_reports_patch_holds_no_secret(shop):
    written = (shop.folder / "report.json").read_text()
    assert "+log in with [redacted:" in written
    assert [secret for secret in (KEY, MODEL_KEY) if secret in written] == []
