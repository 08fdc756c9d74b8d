import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.runs import write_run
from wiretape_protocols.errors import UsageError
from wiretape_store.errors import RunNotFound
from wiretape_store.format import names


@pytest.mark.parametrize("name", ["", "..", "../x", "a/../../x", "/etc/x", "a//b", "a/", "..\\x", "a\nb", "x" * 300])
def test_a_name_that_could_leave_the_store_or_break_a_path_is_refused(name):
    with pytest.raises(UsageError):
        names.to_path(name)


@given(st.text(st.sampled_from("aAéÉe\u0301.+%/:*? jsonl") | st.characters(), max_size=12))
def test_a_file_name_is_portable_and_gives_its_name_back(name):
    try:
        path = names.to_path(name)
    except UsageError:
        return
    assert names.from_path(path) == name
    assert path == unicodedata.normalize("NFD", path).lower()
    assert not set(path) & set('<>:"\\|?* ')
    assert not any(part.startswith(".") or part.endswith(".") for part in path.split("/"))


def test_names_that_would_collide_on_some_system_are_separate_runs(store):
    spellings = ["Refund", "refund", "con", "a", "a.jsonl/b"]
    for name in spellings:
        write_run(store, name, [(b"q", name.encode())])
    assert [store.open(name).steps[0].response.body.read().decode() for name in spellings] == spellings
    assert store.path("con").name != "con.jsonl"


def test_a_file_renamed_by_hand_opens_under_the_name_that_is_listed(store):
    write_run(store, "old", [(b"q", b"a")])
    store.path("old").rename(store.runs_folder / "My Run.jsonl")
    assert store.names() == ["My Run"]
    assert len(store.open("My Run").steps) == 1


def test_a_missing_run_names_the_nearest(store):
    write_run(store, "refund", [])
    with pytest.raises(RunNotFound, match='Did you mean "refund"'):
        store.open("Refnd")
