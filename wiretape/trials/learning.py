"""Finding what a run needs to replay, by replaying it offline until nothing more changes by itself.

The first trial tolerates noise already, and its drift shows whether that was needed. So an agent that needs nothing
else runs once, and no pattern is proposed for what noise covers. A miss is then mended by the rules that it names, or
failing that by those that a second replay shows to be needed.
"""

import json
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from wiretape.settings.rule_tables import table_fields
from wiretape.trials import Agent
from wiretape.trials.outcome import Trial
from wiretape.trials.volatile import rules_for
from wiretape_protocols.wire.urls import parse_url
from wiretape_replay.matching.difference import Difference
from wiretape_replay.matching.miss import Miss
from wiretape_replay.matching.rules import Rule, RuleKind
from wiretape_replay.matching.suggest import past_the_tolerated
from wiretape_replay.matching.tolerance.drift import Tolerance

_MAX_TRIALS = 60


class Evidence(NamedTuple):
    """The difference that called for a rule, cut down to the stretch that differs."""

    path: str
    recorded: str
    received: str
    again: str | None = None
    """What a second replay had there, if it took one to tell."""


@dataclass
class Lesson:
    """What `learn` found."""

    drift: list[dict[str, Any]] = field(default_factory=list)
    """What the run needs `--tolerate noise` for, as the report has it. Empty if that is not proposed."""
    rules: dict[Rule, Evidence] = field(default_factory=dict)
    unexplained: str = ""
    """Why the replay still diverges; empty if it does not."""
    trials: int = 0


class _Replay(NamedTuple):
    trial: Trial
    differences: dict[str, Difference]
    """Those of its first miss, whole and by path."""


def learn(name: str, flags: Sequence[str], agent: Agent, tolerance: Tolerance | None) -> Lesson:
    """`tolerance` is the level that the user has chosen. With None, `noise` is proposed if it is needed."""
    lesson = Lesson()

    def replay() -> _Replay:
        lesson.trials += 1
        rules = [f"--rule={', '.join(table)}" for table in table_fields(lesson.rules)]
        return _replay(agent, name, [*flags, *rules, f"--tolerate={tolerance or Tolerance.NOISE}"])

    while lesson.trials < _MAX_TRIALS:
        first = replay()
        lesson.drift = [] if tolerance else first.trial.drift
        if not (miss := first.trial.first_miss):
            lesson.unexplained = "none of the recorded steps was asked for" if first.trial.divergence else ""
            break
        lesson.unexplained = miss.message
        found = {
            Rule(RuleKind(kind), text): Evidence(seen["path"], seen["recorded"], seen["received"])
            for seen in miss.differences
            for kind, text in seen["rules"]
        }
        new = _new_rules(found, miss.url, lesson)
        if not new and first.differences:
            found = _between(first, replay(), under_noise=tolerance is not Tolerance.NONE)
            new = _new_rules(found, miss.url, lesson)
        if not new:
            break
        lesson.rules |= new
    return lesson


def keeping_differences(file: Path, on_miss: Callable[[Miss], None]) -> Callable[[Miss], None]:
    """For a trial's own process: also write down the first miss's values whole. A report has only excerpts."""

    def missed(miss: Miss) -> None:
        if not file.exists():
            whole = [replace(each, received=past_the_tolerated(each)[1], parting=None) for each in miss.differences]
            file.write_text(json.dumps(list(map(asdict, whole))))
        on_miss(miss)

    return missed


def _replay(agent: Agent, name: str, flags: Sequence[str]) -> _Replay:
    with tempfile.TemporaryDirectory(prefix="wiretape-") as folder:
        file = Path(folder, "differences.json")
        offline = ["--on-miss=fail", "--fail-fast", "--no-require-all", f"--first-differences={file}"]
        trial = agent.trial("replay", name, [*flags, *offline])
        differences = json.loads(file.read_text()) if file.exists() else []
    return _Replay(trial, {fields["path"]: Difference(**fields) for fields in differences})


def _new_rules(found: dict[Rule, Evidence], url: str, lesson: Lesson) -> dict[Rule, Evidence]:
    """A field's name means one thing at one host, and a date is a date anywhere."""
    host = parse_url(url).host
    placed = {rule if rule.kind is RuleKind.MASK else rule._replace(place=host): seen for rule, seen in found.items()}
    return {rule: seen for rule, seen in placed.items() if rule not in lesson.rules}


def _between(first: _Replay, second: _Replay, *, under_noise: bool) -> dict[Rule, Evidence]:
    """The rules for what two replays sent differently at the step where the first missed."""
    assert first.trial.first_miss
    step, again = first.trial.first_miss.step, second.trial.first_miss
    missed_too = again is not None and again.step == step
    # Another miss that came sooner hides what the second would have sent.
    if not missed_too and (step not in second.trial.played or step in first.trial.played):
        return {}
    found: dict[Rule, Evidence] = {}
    for path, difference in first.differences.items():
        other = second.differences.get(path) if missed_too else None
        if other and other.recorded != difference.recorded:  # They stopped at different messages of a WebSocket.
            return {}
        recorded, received = difference.excerpts()
        evidence = Evidence(path, recorded, received, other.excerpts()[1] if other else recorded)
        found |= dict.fromkeys(rules_for(difference, other, under_noise=under_noise), evidence)
    return found
