"""Finding the rules that a run needs, by replaying it offline until nothing more changes by itself."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wiretape.settings.loading import find_file, read_text
from wiretape.settings.rule_tables import table_fields
from wiretape.trials import Agent
from wiretape_protocols.errors import UsageError
from wiretape_protocols.wire.urls import parse_url
from wiretape_replay.matching.rules import Rule, RuleKind
from wiretape_store import files

_MAX_TRIALS = 30


@dataclass
class Lesson:
    """The rules that `learn` found."""

    rules: dict[Rule, dict[str, Any]] = field(default_factory=dict)
    """Each with the difference that called for it."""
    unexplained: str = ""
    """Why the replay still diverges; empty if it does not."""


def learn(name: str, flags: Sequence[str], agent: Agent) -> Lesson:
    lesson = Lesson()
    for _ in range(_MAX_TRIALS):
        rules = [f"--rule={', '.join(table)}" for table in table_fields(list(lesson.rules))]
        trial = agent.trial("replay", name, [*flags, *rules, "--on-miss=fail", "--fail-fast", "--no-require-all"])
        if not (miss := trial.first_miss):
            lesson.unexplained = "none of the recorded steps was asked for" if trial.divergence else ""
            return lesson
        host = parse_url(miss.url).host
        # A field's name means one thing at one host, and a date is a date anywhere.
        found = {
            Rule(RuleKind(kind), text, host if kind == RuleKind.IGNORE else ""): difference
            for difference in miss.differences
            for kind, text in difference["rules"]
        }
        lesson.unexplained = miss.message
        if not found.keys() - lesson.rules.keys():
            return lesson
        lesson.rules = found | lesson.rules
    return lesson


def write_rules(rules: Sequence[Rule]) -> Path:
    """Adds tables at the end, which leaves the rest of the file as it was."""
    import tomllib

    found = find_file(Path.cwd())
    file = found[0].resolve() if found else Path("wiretape.toml")
    old = read_text(file) if found else ""
    title = "[[tool.wiretape.rule]]" if found and found[0].name == "pyproject.toml" else "[[rule]]"
    added = "".join("\n".join(["", title, *table, ""]) for table in table_fields(rules))
    new = (old + ("" if old.endswith("\n") else "\n") + added.replace("\n", "\r\n" if "\r\n" in old else "\n")).lstrip()
    try:
        tomllib.loads(new)
    except tomllib.TOMLDecodeError:
        raise UsageError(f"{file} gives its rules as a list, which cannot be added to. Add these:\n{added}") from None
    files.write_atomically(file, new.encode(), mode=file.stat().st_mode & 0o777 if found else 0o666)
    return file
