"""What `learn` makes of two replays, and how it adds to the configuration."""

import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wiretape.settings.loading import load_settings
from wiretape.settings.writing import write_rules
from wiretape.trials.volatile import rules_for
from wiretape_protocols.errors import UsageError
from wiretape_replay.matching.difference import ABSENT, Difference
from wiretape_replay.matching.rules import Rule, RuleKind, RuleSet

CONTENT = "$.messages[3].content"


def learned(recorded, one, other, path=CONTENT, under_noise=False, **kind):
    first, second = (Difference(path, recorded, text, **kind) for text in (one, other))
    return rules_for(first, second, under_noise=under_noise)


def masked(rules, text):
    rule_set = RuleSet(rules)
    return rule_set.text(text, rule_set.in_order(rules), [])


@pytest.mark.parametrize(
    ("template", "values", "pattern"),
    [
        ("Your lucky number: {} (of 5)", "7 42 913 5", r"lucky number: (?P<value>\d+) \(of"),
        ("a\nload is {}% now\nb", "0.5 12.25 3 7.1", r"load is (?P<value>[\d.]+)%"),
        ("lag {}ms, 5 rows", "12 7 130 9", r"lag (?P<value>\d+)ms"),
        ("opened ticket {}.", "TCK-4821 TCK-0077 TCK-9000 TCK-1111", r"opened ticket (?P<value>TCK-\d{4})\b"),
        ('{{"trace": "{}", "n": 5}}', "0a1b2c3d 99ffee00 12345678 abcdefab", r'trace": "(?P<value>[0-9a-f]{8})\b'),
        ("the worker {} has 5", "otter lynx ibis yak", r"the worker (?P<value>[a-z]+) has"),
        ("x\n{} rows left, 5 done", "10 11 12 13", r"(?m)^(?P<value>\d+) rows left"),
        ("{}", "job_a1B2c3 job_ZZ9xyq job_000aaa job_-_QQQq", r"^(?P<value>job_[A-Za-z0-9\-_]{6})$"),
        ("seen at {} by 5", "09:00:01 09:00:07 09:00:09 23:59:59", r"seen at (?P<value>[0-9:]{8})\b"),
    ],
)
def test_a_pattern_has_the_values_shape_and_the_words_around_it(template, values, pattern):
    *seen, later = (template.format(value) for value in values.split())
    rules = learned(*seen)
    assert rules == (Rule(RuleKind.MASK, pattern),)
    assert masked(rules, later) == masked(rules, seen[0])
    assert masked(rules, f"Order {values.split()[0]} today") == f"Order {values.split()[0]} today"


def test_what_both_replays_agree_on_gets_no_rule():
    assert learned("2 passed", "1 passed", "1 passed") == ()
    texts = ("2 passed, seed 17", "1 passed, seed 4", "1 passed, seed 980")
    rules = learned(*texts)
    assert [masked(rules, text)[:8] for text in texts] == ["2 passed", "1 passed", "1 passed"]
    assert masked(rules, texts[1]) == masked(rules, texts[2])


def test_a_value_of_several_words_takes_no_steady_word_with_it():
    texts = ("2 passed, motto: be kind", "1 passed, motto: go", "1 passed, motto: never give up")
    rules = learned(*texts)
    assert [masked(rules, text) for text in texts[:2]] == [f"{n} passed, motto: \u2039masked\u203a" for n in (2, 1)]
    assert learned("by a, 2 passed, x", "by b c, 2 passed, y", "by d, 2 passed, z") == ()


def test_values_side_by_side_each_get_a_pattern():
    texts = [f"pair {a} {b}" for a, b in (("a1b2c3", 1), ("ffee00", 22), ("123abc", 3), ("0000aa", 4))]
    rules = learned(*texts[:3])
    assert {masked(order, text) for text in texts for order in (rules, rules[::-1])} == {masked(rules, texts[0])}


def test_a_set_that_was_written_out_may_have_only_its_own_words():
    rules = learned(
        "One of: red, green, blue. Pick", "One of: green, red, blue. Pick", "One of: red, green, blue. Pick"
    )
    assert masked(rules, "One of: blue, red, green. Pick") == masked(rules, "One of: red, green, blue. Pick")
    assert masked(rules, "One of: red, pink, blue. Pick") == "One of: red, pink, blue. Pick"


def test_no_pattern_is_made_for_noise_that_is_tolerated():
    texts = [f"worker {name} says hi\n2 passed in {time}s" for name, time in (("ab", 0.12), ("cd", 0.2), ("ef", 1.31))]
    assert [len(learned(*texts, under_noise=under_noise)) for under_noise in (True, False)] == [1, 2]


@pytest.mark.parametrize("between", [", ", "\n"])
def test_no_pattern_is_made_for_noise_that_follows_a_real_change(between):
    texts = [f"total {total}{between}took {time}s" for total, time in ((42, 0.12), (17, 0.27), (17, 1.31))]
    assert learned(*texts, under_noise=True) == ()


@pytest.mark.parametrize(
    ("path", "values", "kind", "rule"),
    [
        ("$.items[2].seed", ("1", "2", "3"), {"in_text": False}, "--ignore '$.items[*].seed'"),
        ("$.debug", (ABSENT, "1", "2"), {"in_text": False}, "--ignore '$.debug'"),
        (CONTENT, ("1", "2", "3"), {}, f"--ignore '{CONTENT}'"),
        ("query since", ("1", "2", "3"), {}, "--ignore-query since"),
        ("$.ids", ("[1,2]", "[2,1]", "[1,2]"), {"is_reordered": True}, "--unordered '$.ids'"),
        ("$.documents", ("[1,2]", "[2,1]", "[1,2]"), {"is_reordered": True}, ""),
        ("$.messages[3]", (ABSENT, "{}", "[]"), {"in_text": False}, ""),
        ("header range", ("1", "2", "3"), {}, ""),
    ],
)
def test_a_whole_value_is_named_by_its_place(path, values, kind, rule):
    assert " ".join(map(str, learned(*values, path=path, **kind))) == rule


SCRAPS = st.lists(
    st.sampled_from([*"ab1Zé \t\r\n.-_:\\[]^(*", "  ", "tmp", "ms", "0a1b2c", "\u2039date\u203a"]), max_size=8
)


@given(SCRAPS, SCRAPS, st.tuples(SCRAPS, SCRAPS, SCRAPS))
def test_any_texts_give_patterns_that_compile(before, after, values):
    recorded, one, other = ("".join([*before, *value, *after]) for value in values)
    rules = learned(recorded, one, other, path="the body")
    assert masked(rules, "") == ""
    assert not rules or one != other


RULES = [Rule(RuleKind.UNORDERED, "$.tools", "a.test"), Rule(RuleKind.IGNORE_QUERY, "_", "a.test")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("wiretape.toml", ""),
        ("wiretape.toml", "# mine\r\n[replay]\r\nreuse = true"),
        ("wiretape.toml", "[[rule]]\nmask = 'date'\n"),
        ("wiretape.toml", "Tolerate = 'none' # strict\n"),
        ("wiretape.toml", '[replay]\ntolerate = "none"\n'),
        ("pyproject.toml", "[project]\nname = 'a'\n[tool.wiretape] # ours\nreuse = true\n[tool.other]\nb = 1\n"),
        ("pyproject.toml", "[project]\nabout = '''\n[tool.wiretape]\n'''\n[tool.wiretape.replay]\nreuse = true\n"),
    ],
)
def test_writing_sets_the_key_outside_any_table_and_keeps_the_rest(tmp_path, monkeypatch, name, text):
    monkeypatch.chdir(tmp_path)
    (file := tmp_path / name).write_text(text, newline="")
    before = load_settings({}, "replay")
    write_rules(RULES, tolerate_noise=True)
    after, written = load_settings({}, "replay"), file.read_bytes().decode()
    assert (after.tolerate, after.reuse) == ("noise", before.reuse)
    assert [rule[:2] for rule in after.rules] == [rule[:2] for rule in (*before.rules, *RULES)]
    assert all(line in written for line in text.splitlines() if "none" not in line)
    assert tomllib.loads(written).get("project") == tomllib.loads(text).get("project")
    assert written.count("\r\n") in (0, written.count("\n"))


def test_a_file_that_cannot_be_added_to_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (file := tmp_path / "pyproject.toml").write_text(text := "[tool]\nwiretape = {reuse = true}\n")
    with pytest.raises(UsageError, match='tolerate = "noise"'):
        write_rules([], tolerate_noise=True)
    assert file.read_text() == text
