import os
from pathlib import Path

import pytest

from wiretape.settings.loading import load_settings
from wiretape_protocols.errors import UsageError


@pytest.fixture
def configure(tmp_path, monkeypatch):
    (tmp_path / "deep").mkdir()
    monkeypatch.chdir(tmp_path / "deep")
    for name in [name for name in os.environ if name.startswith("WIRETAPE_")]:
        monkeypatch.delenv(name)
    return lambda text, name="wiretape.toml", encoding="utf-8": (tmp_path / name).write_bytes(text.encode(encoding))


def test_flag_beats_variable_beats_table_beats_top_level(configure, monkeypatch):
    configure("speed = 1\n[replay]\nspeed = 2\n")
    assert (load_settings({}).speed, load_settings({}, "replay").speed) == (1, 2)
    monkeypatch.setenv("WIRETAPE_SPEED", "3")
    assert (load_settings({}, "replay").speed, load_settings({"speed": "4"}, "replay").speed) == (3, 4)


def test_every_kind_of_rule_adds_up_from_the_file_a_table_a_variable_and_a_flag(configure, monkeypatch):
    configure('unordered = "$.a"\n[[rule]]\nhost = "h"\nunordered = ["$.b"]\nIgnore_Query = "t"\n')
    monkeypatch.setenv("WIRETAPE_UNORDERED", "$['c','d']\n$.e")
    monkeypatch.setenv("WIRETAPE_IGNORE_QUERY", "_,cb")
    assert list(load_settings({"ignore_query": ["r"]}, "replay").rules) == [
        *(("unordered", path, "") for path in ("$.a", "$['c','d']", "$.e")),
        *(("ignore-query", name, "") for name in ("_", "cb", "r")),
        ("unordered", "$.b", "h/"),
        ("ignore-query", "t", "h/"),
    ]


def test_a_flag_can_turn_off_what_the_file_turns_on(configure):
    configure("reuse = true\n")
    assert (load_settings({"reuse": None}).reuse, load_settings({"reuse": False}).reuse) == (True, False)


def test_paths_are_relative_to_the_file_that_was_found_upward(configure, tmp_path):
    configure('[tool.wiretape]\nstore = "tapes"\n', "pyproject.toml")
    assert load_settings({}).store.resolve() == tmp_path / "tapes"
    configure("")
    assert load_settings({}).store == Path("../recordings")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(configure, encoding):
    configure('Max_Body = "2 MB"\r\n[Replay]\r\nOn-Miss = "Live"\r\nblock = "a.test"\r\n', encoding=encoding)
    settings = load_settings({}, "replay")
    assert (settings.max_body, settings.on_miss, settings.block) == (2 << 20, "live", ("a.test",))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("stor = 'x'", "unknown key 'stor'. The nearest known one is 'store'"),
        ("[record]\nblok = []", "in [record]. The nearest known one is 'block'"),
        ("on-miss = 'live'", "belongs in the [replay] table"),
        ("overwrite = true", "not a setting"),
        ("reuse = 'maybe'", "takes true or false"),
        ("block = [1]", "takes some text"),
        ("replay = 1", "must be a table"),
        ("store = ", "not valid TOML"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(configure, text, cause):
    configure(text)
    with pytest.raises(UsageError, match=r"wiretape\.toml") as raised:
        load_settings({})
    assert cause in str(raised.value)
