"""Results, as the Markdown table in docs/benchmarks.md."""

import os
import platform
import re
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

HEADING = "| Case | Figure | wiretape | Beside | Ratio | Target |\n|---|---|--:|---|--:|---|"


@dataclass(frozen=True)
class Figure:
    name: str
    ours: float
    peer: str
    theirs: float
    at_least: float | None = None
    at_most: float | None = None

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs

    @property
    def missed(self) -> bool:
        too_low = self.at_least is not None and self.ratio < self.at_least
        return too_low or (self.at_most is not None and self.ratio > self.at_most)

    def row(self, case: str) -> str:
        bounds = [f"{sign} {bound:g}" for sign, bound in (("≥", self.at_least), ("≤", self.at_most)) if bound]
        target = f"{', '.join(bounds)}: {'**missed**' if self.missed else 'met'}" if bounds else ""
        beside = f"{self.peer}: {_number(self.theirs)}"
        return f"| {case} | {self.name} | {_number(self.ours)} | {beside} | {_number(self.ratio)} | {target} |"


def setting(rounds: int) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, "
        f"load {os.getloadavg()[0]:.1f} at the start. Python {platform.python_version()}, "
        f"wiretape {version('wiretape')}, mitmproxy {version('mitmproxy')}.\n"
        f"`scripts/bench --rounds {rounds}`"
    )


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
