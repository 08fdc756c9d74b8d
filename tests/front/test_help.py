"""The help pages, and what the commonest mistakes are answered with."""

import re
import shlex
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from wiretape import cli
from wiretape.cli.manual import MANUAL


def run(*words):
    return CliRunner().invoke(cli.wiretape, words, prog_name="wiretape", terminal_width=78)


def test_the_main_page_and_the_manual_have_every_verb():
    page, manual = run("--help").output, (Path(__file__).parents[2] / "docs/commands.md").read_text("utf-8")
    assert set(MANUAL) == set(cli.VERBS)
    for verb in cli.VERBS:
        assert re.search(rf"(?m)^  {verb} +{re.escape(MANUAL[verb][0])}$", page)
        assert re.search(rf"`{verb}[ `]", manual)


@pytest.mark.parametrize("verb", cli.VERBS)
def test_a_page_has_every_option_once_and_examples_that_parse(verb, tmp_path, monkeypatch):
    page = run("help", verb).output
    command = cli.wiretape.get_command(click.Context(cli.wiretape), verb)
    for option in command.params:
        if isinstance(option, click.Option) and not option.hidden:
            flags = "|".join(option.opts + option.secondary_opts)
            assert option.help
            assert len(re.findall(rf"(?m)^  (?:-\w, )?(?:{flags})[ ,\n]", page)) == 1, flags
    assert " / --no-" not in page
    monkeypatch.chdir(tmp_path)
    Path("weather.yaml").touch()
    Path("sender.pub").write_bytes((Path(__file__).parents[1] / "release/format-1/signer.pub").read_bytes())
    examples = re.findall(rf"(?m)^  wiretape {verb}\b(.*)$", page)
    assert examples
    for example in examples:
        command.make_context(verb, shlex.split(example.partition(" > ")[0])).close()


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("replay", "For example: wiretape replay refund -- python agent.py"),
        ("list", "Did you mean 'ls'?"),
        ("replya", "Did you mean 'replay'?"),
        ("--store x ls", "options go after the verb"),
        ("record r python agent.py", "A command goes after --"),
        ("replay r --maks date", "'--mask'"),
        ("show r --store", "Try 'wiretape show --help'"),
    ],
)
def test_a_mistake_is_answered_with_what_to_type(words, advice):
    done = run(*words.split())
    assert (done.exit_code, advice in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize("verb", sorted(set(cli.VERBS) - {"completion"}))
def test_every_verb_takes_a_store(verb):
    assert run(verb, "--store", "elsewhere", "--help").exit_code == 0
