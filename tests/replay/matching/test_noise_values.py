"""Noise is recognised whatever its value happens to be, and values that only look like it still count.

The lines are in `noise/noisy.txt` and `noise/changed.txt`. One unlucky value ruins a whole replay, so values are drawn
to be unlucky: round durations, hashes with no letter or no digit, and times on the full minute.
"""

import re
import string
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

import pytest

from support.noise import WRAPPINGS, machines, matching_wrappings

STARTS = datetime(2026, 12, 25, 12, 0, tzinfo=UTC), datetime(2026, 12, 26, 15, 30, tzinfo=UTC)
MACHINES = machines(*STARTS)
SLOT = re.compile(r"\{\{([^{}]+)\}\}")
ALPHABETS = {
    "digits": string.digits,
    "hex": "0123456789abcdef",
    "HEX": "0123456789ABCDEF",
    "lower": string.digits + string.ascii_lowercase,
    "upper": string.digits + string.ascii_uppercase,
    "mixed": string.digits + string.ascii_letters,
    "python": string.digits + string.ascii_lowercase + "_",
    "url": string.digits + string.ascii_letters + "_-",
}


def lines(name):
    written = (Path(__file__).with_name("noise") / name).read_text(encoding="utf-8").splitlines()
    return [line.replace(r"\n", "\n").replace(r"\t", "\t") for line in written if line and not line.startswith("# ")]


def draw(kind, random, started):
    """A value of a kind: a `strftime` format, a number such as `0.00`, an alphabet and a length, or one of a few."""
    now = started + timedelta(seconds=random.choice([0, 60, random.randrange(600), random.uniform(0, 600)]))
    if "%" in kind:
        return now.strftime(kind.replace("%s", str(int(now.timestamp()))))
    if re.fullmatch(r"0\.0+", kind):
        return f"{random.choice([0, 0.5, 1, 0.25, random.uniform(0, 1), random.uniform(0, 9)]):.{len(kind) - 2}f}"
    if name := re.fullmatch(r"(\D+)(\d+)", kind):
        return "".join(random.choices(ALPHABETS[name[1]], k=int(name[2])))
    return str(
        {
            "0.js": round(random.uniform(0, 3), random.randrange(4)),
            "s": random.randrange(2, 12),
            "ms": random.choice([10, 50, 100, 200, random.randrange(1, 20), random.randrange(1, 999)]),
            "pid": random.choice([random.randrange(2, 999), random.randrange(2, 4_000_000)]),
            "port": random.randrange(32768, 61000),
            "uuid": uuid.UUID(int=random.getrandbits(128), version=4),
            "later": f"{now + timedelta(hours=1):%Y-%m-%dT%H:%M}:{random.randrange(1, 59):02}Z",
        }[kind]
    )


def filled(line, random, started):
    return SLOT.sub(lambda slot: draw(slot[1], random, started), line)


@pytest.mark.parametrize("line", lines("noisy.txt"))
def test_noise_matches_whatever_is_drawn(line):
    random = Random(line)
    for _ in range(10):
        recorded, today = (filled(line, random, started) for started in STARTS)
        assert matching_wrappings(recorded, today, MACHINES) == list(WRAPPINGS), (recorded, today)


@pytest.mark.parametrize("line", lines("changed.txt"))
def test_a_real_change_does_not_match(line):
    recorded, today = (SLOT.sub(lambda slot, side=side: slot[1].split("|")[side], line) for side in (0, 1))
    assert matching_wrappings(recorded, today, MACHINES) == []
