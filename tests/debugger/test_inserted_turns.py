"""After `--insert`, the agent's later requests still find their steps."""

import asyncio
import json

import pytest

from support.agents import MARK, URLS, Call, Said, Script
from support.playing import incoming, player_of
from wiretape_calls.reading import read_completion
from wiretape_debugger.forking.mixer import ForkMixer
from wiretape_debugger.forking.plan import EditKind, Plan, edit_of
from wiretape_replay.matching.miss import Miss
from wiretape_replay.matching.rules import Rule, RuleKind
from wiretape_store.store import Store


def fork(store, dialect, adapt, **options):
    """Record three tool calls, and insert one before the second. Gives the tools that the agent is then told to run."""
    url, script = f"https://a.test/{URLS[dialect]}", Script(dialect)
    script.agent("Mend the parser.").work("a", "b", "c")
    script.exchanges = [(adapt(request), *rest) for request, *rest in script.exchanges]
    plan = Plan(edits=(edit_of(EditKind.INSERT, 2, 'read:{"path": "extra"}'),), offline=True)
    mixer = ForkMixer(player_of(script.write(store), **options), plan, print)
    agent, paths = Script(dialect).agent("Mend the parser."), []
    for _ in range(4):
        decision = asyncio.run(mixer.decide(incoming(adapt(agent.request()), url)))
        if isinstance(decision, Miss):
            return [*paths, "miss"]
        (call,) = read_completion(decision.play.step).parts
        paths.append(path := json.loads(call.text)["path"])
        agent.turns.append(Said("", (Call(call.id, call.name, {"path": path}),)))
        agent.tell(f"The text of {path} is here.")
    return paths


@pytest.mark.parametrize("dialect", URLS)
def test_the_system_prompt_may_change_on_every_call(tmp_path, dialect):
    days = iter(range(10, 30))

    def dated(request):
        return json.loads(json.dumps(request).replace("careful engineer", f"clerk on 2026-01-{next(days)}"))

    assert fork(Store(tmp_path), dialect, dated, rules=(Rule(RuleKind.MASK, "date"),)) == ["a", "extra", "b", "c"]


@pytest.mark.parametrize(("more", "last"), [({}, "c"), ({"citations": []}, "miss")])
def test_a_cache_mark_may_make_a_list_of_a_string_but_nothing_else_may_differ(tmp_path, more, last):
    def marked(request):
        """Marks the latest message, and the fourth before it."""
        if len(messages := request["messages"]) == 5:
            messages[0]["content"] = [{"type": "text", "text": messages[0]["content"]} | MARK | more]
        return request

    paths = fork(Store(tmp_path), "anthropic", marked)
    assert paths == ["a", "extra", "b", last]
