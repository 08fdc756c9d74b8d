"""A difference can be seen, on both sides at once, and moving between differences loses nobody."""

import pytest
from playwright.sync_api import expect

from support.conversations import calls, record, refund, says, turn, user
from support.viewing import shown
from wiretape.settings.table import Settings
from wiretape.viewer.exporting import export_html

RULES = [f"Rule {number}: keep to what the customer asked for, and no more.\n" for number in range(80)]
BLANKS = [
    ("one\ntwo", "one\r\ntwo", ["line feed"], ["carriage return", "line feed"]),
    ("one two", "one  two", ["space"], ["space", "space"]),
    ("the end", "the end\n", [], ["line feed"]),
    ("a b", "a\tb", ["space"], ["tab"]),
    ("1 kg", "1\u00a0kg", ["space"], ["A character that does not print"]),
]


@pytest.fixture(params=["served", "exported"])
def compare(request, store, page, visit, tmp_path):
    """Records two runs, with a model call for each list of messages, and opens their comparison."""

    def go(ours, theirs):
        runs = [
            record(store, name, [turn(list(map(user, texts)), says("Yes.")) for texts in calls])
            for name, calls in (("a", ours), ("b", theirs))
        ]
        if request.param == "served":
            return visit("compare/a/b")
        (file := tmp_path / "pair.html").write_bytes(export_html(store, runs, Settings()))
        page.goto(file.as_uri())
        return page

    return go


def test_a_changed_space_or_line_end_has_a_sign(compare):
    page = compare([[old for old, *_ in BLANKS]], [[new for _, new, *_ in BLANKS]])
    changes = shown(page, 1).locator(".change")
    signs = "(all) => all.filter((each) => each.getBoundingClientRect().width > 3).map((each) => each.title)"
    for at, (_, _, removed, added) in enumerate(BLANKS):
        assert [changes.nth(at).locator(f"{tag} span").evaluate_all(signs) for tag in ("del", "ins")] == [
            removed,
            added,
        ]
    expect(changes.first).to_contain_text("Only the line ends differ.")


def test_both_sides_of_a_long_prompt_show_the_same_part_at_the_same_height(compare):
    edited = [*RULES[:20], "A new rule.\n" * 8, *RULES[20:60], "Rule 60: give up.\n", *RULES[61:]]
    content = shown(compare([["".join(RULES)]], [["".join(edited)]]), 1)

    def tops(rule):
        return content.evaluate(
            """(content, wanted) => [...content.querySelectorAll(".change .prose")].flatMap((side) =>
                [...side.childNodes].filter((node) => node.data?.includes(wanted)).map((node) => {
                    const range = new Range();
                    range.setStart(node, node.data.indexOf(wanted));
                    range.setEnd(node, node.data.indexOf(wanted) + 1);
                    return range.getBoundingClientRect().top;
                }))""",
            f"Rule {rule}:",
        )

    for rule in (19, 21, 59, 61):
        ours, theirs = tops(rule)
        assert ours == theirs
    assert tops(40) == []
    content.locator(".gap").nth(1).click()
    assert len(tops(40)) == 2


def test_a_short_tool_call_is_laid_out_like_the_long_one_beside_it(store, visit):
    commands = {"a": "ls", "b": "ls " + "a/long/path " * 8}
    for name, command in commands.items():
        record(store, name, [turn([user("Look")], calls("shell", {"command": command}))])
    blocks = shown(visit("compare/a/b"), 1).locator(".tool-block")
    expect(blocks.locator(".fields dd")).to_have_text(list(commands.values()))
    expect(blocks.locator("header")).to_have_text(["callsshell"] * 2)


def test_the_next_difference_is_shown_from_its_top(compare):
    page = compare(*([[f"{call} {word} {number}" for number in range(30)] for call in "xy"] for word in ("old", "new")))
    shown(page, 1)
    page.evaluate("window.setTimeout = () => 0")  # On a slow machine, "Reading…" would reset the position.
    body = page.get_by_role("region", name="The differences")
    assert body.evaluate("(body) => { body.scrollTop = 900; return body.scrollTop }") == 900
    page.get_by_role("button", name="Next difference").click()
    expect(shown(page, 2).locator("ins").first).to_be_in_viewport()


@pytest.mark.parametrize("compare", ["exported"], indirect=True)
def test_an_exported_run_leads_back_to_where_its_comparison_was_left(compare):
    shown(page := compare([["one"], ["two"]], [["1"], ["2"]]), 1)
    page.keyboard.press("n")
    shown(page, 2).get_by_role("link", name="Open step 2").last.click()
    shown(page, "2/")
    page.keyboard.press("u")
    page.get_by_role("link", name="Comparison").click()
    expect(shown(page, 2).locator("del")).to_have_text("two")


def test_a_comparison_is_read_again_when_one_of_its_runs_is_replaced(store, visit):
    record(store, "a", refund())
    record(store, "b", refund("Refunded in part."))
    shown(page := visit("compare/a/b"), 2)
    store.path("b").unlink()
    record(store, "b", refund())
    page.keyboard.press("k")
    expect(page.locator("h1")).to_have_text("The runs are the same")
