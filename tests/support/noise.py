"""Two tool results compared as `--tolerate noise` compares them."""

import json
from datetime import timedelta

from wiretape_replay.matching.tolerance.drift import Tolerance
from wiretape_replay.matching.tolerance.machines import Machine, Machines
from wiretape_replay.matching.tolerance.pairs import Pairs
from wiretape_replay.matching.tolerance.values import Walk
from wiretape_store.format.facts import Fact
from wiretape_store.format.folders import Folder

TOOK = timedelta(minutes=10)
WRAPPINGS = {
    "plain": lambda output: output,
    "in JSON": lambda output: json.dumps({"output": output, "exit_code": 0}),
    "in JSON after a heading": lambda output: "Result:\n" + json.dumps({"stdout": output}, ensure_ascii=False),
}


def machines(recorded, today):
    """A recording that started at one time, and a replay in another folder that started at another."""
    return Machines(_machine(recorded, "ada", "shop"), _machine(today, "grace", "work/checkout"))


def _machine(started, user, project):
    paths = {"working": f"/home/{user}/{project}", "home": f"/home/{user}"}
    folders = tuple(Folder(*Fact.of(role, path)) for role, path in paths.items())
    return Machine(folders, started, TOOK, (Fact.of("user", user),))


def matching_wrappings(recorded, today, both):
    """The names of the wrappings in which two outputs match."""
    return [name for name, wrap in WRAPPINGS.items() if _matches(wrap(recorded), wrap(today), both)]


def _matches(recorded, today, both):
    walk = Walk(Tolerance.NOISE, both, Pairs(), None)
    return not list(walk.value(recorded, today, ("content",), is_result=True))
