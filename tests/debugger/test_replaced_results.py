"""The tool results that a fork's model is told in place of the agent's own, in every provider's form."""

import asyncio
import json

import pytest

from support.agents import MARK, URLS, Script, User
from support.playing import incoming, player_of
from support.runs import add_step
from wiretape_calls.reading import prompt_of, read_prompt
from wiretape_debugger.diffing import compare
from wiretape_debugger.forking.mixer import ForkMixer
from wiretape_debugger.forking.plan import EditKind, Plan, check_plan, edit_of, edits_from_json
from wiretape_debugger.forking.told import NOTE_KIND, as_told
from wiretape_protocols.errors import UsageError
from wiretape_protocols.providers.call import PartKind
from wiretape_replay.matching.miss import Miss
from wiretape_replay.matching.tolerance.drift import Tolerance
from wiretape_replay.playback.mixing import Live
from wiretape_store.format.run_header import RunHeader
from wiretape_store.writing.writer import RunWriter

TEST, READ = ("test", {}), ("read", {"path": "a"})
FAILED = "1 failed"


def conversation(dialect, *turns, ids="call"):
    """Each turn is a list of a tool call and its result. The last request carries them all."""
    script = Script(dialect, ids)
    agent = script.agent("Mend the parser.", tools=("read", "test"))
    for turn in turns:
        agent.ask("", *(call for call, _ in turn))
        agent.tell(*(result for _, result in turn))
    agent.ask("Done.")
    return script


def words(prompt):
    parts = [part for message in prompt.messages for part in message.parts if part.kind is PartKind.TOOL_RESULT]
    values = [json.loads(part.text) if prompt.dialect == "gemini" else part.text for part in parts]
    return [next(iter(value.values())) if isinstance(value, dict) else value for value in values]


class Fork:
    """Sends today's exchanges through a mixer, and keeps them with its notes as a tap would."""

    def __init__(self, store, run, today, *edits, name="f", at=None, todays_results=False, **options):
        plan = Plan(at, tuple(edit_of(EditKind.RESULT, *edit) for edit in edits), todays_results=todays_results)
        writer = RunWriter(store, name, RunHeader(redaction=run.header.redaction))

        def note(fields):
            writer.note({"kind": NOTE_KIND, "at": 0, "step": writer.steps + 1, **fields})

        self.mixer, self.sent = ForkMixer(player_of(run, **options), plan, print, note), []
        for request, answer, head in today.exchanges:
            asked = incoming(request, head["url"])
            decision = asyncio.run(self.mixer.decide(asked))
            assert not isinstance(decision, Miss), decision.message
            if isinstance(decision, Live):
                self.sent.append(decision.body or asked.body)
            add_step(writer, request, answer, **head)
        self.told = [words(read_prompt("POST", head["url"], body)) for body in self.sent]
        self.run = store.open(writer.close(writer.steps * 1_000_000).name)


@pytest.mark.parametrize("dialect", URLS)
def test_one_result_is_replaced_in_its_step_and_every_later_one_and_no_equal_result_is(store, dialect):
    script = conversation(dialect, *[[(TEST, FAILED)]] * 3)
    fork = Fork(store, run := script.write(store), script, (3, "2 passed"))
    assert fork.told == [[FAILED, "2 passed"], [FAILED, "2 passed", FAILED]]
    assert (fork.mixer.account().at, fork.mixer.account().undone) == (3, ())

    told = as_told(fork.run)
    assert [step.request.body.read() for step in told.run.steps[2:]] == fork.sent
    assert [
        (each.step, each.tool, FAILED in str(each.returned), "2 passed" in str(each.told)) for each in told.replaced
    ] == [(3, "test", True, True)]
    comparison = compare(run, fork.run)
    assert [str(pair.state) for pair in comparison.pairs] == ["same", "same", "changed", "inherited"]
    assert "2 passed" in comparison.first.difference.received
    assert "from step 3 of B on, the model was told the text of --result" in comparison.notes[0]

    again = Fork(store, fork.run, script, name="again", at=4)
    assert again.told == fork.told[1:]
    assert [each.step for each in as_told(again.run).replaced] == [3]


@pytest.mark.parametrize("dialect", URLS)
@pytest.mark.parametrize(("place", "told"), [("2:test", ["a", "new", "b"]), ("2:3", ["a", FAILED, "new"])])
def test_one_of_parallel_results_is_picked_by_its_tool_or_its_number(store, dialect, place, told):
    script = conversation(dialect, [(READ, "a"), (TEST, FAILED), (("read", {"path": "b"}), "b")])
    assert Fork(store, script.write(store), script, (place, "new")).told == [told]


@pytest.mark.parametrize("dialect", ["chat", "responses", "anthropic", "converse"])
def test_a_result_is_found_by_its_id_when_today_it_comes_in_another_order_and_says_something_else(store, dialect):
    script, today = conversation(dialect, [(READ, "a"), (READ, "b")]), Script(dialect)
    agent = today.agent("Mend the parser.", tools=("read", "test"))
    agent.ask("", READ, READ)
    agent.tell("a", "c")
    agent.turns[-1] = agent.turns[-1]._replace(pairs=agent.turns[-1].pairs[::-1])
    agent.ask("Done.")
    assert Fork(store, script.write(store), today, ("2:call_1_1", "new")).told == [["new", "a"]]


@pytest.mark.parametrize("dialect", URLS)
def test_a_later_result_is_replaced_too_though_the_live_model_gave_its_call_another_id(store, dialect):
    turns = [(READ, "a")], [(TEST, FAILED)]
    script, today = conversation(dialect, *turns), conversation(dialect, *turns)
    today.exchanges[2] = json.loads(json.dumps(today.exchanges[2]).replace("call_2_0", "live"))
    assert Fork(store, script.write(store), today, (2, "A"), (3, "B")).told == [["A"], ["A", "B"]]


@pytest.mark.parametrize(
    ("dialect", "failed", "passed"),
    [
        ("anthropic", {"is_error": True}, {"content": "ok"}),
        ("converse", {"status": "error"}, {"content": [{"text": "ok"}]}),
        ("gemini", {"response": {"error": FAILED}}, {"response": {"output": "ok"}}),
        ("gemini", {"response": {"result": FAILED}}, {"response": {"result": "ok"}}),
        ("responses", {"type": "apply_patch_call_output", "status": "failed"}, {"output": "ok", "status": "completed"}),
    ],
)
def test_the_error_flag_is_cleared_and_nothing_else_changes(store, dialect, failed, passed):
    script = conversation(dialect, [(TEST, FAILED)])
    request = script.exchanges[1][0]
    result = {
        "anthropic": lambda: request["messages"][-1]["content"][0],
        "converse": lambda: request["messages"][-1]["content"][0]["toolResult"],
        "gemini": lambda: request["contents"][-1]["parts"][0]["functionResponse"],
        "responses": lambda: request["input"][-1],
    }[dialect]()
    result |= failed
    [sent] = Fork(store, script.write(store), script, (2, "ok")).sent
    result.pop("is_error" if dialect == "anthropic" else "status", None)
    result |= passed
    assert json.loads(sent) == request
    assert list(json.loads(sent)) == list(request)


@pytest.mark.parametrize("dialect", URLS)
def test_a_result_that_an_agent_sends_as_a_users_words_is_replaced(store, dialect):
    script = Script(dialect)
    agent = script.agent("Mend the parser.")
    for _ in range(2):
        agent.ask("```bash\npytest\n```")
        agent.turns.append(User(f"Observation: {FAILED}"))
    agent.ask("Done.")
    fork = Fork(store, script.write(store), script, (2, "Observation: 2 passed"))
    assert [(body.count(b"2 passed"), body.count(FAILED.encode())) for body in fork.sent] == [(1, 0), (1, 1)]
    assert prompt_of(as_told(fork.run).run.step(3)).messages[3].parts[0].text == "Observation: 2 passed"


def test_a_result_that_the_agent_shortens_later_is_still_replaced(store):
    script = conversation("chat", [(TEST, FAILED)], [(READ, "a")])
    script.exchanges[2][0]["messages"][3]["content"] = "1 f…"
    assert Fork(store, script.write(store), script, (2, "ok")).told == [["ok"], ["ok", "a"]]


def test_a_later_at_does_not_let_the_recording_answer_what_the_model_was_not_told(store):
    script = conversation("chat", [(TEST, FAILED)], [(READ, "a")])
    assert Fork(store, script.write(store), script, (2, "ok"), at=3).told == [["ok"], ["ok", "a"]]


@pytest.mark.parametrize(
    ("places", "why"),
    [
        (
            [1],
            r"that step brings no new tool result. The steps that bring one: 2 \(read, read, test\), 3 \(",
        ),
        ([2], "brings 3 new results. Pick one(?s:.*)  1: read call_1_0 {.*\n  2: read call_1_1 .*\n  3: test call_1_2"),
        (["2:read"], "--result 2:read: that step brings 2 new results"),
        (["3:read"], "brings no such new result(?s:.*)1: test call_2_0"),
        ([4], "brings no new tool result"),
        ([5], "is not a model call"),
        ([6], "has no step 6"),
        ([3, "3:test"], "given two texts"),
        (["test"], "takes a step's number first"),
    ],
)
def test_a_result_that_is_not_there_or_not_one_is_refused_with_what_there_is(store, places, why):
    script = conversation("chat", [(READ, "a"), (READ, "a"), (TEST, FAILED)], [(TEST, FAILED)])
    script.exchanges += [script.exchanges[-1], (b"ping", b"pong")]
    run = script.write(store)

    def prepare():
        plan = Plan(edits=edits_from_json([["result", place, str(place)] for place in places]))
        check_plan(plan, run)
        ForkMixer(player_of(run), plan, print)

    with pytest.raises(UsageError, match=why):
        prepare()


def test_offline_a_result_needs_an_answer_of_the_users_own(store):
    run, edits = conversation("chat", [(TEST, FAILED)]).write(store), [["result", 2, "ok"], ["say", 2, "Good."]]
    assert check_plan(Plan(edits=edits_from_json(edits), offline=True), run) == []
    with pytest.raises(UsageError, match="--offline forbids"):
        check_plan(Plan(edits=edits_from_json(edits[:1]), offline=True), run)


OUTAGE = [[(READ, "503")], [(TEST, FAILED), (READ, "503 again")], [(TEST, FAILED)]]
OVER = [[(READ, "a")], [(TEST, "2 passed"), (READ, "b")], [(TEST, "3 passed")]]


@pytest.mark.parametrize("dialect", URLS)
def test_tolerating_tools_the_model_gets_the_recorded_results_of_the_replayed_calls_and_todays_after_that(
    store, dialect
):
    run, today = conversation(dialect, *OUTAGE).write(store), conversation(dialect, *OVER)
    fork = Fork(store, run, today, at=3, tolerance=Tolerance.TOOLS)
    assert fork.told == [["503", FAILED, "503 again"], ["503", FAILED, "503 again", "3 passed"]]
    assert [step.request.body.read() for step in as_told(fork.run).run.steps[2:]] == fork.sent
    assert compare(run, fork.run).first.step == 4

    fork = Fork(store, run, today, name="g", at=3, todays_results=True, tolerance=Tolerance.TOOLS)
    assert fork.told[0] == ["503", "2 passed", "b"]
    fork = Fork(store, run, today, ("3:test", "edited"), name="h", tolerance=Tolerance.TOOLS)
    assert fork.told[0] == ["503", "edited", "503 again"]


def test_a_result_is_put_back_with_its_error_flag_and_without_its_cache_mark(store):
    script, today = conversation("anthropic", *OUTAGE[:1]), conversation("anthropic", *OVER[:1])
    failed = {"content": [{"type": "text", "text": "503"} | MARK], "is_error": True}
    script.exchanges[1][0]["messages"][-1]["content"][0] |= failed
    [sent] = Fork(store, script.write(store), today, at=2, tolerance=Tolerance.TOOLS).sent
    result = {"type": "tool_result", "tool_use_id": "call_1_0", "content": [{"type": "text", "text": "503"}]}
    assert json.loads(sent)["messages"][-1]["content"] == [result | {"is_error": True} | MARK]


def test_a_result_that_differs_only_in_a_redacted_secret_is_not_put_back(store):
    script = conversation("chat", [(READ, f"token: ghp_{'a1B2' * 9}")])
    run = script.write(store)
    assert b"ghp_" not in run.step(2).request.body.read()
    assert "ghp_" in Fork(store, run, script, at=2, tolerance=Tolerance.TOOLS).told[0][0]
