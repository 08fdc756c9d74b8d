import sys
from typing import Any

import click

from wiretape.cli.option_groups import TRIAL
from wiretape.cli.options import WithCommand, as_words, json_option, options, run_names
from wiretape.cli.text.output import print_json, print_text
from wiretape.console import say
from wiretape.settings.loading import load_settings
from wiretape.trials import Agent
from wiretape.trials.learning import learn, write_rules
from wiretape_protocols.printable import counted, printable


@click.command("learn", cls=WithCommand)
@click.argument("name", shell_complete=run_names)
@click.option("--write", is_flag=True, help="Add the rules to the configuration file.")
@options("reset", *TRIAL)
@json_option
def command(name: str, write: bool, as_json: bool, words: tuple[str, ...], **flags: Any) -> None:
    """Find the rules for what changes by itself in a command's requests.

    The command is replayed offline several times, so its local tools run several times too. Exits 3 if
    it still diverges, as it does after a real change.
    """
    if not words:
        raise click.UsageError("Give the agent's command after --.")
    settings = load_settings(flags, "replay")
    lesson = learn(name, as_words(settings, flags, TRIAL), Agent(words, reset=settings.reset))
    if as_json:
        rules = [
            {"kind": rule.kind, "rule": rule.text, "host": rule.place, "path": seen["path"]}
            for rule, seen in lesson.rules.items()
        ]
        print_json({"rules": rules, "unexplained": lesson.unexplained or None})
    for rule, seen in () if as_json else lesson.rules.items():
        lines = (
            f"{rule}",
            f"  at {seen['path']}",
            f"    recorded  {seen['recorded']}",
            f"    received  {seen['received']}",
        )
        print_text("\n".join(map(printable, lines)))
    if lesson.unexplained:
        say(f"no rule explains this, so it is taken for a real change{', and nothing is written' * write}:")
        say(lesson.unexplained)
        sys.exit(3)
    if not lesson.rules:
        say("the run replays as it is, and needs no rule")
    elif write:
        say(f"wrote {counted(len(lesson.rules), 'rule')} to {write_rules(list(lesson.rules))}")
    else:
        say(f"the run replays with {counted(len(lesson.rules), 'rule')}. Add --write to put them in the configuration")
