"""What `diff` lets through: in every mode, and under `--tolerate`."""

import json

import pytest

import wiretape
from support.agents import URLS, Script, User
from wiretape_debugger.diffing import DiffOptions, State, compare
from wiretape_replay.matching.tolerance import alignment
from wiretape_replay.matching.tolerance.drift import Tolerance

NOISE, TOOLS = DiffOptions(tolerance=Tolerance.NOISE), DiffOptions(tolerance=Tolerance.TOOLS)
REFUNDS = "re_3f9a1c07be42", "re_8d20e6b1a975"
WITH_IDS = ["chat", "responses", "anthropic", "converse"]


def shop(dialect, refund, seconds, *, passed=2, task="Refund order 17.", ids="a", confirms=None):
    """One tool prints a duration, and another makes an id that the model passes on."""
    script = Script(dialect, ids)
    agent = script.agent(task)
    agent.ask("", ("test", {}))
    agent.tell(f"took {seconds}s\n{passed} passed")
    agent.ask("", ("refund", {"order": 17}))
    agent.tell(f"created {refund}")
    agent.ask("", ("confirm", {"id": confirms or refund}))
    agent.tell("confirmed")
    agent.ask(f"Refund {refund} is on its way.")
    return script


@pytest.mark.parametrize("dialect", URLS)
def test_noise_and_its_echoes_are_no_difference_and_all_else_still_is(store, dialect):
    a = shop(dialect, REFUNDS[0], 0.31).write(store, "a")

    def beside(options, **changes):
        return compare(a, shop(dialect, REFUNDS[1], 1.7, ids="b", **changes).write(store, "b"), options)

    assert beside(DiffOptions()).first.step == 2
    same = beside(NOISE)
    assert (same.same, same.notes) == (True, ("tolerated: duration (1), fresh id (1)",))
    failed = beside(NOISE, passed=1)
    assert [pair.state for pair in failed.pairs] == [State.SAME, State.CHANGED, State.INHERITED, State.INHERITED]
    assert (len(failed.changes), "1 passed" in failed.first.to_json()["b"]) == (1, True)
    assert beside(TOOLS, passed=1).same
    assert beside(TOOLS, task="Refund order 18.").first.step == 1
    wrong = beside(TOOLS, confirms="re_000000000000").first
    assert (wrong.step, wrong.path) == (3, "$.tool_calls[0].arguments.id")

    by_arguments = DiffOptions(arguments=True, tolerance=Tolerance.NOISE)
    assert (beside(by_arguments).same, beside(DiffOptions(arguments=True)).same) == (True, False)
    assert beside(by_arguments, confirms="re_000000000000").first.step == 3


def test_the_python_api_takes_the_setting(store):
    shop("chat", REFUNDS[0], 0.31).write(store, "a")
    shop("chat", REFUNDS[1], 1.7, passed=1).write(store, "b")
    found = [wiretape.diff("a", "b", store=store.root, tolerate=level) for level in ("none", "noise", "tools")]
    assert [each and each.step for each in found] == [2, 2, None]


def parallel(dialect, ids, order, outputs="abc"):
    script = Script(dialect, ids)
    agent = script.agent("Read them.")
    agent.ask("", *(("read", {"path": name}) for name in "abc"))
    agent.tell(*outputs)
    agent.turns[-1] = agent.turns[-1]._replace(pairs=[agent.turns[-1].pairs[at] for at in order])
    agent.work("d")
    agent.ask("Done.")
    return script


@pytest.mark.parametrize("dialect", WITH_IDS)
@pytest.mark.parametrize("ids", ["a", "b"])
def test_the_results_of_one_turn_pair_by_their_calls_in_any_order(store, dialect, ids):
    a = parallel(dialect, "a", (1, 0, 2)).write(store, "a")
    assert compare(a, parallel(dialect, ids, (2, 1, 0)).write(store, "b")).same
    # The same words in the same places, as the answers to other calls.
    assert compare(a, parallel(dialect, ids, (0, 1, 2), "bac").write(store, "b")).first.step == 2


@pytest.mark.parametrize(("arguments", "same"), [('{"b":2,"a":1.0}', True), ('{"a":1,"b":3}', False), ("{", False)])
def test_a_calls_arguments_compare_by_value(store, arguments, same):
    runs = []
    for name, spelled in (("a", json.dumps({"a": 1, "b": 2})), ("b", arguments)):
        script = Script("chat")
        agent = script.agent("Add.")
        agent.ask("", ("add", {"a": 1, "b": 2}))
        agent.tell("3")
        agent.ask("Done.")
        script.exchanges[1][0]["messages"][2]["tool_calls"][0]["function"]["arguments"] = spelled
        runs.append(script.write(store, name))
    assert compare(*runs).same == same


def test_a_task_that_reads_like_a_result_still_counts(store):
    def run(name, task, result):
        script = Script("chat")
        agent = script.agent(f"Observation: {task}")
        agent.ask("Look.")
        agent.turns.append(User(f"Observation: {result}"))
        agent.ask("Done.")
        return script.write(store, name)

    a = run("a", "red", "red")
    assert (compare(a, run("b", "red", "blue"), TOOLS).same, compare(a, run("c", "blue", "red"), TOOLS).same) == (
        True,
        False,
    )


def test_steps_that_differ_only_in_noise_pair_in_order_and_each_result_is_aligned_once(store, monkeypatch):
    def polling(name, shift):
        script = Script("chat")
        agent = script.agent("Wait for the build.")
        for turn in range(40):
            agent.ask("", ("poll", {}))
            agent.tell(f"still running, took {(turn + shift) % 40 + 1}.5s")
        agent.ask("Done.")
        return script.write(store, name)

    align, aligned = alignment.align, []
    monkeypatch.setattr(alignment, "align", lambda *texts, **how: aligned.append(texts[:2]) or align(*texts, **how))
    comparison = compare(polling("a", 0), polling("b", 3), NOISE)
    assert (comparison.same, len(aligned)) == (True, 40)
    assert all(pair.a.number == pair.b.number for pair in comparison.pairs)
