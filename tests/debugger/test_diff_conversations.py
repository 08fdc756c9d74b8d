import tempfile
from pathlib import Path
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from support.agents import URLS, Script, User
from wiretape_debugger.diffing import DiffOptions, State, compare, made_up
from wiretape_debugger.diffing.requests import RequestSplitter
from wiretape_replay.matching.rules import Rule, RuleKind
from wiretape_store.redaction import Policy
from wiretape_store.store import Store

RULES = [
    Rule(RuleKind.MASK, "date"),
    Rule(RuleKind.MASK, "model|system"),
    *(
        Rule(RuleKind.IGNORE, path)
        for path in ("$.tools", "$.messages[0]", "$.messages[*].content", "$.input[*]", "$..text")
    ),
]
WORDS = st.sampled_from(["a", "b", "on 2026-01-05", "on 2026-02-06", "to ann@acme.io", "to bob@acme.io", "long " * 500])
TURNS = st.lists(st.tuples(st.sampled_from(["work", "work", "chat", "system", "forget", "fail"]), WORDS), max_size=6)


def talk(dialect, turns, ids):
    script = Script(dialect, ids=ids)
    agent = script.agent("Mend the parser.")
    for move, words in turns:
        if move == "work":
            agent.work(words)
        elif move == "chat":
            agent.ask(words)
            agent.turns.append(User(words))
        elif move == "system":
            agent.system = words
        elif move == "forget":
            agent.turns = agent.turns[-2:]
        else:
            agent.fail()
    agent.ask("Done.")
    return script


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(list(URLS)), st.tuples(TURNS, TURNS, TURNS, TURNS), st.sets(st.sampled_from(RULES)), st.booleans()
)
def test_comparing_by_message_finds_what_comparing_whole_bodies_does(dialect, turns, rules, one_salt):
    start, ours, theirs, end = turns
    options = DiffOptions(tuple(rule for rule in RULES if rule in rules))
    with tempfile.TemporaryDirectory() as folder:
        a = talk(dialect, start + ours + end, "a").write(Store(Path(folder)), "a", Policy(salt="a"))
        b = talk(dialect, start + theirs + end, "b").write(
            Store(Path(folder)), "b", Policy(salt="a" if one_salt else "b")
        )
        by_message = compare(a, b, options)
        with patch.object(RequestSplitter, "split", return_value=None):
            assert compare(a, b, options) == by_message


def test_after_a_changed_system_prompt_each_message_is_worked_on_once(tmp_path, monkeypatch):
    blank, seen = made_up.without_ids, []
    monkeypatch.setattr(made_up, "without_ids", lambda data, made: seen.append(data) or blank(data, made))
    work = [("work", str(n)) for n in range(30)]
    a, b = (talk("chat", [("system", name), *work], "c").write(Store(tmp_path), name) for name in "ab")
    pairs = compare(a, b).pairs
    assert [pair.state for pair in pairs] == [State.CHANGED] + [State.INHERITED] * 30
    assert pairs[0].changes[0].path == "$.messages[0].content"
    assert len(seen) == len(set(seen)) + 2  # The two system prompts are read again, to say how they differ.
    assert sum(map(len, seen)) < 2 * a.steps[-1].request.body.size
