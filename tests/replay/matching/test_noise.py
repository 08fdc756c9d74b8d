"""`--tolerate noise` on the real output of common tools, in pairs that must match and pairs that must not.

`noise/tools/` holds what each command printed on Linux, with both streams together, as a list of lines. Each ran on a
small project in a fresh folder. It then ran `again` in another folder and home, with the files made in the opposite
order, and a day later under `faketime` where the tool heeds that. Each of the `changed` runs is such a second run after
a real change to the project or the command. curl and wget spoke to a server on loopback. Nothing was edited but the
folders of the project and of the installed tools, which were given neutral names.
"""

import json
from datetime import datetime
from pathlib import Path

import pytest

from support.noise import WRAPPINGS, machines, matching_wrappings

CASES = {
    f"{path.stem} {number}": case
    for path in sorted(Path(__file__).with_name("noise").glob("tools/*.json"))
    for number, case in enumerate(json.loads(path.read_bytes()), 1)
}
CHANGES = [(name, change) for name, case in CASES.items() for change in case["changed"]]


def compared(recorded, today):
    both = machines(*(datetime.fromisoformat(run["started"]) for run in (recorded, today)))
    return matching_wrappings("\n".join(recorded["output"]), "\n".join(today["output"]), both)


@pytest.mark.parametrize("name", CASES)
def test_a_second_run_matches(name):
    assert compared(CASES[name]["recorded"], CASES[name]["again"]) == list(WRAPPINGS)


@pytest.mark.parametrize(("name", "change"), CHANGES)
def test_a_run_after_a_real_change_does_not(name, change):
    assert compared(CASES[name]["recorded"], CASES[name]["changed"][change]) == []
