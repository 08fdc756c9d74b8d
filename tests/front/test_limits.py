"""A file that is too large or malformed is refused with its cause, before the work that it would take."""

import json
import os
import sys

import pytest

from support.bundles import bundle_of, members_of, repacked
from support.cassettes import VCRPY, har
from support.runs import write_run
from wiretape.settings.loading import find_file
from wiretape_debugger.text_form import InvalidText, save_text, text_of
from wiretape_protocols.errors import UsageError, WiretapeError
from wiretape_sharing.bundles import unpacking
from wiretape_sharing.formats import plain_yaml
from wiretape_sharing.formats.errors import Unreadable
from wiretape_sharing.formats.reading import read

ITEM = VCRPY.removeprefix("interactions:\n").removesuffix("version: 1\n")
ITEMS = ITEM * 500
HAR = '{"log": {"entries": ['
OVER = "over the limit of"


@pytest.mark.cold
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on address space")
@pytest.mark.parametrize(
    ("name", "start", "megabytes", "words", "cause"),
    [
        ("f", HAR, 600, "import f", OVER),
        ("f", HAR, 450, "import f", "cut short"),
        ("f", VCRPY, 450, "import f", "too large for the memory"),
        ("f", "steps:", 600, "edit new --load f", OVER),
        ("f", "steps:", 450, "edit new --load f", "too large for the memory"),
        ("f", "{", 600, "fork r --body 1=f -- true", OVER),
        ("f", "-", 600, "replay r --upstream-ca f -- true", OVER),
        ("wiretape.toml", "a = 1", 600, "ls", OVER),
        ("recordings/runs/r.jsonl", "{", 600, "show r", "not the header of a run"),
    ],
)
def test_a_large_file_is_refused_with_little_memory(sh, name, start, megabytes, words, cause):
    write_run(sh.store, "r", [("a", "b")])
    (sh.folder / name).write_text(start)
    os.truncate(sh.folder / name, megabytes << 20)
    done = sh.run("sh", "-c", 'ulimit -v 500000; exec "$@"', "sh", *sh.wiretape, *words.split())
    assert (done.status, cause in done.err, sh.store.names()) == (2, True, ["r"]), done.err


@pytest.mark.parametrize(
    ("end", "cause"),
    [
        (ITEM.partition("  response")[0], r"\$.interactions\[1001\].response is missing"),
        ("- request: [\n", "not valid YAML: line 12004"),
        ("- !!python/object:os.system {}\n", "line 12003: the tag"),
        ("\t\t- x\n" + ITEM, "not valid YAML: line 12003"),
    ],
)
def test_a_long_cassette_has_its_end_and_its_syntax_checked_before_it_is_built(end, cause):
    """Building it would come to the fault in the middle first."""
    with pytest.raises(Unreadable, match=cause):
        read(f"interactions:\n{ITEMS}- {{twice: 1, twice: 2}}\n{ITEMS}{end}".encode())


@pytest.mark.parametrize("start", ["\n- a\n", "\n  a: b\n", " [a,"])
def test_and_its_start(start):
    text = "".join(start.replace("a", f"key{number}").lstrip(" [") for number in range(40_000))
    with pytest.raises(Unreadable, match=r"\$.interactions(\[0\])? is not a"):
        read(f"interactions:{start}{text}\n]]".encode())


def test_a_long_cassette_whose_end_has_an_alias_is_read():
    first = ITEM.replace("response:", "response: &same")
    last = ITEM.partition("  response")[0] + "  response: *same\n"
    assert len(read(f"interactions:\n{first}{ITEMS * 2}{last}version: 1\n".encode()).exchanges) == 1002


def test_a_long_har_has_its_last_entry_checked_first():
    entries = har()["log"]["entries"] * 600
    with pytest.raises(Unreadable, match=r"entries\[1201\].request is missing"):
        read(json.dumps({"log": {"entries": [*entries, {}, *entries, {}]}}).encode())


@pytest.mark.parametrize("content", [json.dumps(har()), VCRPY], ids=["HAR", "vcrpy"])
@pytest.mark.parametrize("opening", ["```json", "~~~", "Here it is:\n\n```"])
def test_a_file_in_a_markdown_fence_is_called_that(opening, content):
    with pytest.raises(Unreadable, match="Markdown fence"):
        read(f"{opening}\n{content}\n```\n".encode())


@pytest.mark.parametrize(
    ("middle", "cause"),
    [
        (ITEM.partition("  response")[0], r"\$.interactions\[500\].response is missing"),
        (ITEM.replace("200", "7"), r"\[500\].response.status.code is not"),
        (ITEM + "  response: 1\n", "line 6002: .* 'response' twice"),
        (ITEM.replace("!!python/unicode", "!!python/object:os.system"), "line 6003: the tag"),
        ("- " + "[" * 190 + "]" * 190 + "\n", r"\[500\] is not a mapping"),
        (ITEM + "  x: " + "[" * 190 + "a," * 300_000 + "]" * 190 + "\n", "nest deeper than 50"),
        ("- request: [\n", "not valid YAML: line 6003"),
        ("<<<<<<< HEAD\n", "line 6002: it has git's conflict marks"),
    ],
    ids=lambda text: text[-20:],
)
def test_a_fault_in_the_middle_of_a_long_cassette_is_found_before_it_is_built(monkeypatch, middle, cause):
    monkeypatch.delattr(plain_yaml, "load")
    with pytest.raises(Unreadable, match=cause):
        read(f"interactions:\n{ITEMS}{middle}{ITEMS}version: 1\n".encode())


def test_a_dash_inside_quotes_or_under_another_key_is_no_item():
    quoted = ITEM.replace("naïve", "one\n- two\n- three")
    assert len(read(f"interactions:\n{ITEMS}{quoted}{ITEMS}notes:\n- a\n- b\n".encode()).exchanges) == 1001


def test_a_long_text_loads_and_a_fault_at_its_end_has_its_line(store):
    text = text_of(write_run(store, "r", [({"n": number}, {"say": "word " * 600}) for number in range(100)]))
    assert save_text(store, "r", text.replace("word", "term", 1)).edited == (1,)
    marker = "\n" + text.partition("steps:\n")[2].partition("- ")[0].rpartition("\n")[2] + "- "
    with pytest.raises(InvalidText, match=f"line {text.count('\n') + 1}: `colour` is not a known key"):
        save_text(store, "r", f"{text.rstrip()}{marker}colour: red\n")


@pytest.mark.parametrize(
    ("filling", "cause"),
    [(b"\0", "not text"), (b"\n", "blank lines"), (b"a", "for one line"), (b"a" * 99 + b"\n", "damaged at line")],
)
def test_a_run_that_swells_is_refused_while_its_bundle_is_unpacked(store, tmp_path, monkeypatch, filling, cause):
    monkeypatch.setattr(unpacking, "_CHECKED_AFTERWARDS", 1 << 20)
    members = members_of(bundle_of(store, "r"))
    members["runs/r.jsonl"] += filling * ((4 << 20) // len(filling))
    (tmp_path / "b").write_bytes(repacked(members))
    with open(tmp_path / "b", "rb") as file, pytest.raises(WiretapeError, match=cause):
        unpacking.unpacked(file, "b", 16 << 20).__enter__()


def test_a_sound_run_is_unpacked_whole_while_it_is_checked(store, tmp_path, monkeypatch):
    monkeypatch.setattr(unpacking, "_CHECKED_AFTERWARDS", 0)
    (tmp_path / "b").write_bytes(bundle_of(store, "r"))
    with open(tmp_path / "b", "rb") as file, unpacking.unpacked(file, "b") as bundle:
        assert bundle.store.open("r").digest == store.open("r").digest


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a" + ".a" * 200 + " = 1", "over 100 parts"),
        ("[a" + ' . "a"' * 200 + "]", "over 100 parts"),
        ("speed = " + "1" * 9000, "not valid TOML"),
        ("a = " + "[" * 9000, "not valid TOML"),
        ("# a comment\n" * 30_000, OVER),
    ],
    ids=["key", "table", "number", "nesting", "size"],
)
def test_a_configuration_file_has_limits_too(tmp_path, content, cause):
    (tmp_path / "wiretape.toml").write_text(content)
    with pytest.raises(UsageError, match=cause):
        find_file(tmp_path)
