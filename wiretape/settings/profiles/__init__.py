"""Profiles: the rules for a known agent, each in a TOML file beside this one.

`--profile` names one. `--tolerate` chooses one by the `User-Agent` headers that a run recorded.
"""

import re
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from wiretape.settings.rule_tables import parse_table
from wiretape_protocols.wire.headers import header
from wiretape_replay.matching.rules import Rule
from wiretape_store.format.run import Run

_STEPS_LOOKED_AT = 200


def parse_profile(value: Any) -> tuple[Rule, ...]:
    """The rules of the profile of this name. Raises ValueError."""
    if str(value).lower() not in _profiles():
        raise ValueError(f"one of {', '.join(_profiles())}")
    return tuple(rule for table in _profiles()[str(value).lower()]["rule"] for rule in parse_table(table))


def profile_of(run: Run) -> tuple[Rule, ...]:
    """The rules for the agents that a run recorded, less the `path` mask: a tolerance knows the folders exactly."""
    agents = {header(step.request.headers, "user-agent") for step in islice(run.steps, _STEPS_LOOKED_AT)}
    patterns = {name: profile.get("user_agent") for name, profile in _profiles().items()}
    names = [name for name, pattern in patterns.items() if pattern and any(re.search(pattern, each) for each in agents)]
    return tuple(rule for name in names for rule in parse_profile(name) if rule.text != "path")


@cache
def _profiles() -> dict[str, dict[str, Any]]:
    import tomllib

    return {file.stem: tomllib.loads(file.read_text("utf-8")) for file in sorted(Path(__file__).parent.glob("*.toml"))}
