import json
import os
import tempfile
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.agents import URLS, Results, Said, Script, User
from support.corpus import read_corpus
from support.runs import write_run
from wiretape_calls.reading import prompt_of
from wiretape_calls.threads import continuation_of, read_threads
from wiretape_calls.timeline import nested, timeline
from wiretape_protocols.providers import BY_DIALECT
from wiretape_protocols.providers.call import PartKind
from wiretape_store.format.run import Run
from wiretape_store.format.run_header import RunHeader
from wiretape_store.step import Body, Ending, Request, Response, Step
from wiretape_store.store import Store

CORPUS = os.environ.get("WIRETAPE_CORPUS")
SUMMARY = "The parser drops the last line of a file.\nThe mend belongs in reader.py, and has no test yet."


@pytest.fixture(params=URLS)
def script(request):
    return Script(request.param)


@pytest.fixture
def read(script, tmp_path):
    def read():
        run = script.write(Store(tmp_path))
        calls = read_threads(run)
        assert [continuation_of(run, number) for number in calls] == [call.continues for call in calls.values()]
        return calls

    return read


def threads_of(calls):
    threads = {}
    for number, call in calls.items():
        threads.setdefault(call.thread, []).append(number)
    return list(threads.values())


def continues(calls):
    return [call.continues.step for call in calls.values()]


def starter(call):
    return call.started_by and (call.started_by.called_in, json.loads(call.started_by.call.text))


def outputs(call):
    return [use.result and use.result.text.strip('"') for use in call.tools]


def new_texts(call):
    return [part.text.strip('"') for message in call.new_messages for part in message.parts]


def without_old_results(turns):
    old = [Results(tuple((c, "[cleared]") for c, _ in t.pairs)) if isinstance(t, Results) else t for t in turns[:-1]]
    return old + turns[-1:]


def without_old_reasoning(turns):
    return [turn._replace(reasoning="") if isinstance(turn, Said) else turn for turn in turns[:-2]] + turns[-2:]


def without_old_screenshots(turns):
    return [User("[image]") if isinstance(turn, User) and turn.image else turn for turn in turns[:-1]] + turns[-1:]


HABITS = {
    "whole": list,
    "results cleared": without_old_results,
    "reasoning dropped": without_old_reasoning,
    "window": lambda turns: turns[-4:],
    "window of one answer": lambda turns: turns[-2:],
    "task and window": lambda turns: turns[:1] + turns[1:][-2:],
    "a note that is replaced": lambda turns: [*turns, User(f"You have used {len(turns)} turns.")],
}


@pytest.mark.parametrize("habit", HABITS)
def test_a_conversation_is_one_thread_whatever_it_does_to_its_history(script, read, habit):
    agent = script.agent("Mend the parser.", sends=HABITS[habit])
    for n in range(5):
        agent.system = f"You are a careful engineer. It is 10:0{n}."
        agent.ask("", ("read", {"path": f"a{n}"}), ("read", {"path": f"b{n}"}), reasoning=f"Thought {n}")
        agent.tell(f"A{n}", f"B{n}")
    calls = read()
    assert (threads_of(calls), continues(calls)) == ([agent.steps], [None, 1, 2, 3, 4])
    assert [outputs(call) for call in calls.values()] == [[f"A{n}", f"B{n}"] for n in range(4)] + [[None, None]]
    new = [agent.system, "Thought 3", '{"path":"a3"}', '{"path":"b3"}', "A3", "B3"]
    assert [text.replace('": ', '":') for text in new_texts(calls[5])][:6] == new


def test_dropped_screenshots_are_not_new_messages(script, read):
    agent = script.agent("Book a table.", sends=without_old_screenshots)
    for n in range(4):
        agent.ask("Click.")
        agent.turns.append(User("The screen:", f"AAA{n}"))
    calls = read()
    assert continues(calls) == [None, 1, 2, 3]
    assert new_texts(calls[4])[:2] == ["Click.", "The screen:"]
    assert calls[4].continues == (3, 6, ())


def test_a_loop_that_repeats_itself_goes_forward(script, read):
    agent = script.agent("Wait for the build.")
    agent.work(*["status"] * 5)
    calls = read()
    assert continues(calls) == [None, 1, 2, 3, 4]
    assert [use.returned_in for call in calls.values() for use in call.tools] == [2, 3, 4, 5, None]


def test_retries_stay_in_the_thread_and_run_no_tool_twice(script, read):
    agent = script.agent("Mend the parser.")
    agent.fail()
    agent.work("a")
    agent.fail()
    agent.fail()
    agent.ask("Done.")
    calls = read()
    assert (threads_of(calls), continues(calls)) == ([agent.steps], [None, 1, 2, 3, 4])
    assert ([use.returned_in for use in calls[2].tools], calls[5].new_messages) == ([3], [])


def test_parallel_and_nested_sub_agents_that_share_the_system_prompt(script, read):
    tasks = [{"kind": "helper", "prompt": f"Review {what}"} for what in ("reader.py", "reader.py and its tests")]
    inner_task = {"prompt": 'List the callers of "read".\nBe brief about each.'}
    main = script.agent("Review the parser.")
    main.ask("", *(("task", task) for task in tasks))
    one, two = (script.agent(f"<reminder>Be kind.</reminder>\n{task['prompt']}\nThanks.") for task in tasks)
    two.work("x")
    one.work("x")
    asked = two.ask("", ("task", inner_task))
    inner = script.agent(json.dumps(inner_task))
    inner.work("y")
    one.ask("Fine.")
    inner.ask("None.")
    two.tell("None.")
    two.ask("Fine.")
    main.tell("Fine.", "Fine.")
    main.ask("All is well.")
    calls = read()
    assert threads_of(calls) == [main.steps, two.steps, one.steps, inner.steps]
    assert [starter(calls[agent.steps[-1]]) for agent in (main, one, two, inner)] == [
        None,
        (1, tasks[0]),
        (1, tasks[1]),
        (asked, inner_task),
    ]
    assert calls[one.steps[0]].continues == (None, 0, ())


def test_sub_agents_with_one_task_are_told_apart_by_what_they_return(script, read):
    main = script.agent("Ask twice.")
    main.ask("", *(("task", {"prompt": "Name the best colour.", "n": n}) for n in (1, 2)))
    one, two = script.agent("Name the best colour."), script.agent("Name the best colour.")
    two.work("x")
    one.work("x")
    two.ask("Green, without any doubt.")
    one.ask("Yellow, as everyone knows.")
    main.tell("Yellow, as everyone knows.", "Green, without any doubt.")
    main.ask("They differ.")
    calls = read()
    assert sorted(map(len, threads_of(calls))) == [2, 2, 2]
    assert [starter(calls[agent.steps[-1]])[1]["n"] for agent in (one, two)] == [1, 2]


def test_a_sub_agent_whose_task_is_not_quoted_is_known_by_its_answer(script, read):
    main = script.agent("Plan a trip.")
    main.ask("", ("task", {"city": 7}))
    script.agent("Give this chat a title.", "You write titles.", ()).ask("A trip to somewhere")
    script.agent("What is there to see in Lyon?", "You are a guide.", ()).ask("The old town and its passages.")
    main.tell('{"answer": "The old town and its passages."}')
    main.ask("Go to Lyon.")
    assert [starter(call) for call in read().values()] == [None, None, (1, {"city": 7}), None]


def test_a_sub_agent_in_the_background_and_one_that_inherits_the_conversation(script, read):
    tasks = [{"prompt": f"Run the {kind} tests, and report each one that fails."} for kind in ("slow", "quick")]
    main = script.agent("Check everything.")
    main.ask("", *(("task", task) for task in tasks))
    heir = script.agent("")
    heir.turns = list(main.turns)
    heir.tell("Working.", "Working.")
    heir.turns.append(User(tasks[1]["prompt"]))
    heir.work("x", "y")
    main.tell("Started.", "None fails.")
    main.work("a")
    background = script.agent(tasks[0]["prompt"])
    background.work("z")
    main.ask("Done.")
    calls = read()
    assert threads_of(calls) == [main.steps, heir.steps, background.steps]
    assert [starter(calls[agent.steps[0]]) for agent in (background, heir)] == [(1, task) for task in tasks]
    assert outputs(calls[1]) == ["Started.", "None fails."]


def test_what_one_sub_agent_found_can_be_the_next_ones_task(script, read):
    main = script.agent("Mend the parser.")
    main.ask("", ("task", {"prompt": "Find the fault."}))
    finder = script.agent("Find the fault.")
    finder.work("a", "b")
    finder.turns.append(User("<reminder>Keep a list.</reminder>"))
    finder.ask(SUMMARY)
    main.tell(SUMMARY)
    asked = main.ask("", ("task", {"prompt": f"Mend this: {SUMMARY}"}))
    mender = script.agent(f"Mend this: {SUMMARY}")
    mender.work("a")
    calls = read()
    assert threads_of(calls) == [main.steps, finder.steps, mender.steps]
    assert calls[mender.steps[0]].started_by.called_in == asked


def test_side_calls_have_threads_of_their_own(script, read):
    def title(turns):
        side = script.agent("", "You write titles.", ())
        side.turns = turns
        return [side.ask("Mending the parser")]

    main = script.agent("Mend the parser.")
    sides = [title(main.turns[:1])]
    main.work("a")
    sides.append(title([*main.turns, User("Give this a title.")]))
    main.ask("It is mended, and the tests pass.")
    sides.append(title([*main.turns, User("Give this a title.")]))
    sides.append(title([User("Give this a title: It is mended, and the tests pass.")]))
    calls = read()
    assert sorted(threads_of(calls)) == sorted([main.steps, *sides])
    assert [call.started_by for call in calls.values()] == [None] * 6
    assert [use.returned_in for use in calls[2].tools] == [4]


@pytest.mark.parametrize("shown", ["as turns", "as one text", "the older turns"])
@pytest.mark.parametrize("kept", ["nothing", "the task", "the last turns", "an acknowledgement", "in the system"])
def test_compaction_stays_in_the_thread(script, read, shown, kept):
    main, other = script.agent("Mend the parser."), script.agent("Write the manual.")
    main.work("a", "b", "c")
    other.work("x", "y")
    summariser = script.agent("", "You write summaries.", ())
    summariser.turns = {
        "as turns": [*main.turns, User("Summarise this.")],
        "as one text": [User(f"Summarise this: {main.turns}")],
        "the older turns": [*main.turns[:3], User("Summarise this.")],
    }[shown]
    summariser.fail()
    summariser.ask(f"<analysis>Let me think about what matters.</analysis><summary>{SUMMARY}</summary>")
    summary = User(f"This goes on from an earlier conversation.\nSummary:\n{SUMMARY}")
    main.turns = {
        "nothing": [summary],
        "the task": [main.turns[0], summary],
        "the last turns": [summary, *main.turns[-2:]],
        "an acknowledgement": [summary, Said("Got it."), User("Go on.")],
        "in the system": [User("Go on.")],
    }[kept]
    if kept == "in the system":
        main.system += f"\n{SUMMARY}"
    main.work("d", "e")
    other.ask("Done.")
    calls = read()
    assert threads_of(calls) == [sorted(main.steps + summariser.steps), other.steps]
    assert any(SUMMARY in text for text in new_texts(calls[main.steps[3]]))


def test_the_provider_may_keep_the_conversation(tmp_path):
    script = Script("responses")
    one, two = script.agent("One."), script.agent("Two.")
    for name in "abc":
        for agent in (one, two):
            agent.work(name)
            if earlier := agent.steps[-2:-1]:
                request = script.exchanges[-1][0]
                request |= {"input": request["input"][-1:], "previous_response_id": f"resp_{earlier[0]}"}
    calls = read_threads(script.write(Store(tmp_path)))
    assert (threads_of(calls), continues(calls)) == ([one.steps, two.steps], [None, None, 1, 2, 3, 4])
    assert outputs(calls[4]) == ["The text of b is here."]


def test_a_framework_may_make_up_its_own_ids(tmp_path):
    def with_own_ids(turns):
        return json.loads(json.dumps(turns).replace("call_", "own_"))

    script = Script("chat")
    script.agent("Mend the parser.", sends=without_old_results).work("a", "b", "c")
    script.exchanges = [(with_own_ids(request), *rest) for request, *rest in script.exchanges]
    calls = read_threads(script.write(Store(tmp_path)))
    assert (continues(calls), outputs(calls[2])) == ([None, 1, 2], ["The text of b is here."])


def test_requests_that_cannot_be_split_or_read_do_not_stop_the_rest(tmp_path):
    script = Script("chat")
    script.agent("Mend the parser.").work("a", "b", "c")
    _, (second, *rest), (_, *last) = script.exchanges
    twice = json.dumps(second).replace("{", '{"model": "n", ', 1).encode()
    run = write_run(Store(tmp_path), "r", [script.exchanges[0], (twice, *rest), (b"[1, 2", *last)])
    assert continues(read_threads(run)) == [None, 1, None]


def test_each_distinct_message_is_read_once_and_one_step_reads_only_a_few(tmp_path, monkeypatch):
    script, provider, read = Script("chat"), BY_DIALECT["openai-chat"], []
    script.agent("Mend the parser.").work(*map(str, range(40)))
    run, read_turn = script.write(Store(tmp_path)), provider.read_turn
    monkeypatch.setattr(provider, "read_turn", lambda turn, place: read.append(turn) or read_turn(turn, place))
    read_threads(run)
    assert len(read) == 2 + 2 * 39
    read.clear()
    assert continuation_of(run, 40) == (39, 78, ())
    assert len(read) < 30


def test_a_first_look_finds_the_results_without_reading_long_requests_whole(script, tmp_path):
    agent, results = (
        script.agent("Mend the parser. " * 9000),
        [f'é {{"role": "tool"}} {"x" * n}{{' for n in (9, 5000, 9)],
    )
    for result in results:
        agent.ask("", ("read", {"path": "a"}), ("task", {}))
        agent.tell(result, "ok")
    agent.ask("Done.")

    def unreadable(step):
        return replace(step, request=replace(step.request, body=replace(step.request.body, blocks=None)))

    run = script.write(Store(tmp_path))
    glanced = read_threads(replace(run, steps=(*run.steps[:2], *map(unreadable, run.steps[2:]))), ends_only=True)
    assert [call.tools for call in glanced.values()] == [call.tools for call in read_threads(run).values()]
    assert [use.returned_in for use in glanced[3].tools] == [4, 4]


def test_show_sets_a_sub_agent_under_the_call_that_started_it(sh):
    script = Script("chat")
    main = script.agent("Review the parser.")
    main.ask("", ("task", {"p": "Check a"}), ("task", {"p": "Check b"}))
    one, two = script.agent("Check a"), script.agent("Check b")
    two.work("b")
    one.ask("", ("task", {"p": "Look up c"}))
    script.agent("Look up c").ask("C")
    two.ask("B")
    one.tell("C")
    one.ask("A")
    main.tell("A", "B")
    main.ask("", ("task", {"p": "Never returns, since the agent is stopped here."}))
    script.agent("Never returns, since the agent is stopped here.").ask("Oh")
    script.write(sh.store)
    titles, *rows = sh("show", "r").ok().out.splitlines()[1:-1]
    assert [(row[:4].strip(), row[titles.index("WHAT") :].partition("  [")[0]) for row in rows] == [
        ("1", "model: calls task, task"),
        ("", '  tool task({"p": "Check a"}) → A'),
        ("3", "    model: calls task"),
        ("", '      tool task({"p": "Look up c"}) → C'),
        ("4", "        model: C"),
        ("6", "    model: A"),
        ("", '  tool task({"p": "Check b"}) → B'),
        ("2", "    model: calls read"),
        ("", '      tool read({"path": "b"}) → The text of b is here.'),
        ("5", "    model: B"),
        ("7", "model: calls task"),
        ("8", "    model: Oh"),
    ]
    steps = [entry for entry in sh("show", "r", "--json").ok().json()["timeline"] if entry["step"]]
    assert [(entry["step"], entry["thread"]) for entry in steps] == list(enumerate([1, 2, 3, 4, 2, 3, 1, 8], 1))
    assert steps[1]["started_by"] == {"step": 1, "index": 1, "name": "task", "id": "call_1_1"}
    assert [row.partition("  [")[2] for row in rows if "Check b" in row] == ["in the agent; steps 2 to 5 are replayed]"]


def test_the_traffic_of_a_sub_agents_tools_goes_with_it(tmp_path):
    script = Script("chat")
    main, sub = script.agent("Review the parser."), script.agent("Check the reader")
    main.ask("", ("task", {"p": "Check the reader"}))
    sub.work("a")
    script.exchanges.append((b"", b"text"))
    sub.work("b")
    script.exchanges.append(({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "read"}}, {}))
    sub.ask("Fine.")
    main.tell("Fine.")
    main.ask("Done.")
    rows = nested(timeline(script.write(Store(tmp_path))))
    assert [depth for depth, entry in rows if entry.step] == [0, 1, 1, 1, 1, 1, 0]


@pytest.mark.skipif(not CORPUS, reason="WIRETAPE_CORPUS does not name a folder of cassettes")
def test_every_tool_result_in_the_corpus_finds_its_call():
    paired = 0
    for _, exchanges in groupby(read_corpus(Path(CORPUS)), key=lambda each: each.source.partition("#")[0]):
        steps = [step_of(number, each) for number, each in enumerate(exchanges, 1)]
        run = Run("r", RunHeader(), steps, (), None, "")
        calls = read_threads(run)
        for number, call in calls.items():
            assert continuation_of(run, number) == call.continues
            later = (prompt_of(each.step) for each in calls.values() if each.step.number > number)
            parts = [part for prompt in later if prompt for message in prompt.messages for part in message.parts]
            returned = {part.id for part in parts if part.kind is PartKind.TOOL_RESULT and part.id}
            assert all(use.result for use in call.tools if use.call.id in returned)
            for use in (use for use in call.tools if use.result):
                assert calls[use.returned_in].thread == call.thread
                paired += 1
    assert paired > 30


def step_of(number, exchange):
    request = Request(exchange.method, exchange.url, exchange.request.headers, Body.of(exchange.request.body), number)
    response = Response(exchange.status, "", exchange.response.headers, Body.of(exchange.response.body), number)
    return Step(number, request, response, number, number, Ending.COMPLETE)


MOVES = st.tuples(st.integers(0, 7), st.sampled_from(["work", "work", "both", "fail", "chat", "start", "compact"]))


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(list(URLS)),
    st.lists(st.sampled_from(list(HABITS)), min_size=1, max_size=4),
    st.lists(MOVES, min_size=8, max_size=30),
)
def test_interleaved_threads_are_told_apart(dialect, habits, moves):
    script = Script(dialect)
    agents = [script.agent(f"Do job {n}.", sends=HABITS[habit]) for n, habit in enumerate(habits)]
    ready, waits_for, started, told = list(agents), {}, {}, {}
    for n, (choice, move) in enumerate(moves):
        agent = ready[choice % len(ready)]
        agent.system = f"You are a careful engineer. It is minute {n}."
        if move == "fail":
            agent.fail()
        elif move == "start":
            task = {"prompt": f"Look into matter {n}, and say briefly what you have found."}
            agents.append(sub := script.agent(f"<note>Be kind.</note>{task['prompt']}", sends=agent.sends))
            started[len(agents) - 1] = agent.ask("", ("task", task)), task
            ready[ready.index(agent)], waits_for[id(sub)] = sub, agent
        elif move == "chat":
            agent.ask(said := f"This is what I know at minute {n}.")
            agent.turns.append(User("Go on."))
            if parent := waits_for.get(id(agent)):
                parent.tell(said)
                ready[ready.index(agent)] = parent
        elif move == "compact" and agent.sends is list and len(agent.turns) > 2:
            agent.turns.append(User("Summarise this."))
            agent.ask(summary := f"Summary number {n} of all that was done.")
            agent.turns = [User(f"So far: {summary}")]
        else:
            names = [f"a{n}", f"b{n}"] if move == "both" else [f"a{n}"]
            told[agent.ask("", *(("read", {"path": name}) for name in names), reasoning="Hm.")] = agent, names
            agent.tell(*names)
    with tempfile.TemporaryDirectory() as folder:
        calls = read_threads(script.write(Store(Path(folder))))
    assert sorted(threads_of(calls)) == sorted(agent.steps for agent in agents if agent.steps)
    for index, agent in enumerate(agents):
        assert [calls[step].continues.step for step in agent.steps] == [None, *agent.steps][:-1]
        assert all(starter(calls[step]) == started.get(index) for step in agent.steps)
    for step, (agent, names) in told.items():
        assert outputs(calls[step]) == ([None] * len(names) if step == agent.steps[-1] else names)
