import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.runs import write_run
from wiretape_debugger.diffing import DiffOptions, compare, compared, made_up, word_diff
from wiretape_protocols.errors import UsageError
from wiretape_protocols.wire.json_paths import path_text
from wiretape_replay.matching.rules import Rule, RuleKind
from wiretape_store.format.lines import Closing
from wiretape_store.redaction import Policy
from wiretape_store.step import Ending
from wiretape_store.store import Store

MODEL = {"url": "https://api.example.test/v1/chat/completions"}
STRUCTURE, ARGUMENTS = DiffOptions(structure=True), DiffOptions(arguments=True)


def said(message, made, finish):
    choice = {"index": 0, "message": message, "finish_reason": finish}
    return {"id": f"chatcmpl-{made}", "object": "chat.completion", "created": len(made), "choices": [choice]}


def agent(turns, prompt="Refund order 17", made="a", last="Done.", finish="stop"):
    """Each turn is a list of (tool, arguments)."""
    messages, exchanges = [{"role": "user", "content": prompt}], []
    for number, turn in enumerate(turns):
        calls = [
            {
                "id": f"call_{made}{number}{n}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(value)},
            }
            for n, (name, value) in enumerate(turn)
        ]
        message = {"role": "assistant", "content": None, "tool_calls": calls}
        exchanges.append(({"model": "m", "messages": messages}, said(message, f"{made}{number}", "tool_calls"), MODEL))
        results = [{"role": "tool", "tool_call_id": c["id"], "content": c["function"]["name"] + " ok"} for c in calls]
        messages = [*messages, message, *results]
    answer = said({"role": "assistant", "content": last}, made, finish)
    return [*exchanges, ({"model": "m", "messages": messages}, answer, MODEL)]


def tools(*names):
    return [[(name, {"order": 17})] for name in names]


def get(path, answer=None, **more):
    return b"", answer or {}, {"url": f"https://shop.test/{path}", "method": "GET", **more}


def rows(comparison):
    return [(pair["a"], pair["b"], pair["state"]) for pair in comparison.to_json()["pairs"]]


def with_steps(run, **fields):
    return replace(run, steps=tuple(replace(step, **fields) for step in run.steps))


@pytest.fixture
def diff(store):
    return lambda a, b, *options: compare(write_run(store, "a", a), write_run(store, "b", b), *options)


def test_a_providers_ids_and_times_are_no_difference(diff):
    assert diff(agent(tools("look", "pay")), agent(tools("look", "pay"), made="other")).same


def test_results_given_to_each_others_calls_are_a_difference(diff):
    turn = [[("look", {}), ("pay", {})]]
    swapped = agent(turn, made="b")
    one, two = swapped[1][0]["messages"][2:]
    one["tool_call_id"], two["tool_call_id"] = two["tool_call_id"], one["tool_call_id"]
    assert diff(agent(turn), swapped).first.path == "$.messages[2]"
    two["tool_call_id"] = one["tool_call_id"]
    assert diff(agent(turn), swapped).first.path == "the ids"


def test_a_changed_prompt_is_one_difference_that_later_steps_inherit(diff):
    found = diff(agent(tools("look", "pay")), agent(tools("look", "pay"), "Refund order 18", "b"))
    assert [(change.step, change.path) for change in found.changes] == [(1, "$.messages[0].content")]
    assert rows(found) == [(1, 1, "changed"), (2, 2, "inherited"), (3, 3, "inherited")]


def test_an_inserted_turn_is_reported_once(diff):
    found = diff(
        agent(tools("look", "pay", "mail", "log")), agent(tools("look", "check", "pay", "mail", "log"), made="b")
    )
    assert rows(found)[2:] == [(None, 3, "added"), (3, 4, "changed"), (4, 5, "inherited"), (5, 6, "inherited")]
    assert (found.first.step, found.first.path) == (2, "$.tool_calls[0].name")
    (extra,) = found.pairs[3].changes
    assert extra.description == "step 3: the request has more in B at $.messages[3]"
    assert "check ok" in extra.difference.received


def test_a_changed_answer_is_not_reported_again_when_it_is_sent_back(diff):
    found = diff(agent([[("pay", {"sum": 1})]]), agent([[("pay", {"sum": 2})]], made="b"))
    assert [change.path for change in found.changes] == ["$.tool_calls[0].arguments.sum"]


def test_a_streamed_answer_counts_by_what_was_said(diff):
    def streamed(*texts):
        deltas = [{"delta": {"content": text}} for text in texts] + [{"delta": {}, "finish_reason": "stop"}]
        events = tuple(b"data: %b\n\n" % json.dumps({"choices": [{"index": 0} | d]}).encode() for d in deltas)
        return [(agent([])[0][0], events, MODEL | {"response_headers": [("content-type", "text/event-stream")]})]

    assert diff(streamed("Do", "ne."), streamed("D", "on", "e.")).same
    assert diff(streamed("Do", "ne."), streamed("No.")).first.path == "$.text"


def test_order_counts_unless_the_steps_were_parallel(store, diff):
    a, b = write_run(store, "a", map(get, "xyz")), write_run(store, "b", map(get, "yzx"))
    turn = agent([[("x", {}), ("y", {})]])
    for options in (DiffOptions(), STRUCTURE):
        assert rows(compare(a, b, options)) == [(1, 3, "moved"), (2, 1, "same"), (3, 2, "same")]
        assert compare(with_steps(a, ended=10**9), b, options).same
        assert diff([turn[0], get("x"), get("y"), turn[1]], [turn[0], get("y"), get("x"), turn[1]], options).same


def test_a_changed_step_is_paired_with_the_most_alike(diff):
    found = diff([({"q": "red fox den"}, {})], [({"z": "other"}, {}), ({"q": "red fox cub"}, {})])
    assert rows(found) == [(None, 1, "added"), (1, 2, "changed")]
    assert (found.first.step, found.first.side) == (1, "b")


def test_the_first_difference_is_the_first_in_time(store):
    a = write_run(store, "a", [get("slow", {"n": 1}), ({"q": 1}, {})])
    b = write_run(store, "b", [get("slow", {"n": 2}), ({"q": 2}, {})])
    assert compare(a, b).first.path == "$.n"
    assert compare(with_steps(a, ended=10**9), b).first.path == "$.q"


def test_rules_and_headers_count_as_in_a_match(diff):
    a = [({"day": "2026-04-12", "trace": 1}, {"trace": 1}, {"headers": [("x-team", "a")]})]
    b = [(b'{"trace":2, "day":"2026-04-13"}', {"trace": 2}, {"headers": [("x-team", "b")]})]
    rules = (Rule(RuleKind.MASK, "date"), Rule(RuleKind.IGNORE, "$.trace"))
    assert len(diff(a, b).changes) == 3
    assert diff(a, b, DiffOptions(rules)).same
    assert diff(a, b, DiffOptions(rules, frozenset({"X-Team"}))).first.path == "header x-team"


def test_the_status_the_ending_and_the_exit_status_count(store, diff):
    assert diff([get("x")], [get("x", status=500)]).first.path == "the status"
    run = write_run(store, "r", [get("x")])
    assert compare(run, with_steps(run, ending=Ending.RESET)).first.path == "the ending"
    passed, failed = (replace(run, closing=Closing(0, status, {})) for status in (0, 1))
    assert compare(passed, failed).first.description == "the exit status: 0 in A, 1 in B"
    assert compare(passed, run).notes == ("B has no exit status, so that was not compared",)


def test_tags_under_another_salt_count_only_by_which_are_equal(store):
    def run(salt, *people):
        exchanges = [({"to": [f"{person}@corp-mail.com" for person in people]}, {})]
        return write_run(store, salt + "".join(people), exchanges, Policy(salt=salt))

    assert compare(run("1", "x", "y"), run("2", "x", "y")).same
    assert compare(run("1", "x", "y"), run("2", "x", "x")).first.path == "the redacted values"
    assert compare(run("1", "x"), run("1", "y")).first.path == "$.to[0]"


def test_identical_bodies_are_not_read(store):
    run = write_run(store, "r", agent(tools("look", "pay")) + [get("x")] * 2)

    def unreadable(message):
        return replace(message, body=replace(message.body, blocks=None))

    steps = [replace(step, request=unreadable(step.request), response=unreadable(step.response)) for step in run.steps]
    assert compare(replace(run, steps=tuple(steps)), replace(run, steps=tuple(steps))).same


def test_structure_is_the_tools_their_order_and_the_end(diff):
    a = [*agent([[("look", {"n": 1}), ("pay", {})]]), get("orders/17")]
    b = [*agent([[("pay", {}), ("look", {"n": 2})]], "Please refund", "b", "All done."), get("orders/18")]
    assert diff(a, b, STRUCTURE).same
    assert [change.path for change in diff(a, b, ARGUMENTS).changes] == ["$.n", "$.path"]
    assert diff(agent(tools("look", "pay")), agent(tools("pay", "look")), STRUCTURE).first.path == "the order"
    assert diff(agent(tools("look")), agent(tools("pay")), STRUCTURE).first.summary == "A calls look where B calls pay"
    cut = diff(agent([]), agent([], finish="length"), STRUCTURE)
    assert cut.first.description == "the last model call: finished in A, cut in B"


def test_an_mcp_call_is_a_tool_unless_a_model_asked_for_it(diff):
    def mcp(tool, number):
        call = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": {"name": tool, "arguments": {}}}
        return call, {"jsonrpc": "2.0", "id": number, "result": {"content": []}}, {"url": "https://shop.test/mcp"}

    a, b = ([*agent(tools("shop__look")), mcp("look", n), mcp("audit", n + 1)] for n in (1, 7))
    assert diff(a, b).same
    assert [pair.label for pair in diff(a, b, STRUCTURE).pairs] == ["shop__look", "audit"]


def test_json_rpc_calls_keep_their_order_when_their_ids_shift(diff):
    def polls(first):
        calls = [{"jsonrpc": "2.0", "id": first + n} for n in range(3)]
        return [(call | {"method": "poll"}, call | {"result": n}) for n, call in enumerate(calls)]

    assert diff(polls(1), polls(2)).same


def test_the_command_leads_with_the_first_difference(sh):
    write_run(sh.store, "a", agent(tools("look")))
    write_run(sh.store, "b", agent(tools("look"), "Refund \x1b[2J 18", "b"))
    done = sh("diff", "a", "b")
    assert done.status == 1
    assert done.out.splitlines()[1:4] == [
        "step 1: the request differs at $.messages[0].content",
        "  A  Refund order 17",
        "  B  Refund \\x1b[2J 18",
    ]
    assert "\x1b" not in done.out
    first = sh("diff", "a", "b", "--json").json()["first_difference"]
    assert (first["step"], first["path"]) == (1, "$.messages[0].content")
    assert sh("diff", "a", "b", "--json", "--ignore", "$.messages[0]").ok().json()["first_difference"] is None


def test_bytes_that_are_not_text_can_be_reported(diff):
    found = diff([(b"\xff", b'"\\ud800"'), get("x?%ff=%fe")], [(b"\xfe", b"\x00"), get("x?%ff=%fd")])
    assert len(found.changes) == 3
    assert json.dumps(found.to_json(), ensure_ascii=False).encode()


def test_a_path_keeps_its_keys_readable():
    assert path_text(["größe", 0, "\ud800"]) == '$["größe"][0]["\\ud800"]'


VALUES = st.recursive(
    st.sampled_from([0, 1, True, None, "", "x", "(absent)"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)
EXCHANGES = st.lists(st.tuples(st.lists(VALUES, max_size=2), st.sampled_from([[], [1]])), max_size=5)


@settings(max_examples=60)
@given(EXCHANGES, EXCHANGES, st.data())
def test_any_two_runs_are_aligned_whole_and_judged_rightly(tmp_path_factory, ours, theirs, data):
    store = Store(tmp_path_factory.mktemp("store"))
    theirs = data.draw(st.just(theirs) | st.permutations(ours) | st.just(ours[:-1] + theirs[:1]))
    a, b = write_run(store, "a", ours), write_run(store, "b", theirs)
    found = compare(a, b)
    assert found.same == (json.dumps(ours, sort_keys=True) == json.dumps(theirs, sort_keys=True))
    assert [pair.a for pair in found.pairs if pair.a] == list(a.steps)
    assert sorted(pair.b.number for pair in found.pairs if pair.b) == [step.number for step in b.steps]
    for options in (DiffOptions(), STRUCTURE, ARGUMENTS):
        assert compare(a, a, options).same
        assert compare(a, b, options).same == compare(b, a, options).same


def assert_spans_give_both(a, b):
    spans = word_diff(a, b)
    assert "".join(text for kind, text in spans if kind != "added") == a
    assert "".join(text for kind, text in spans if kind != "removed") == b


@given(st.text("ab \n.語"), st.text("ab \n.語"), st.sampled_from(["", "x" * 1024, "a b" * 900]))
def test_the_spans_of_a_word_diff_give_both_texts(a, b, around):
    assert_spans_give_both(around + a + around, around + b + around)


def test_a_word_diff_marks_whole_words_and_takes_huge_texts():
    assert word_diff("pay 17 now", "pay 18 now") == [
        ("same", "pay "),
        ("removed", "17"),
        ("added", "18"),
        ("same", " now"),
    ]
    assert_spans_give_both("a b " * 20_000, "b b a " * 15_000)
    assert_spans_give_both("a\n" * 1_000_000, "b\n" * 1_000_000)


def test_a_url_that_is_not_one_is_named(store):
    run = write_run(store, "r", [({}, {})], url="https://a.test:99999/")
    with pytest.raises(UsageError, match='step 1 of run "r" has no valid URL'):
        compare(run, run)


def test_requests_that_differ_only_in_ids_are_parsed_once_however_little_room_there_is(diff, monkeypatch):
    blank, parsed = made_up.without_ids, []
    monkeypatch.setattr(compared, "_KEPT", 0)
    monkeypatch.setattr(made_up, "without_ids", lambda body, made: parsed.append(body) or blank(body, made))
    assert diff(agent(tools("a", "b", "c")), agent(tools("a", "b", "c"), made="b")).same
    assert 0 < len(parsed) == len(set(parsed))
