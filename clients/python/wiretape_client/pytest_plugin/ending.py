"""The end of a suite: its summary, and pruning. Under xdist this runs in the controller, on what the workers found."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pytest

from ..errors import UsageError, WiretapeError
from ..server import Json
from .extent import why_partial

_RAN_TO_ITS_END = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)


@dataclass
class Findings:
    """What one process has learnt of the suite, in values that xdist can carry."""

    notes: list[Json] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    """Those that tests were collected from."""
    partial: str = ""
    """Why not every test ran."""

    def add(self, other: Json) -> None:
        """Every worker collects the whole suite."""
        self.notes += other["notes"]
        self.unused, self.files, self.partial = other["unused"], other["files"], self.partial or other["partial"]


def closing_sections(session: pytest.Session, findings: Findings, ask: Callable[[str, Json], Json]) -> list[Json]:
    """`ask` posts to one of the suite's routes."""
    unused, pruning = findings.unused, []
    if session.config.getoption("wiretape_prune"):
        try:
            lines, unused = ask("prune", _prune_order(session, findings))["lines"], []
        except WiretapeError as error:
            lines = [str(error)]
            is_usage = isinstance(error, UsageError)
            session.exitstatus = session.exitstatus or pytest.ExitCode(4 if is_usage else 3)
        pruning = [{"title": "wiretape: pruning", "lines": lines}]
    if not (findings.notes or unused):
        return pruning
    try:
        return [*ask("summary", {"notes": findings.notes, "unused": unused})["sections"], *pruning]
    except WiretapeError as error:
        return [{"title": "wiretape", "lines": [str(error)]}, *pruning]


def _prune_order(session: pytest.Session, findings: Findings) -> Json:
    stopped = session.shouldfail or session.shouldstop or session.exitstatus not in _RAN_TO_ITS_END
    return {
        "unused": findings.unused,
        "files": findings.files,
        "patterns": session.config.getini("python_files"),
        "partial": why_partial(session.config) or findings.partial or ("it was stopped early" if stopped else ""),
    }
