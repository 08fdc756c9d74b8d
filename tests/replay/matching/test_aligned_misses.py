"""A miss also has its differences with lists aligned, so that an item that came or went changes no other."""

import json

import pytest

from support.conversations import CHAT, calls, result, says, user
from support.playing import ask, player_of
from support.runs import write_run
from wiretape_replay.matching.difference import ABSENT
from wiretape_replay.matching.tolerance.drift import Tolerance

MESSAGES = "https://api.anthropic.com/v1/messages"
TALK = [user("Refund order 17"), says("Which card?"), user("The blue one, ending in 42"), says("Done."), user("Thanks")]
REMINDER = user("Remember to be brief")


@pytest.fixture
def aligned(store):
    def go(recorded, received, url=CHAT, **options):
        run = write_run(store, "r", [(recorded, b"yes")], url=url)
        miss = ask(player_of(run, **options), received, url=url)
        return [(each.path, value(each, each.recorded), value(each, each.received)) for each in miss.aligned]

    def value(difference, text):
        return None if text == ABSENT else text if difference.in_text else json.loads(text)

    return go


def chat(*messages, **fields):
    return {"model": "m", "max_tokens": 9, "messages": list(messages), **fields}


@pytest.mark.parametrize(
    ("received", "expected"),
    [
        ([TALK[0], REMINDER, *TALK[1:]], [("$.messages[1]", None, REMINDER)]),
        ([TALK[0], *TALK[2:]], [("$.messages[1]", TALK[1], None)]),
        ([*TALK[1:], REMINDER], [("$.messages[0]", TALK[0], None), ("$.messages[4]", None, REMINDER)]),
        (
            [*TALK[:2], REMINDER, user("The red one, ending in 42"), *TALK[3:]],
            [
                ("$.messages[2]", None, REMINDER),
                ("$.messages[2].content", "The blue one, ending in 42", "The red one, ending in 42"),
            ],
        ),
        ([user("Refund order 18"), *TALK[1:4], user("Bye")], []),
    ],
    ids=["inserted", "removed", "a window that slid", "inserted beside a changed one", "nothing shifted"],
)
def test_only_the_messages_that_came_went_or_changed_differ(aligned, received, expected):
    assert aligned(chat(*TALK), chat(*received)) == expected


def test_the_message_names_the_inserted_message_and_none_that_it_shifted(store):
    today, tomorrow = ({"role": "system", "content": f"It is 2026-03-0{day}"} for day in (1, 2))
    run = write_run(store, "r", [(chat(today, *TALK), b"yes")], url=CHAT)
    miss = ask(player_of(run), chat(tomorrow, TALK[0], REMINDER, *TALK[1:]), url=CHAT)
    assert miss.message.splitlines()[1:5] == [
        "  nearest is step 1, which differs at $.messages[2]",
        "    recorded  (absent)",
        '    received  {"content":"Remember to be…',
        "  It also differs at $.messages[0].content",
    ]


def test_a_list_that_a_mask_would_mend_is_explained_by_position(aligned):
    a, b, c = (f"{digit * 8}-1111-4111-8111-111111111111" for digit in "abc")
    assert aligned(chat(*TALK, seen=[a, b]), chat(*TALK, seen=[b, c])) == []


def test_a_new_tool_changes_no_other(aligned):
    first, new, last = ({"type": "function", "function": {"name": name}} for name in ("ask", "pay", "stop"))
    assert aligned(chat(*TALK, tools=[first, last]), chat(*TALK, tools=[first, new, last])) == [
        ("$.tools[1]", None, new)
    ]


def test_what_is_tolerated_stays_so_after_the_inserted_message(aligned):
    called = {"role": "assistant", "tool_calls": [calls("run", {}, id)["tool_calls"][0] for id in "ab"]}
    recorded = chat(TALK[0], called, result("2 passed in 0.12s", "a"), result("clean", "b"))
    received = chat(TALK[0], REMINDER, called, result("clean", "b"), result("2 passed in 1.07s", "a"))
    assert aligned(recorded, received, tolerance=Tolerance.NOISE) == [("$.messages[1]", None, REMINDER)]


def test_a_block_before_a_turns_results_changes_none_of_them(aligned):
    called = says([{"type": "tool_use", "id": id, "name": "run", "input": {}} for id in "ab"])
    results = [{"type": "tool_result", "tool_use_id": id, "content": f"output of {id}"} for id in "ab"]
    block = {"type": "text", "text": "Be brief"}
    recorded, received = (chat(TALK[0], called, user(blocks)) for blocks in (results, [block, *results]))
    assert aligned(recorded, received, MESSAGES) == [("$.messages[2].content[0]", None, block)]
