"""Finding the step to blame: the last from which the model, asked afresh, can still save the run.

Under `--tolerate tools` a fork gives the model the recorded results of the tools that replayed steps called. So the
first fork to fail has two things that the last to pass has not: the recorded answer of the step between them, and the
recorded results of its tools. If those tools say something else today, one more fork tells the two apart.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from wiretape.trials import Agent, recorded_agent, require_a_model
from wiretape.trials.outcome import FirstMiss, Trial
from wiretape_calls.reading import is_model_call
from wiretape_debugger.forking.results import ResultReader, in_words
from wiretape_debugger.forking.told import as_told
from wiretape_protocols.errors import UsageError
from wiretape_protocols.wire.json_paths import path_text
from wiretape_replay.matching.tolerance.drift import Tolerance
from wiretape_replay.matching.tolerance.machines import Machine, Machines
from wiretape_replay.matching.tolerance.pairs import Pairs
from wiretape_replay.matching.tolerance.values import Walk
from wiretape_store.format.run import Run
from wiretape_store.step import Origin
from wiretape_store.store import Store


class BisectOutcome(StrEnum):
    """How a bisection ended."""

    FOUND = "found"
    TOOL_RESULT = "tool result"
    NOT_REPRODUCED = "not reproduced"
    FROM_EVERY_STEP = "fails from every step"
    DIVERGED = "diverged"


@dataclass(frozen=True, slots=True)
class Attempt:
    """One trial of a bisection: the step at which it forked, and whether the test then passed."""

    at: int | None
    """None for the replay of the whole run."""
    passed: bool


@dataclass(frozen=True, slots=True)
class ChangedResult:
    """A tool's result that is not what it was, and the step that is the first to carry it."""

    step: int
    tool: str
    recorded: str
    today: str


@dataclass(frozen=True, slots=True)
class BisectResult:
    """What a bisection found: the step or the tool results to blame, or the miss that stopped it."""

    outcome: BisectOutcome
    attempts: tuple[Attempt, ...]
    step: int | None = None
    miss: str = ""
    results: tuple[ChangedResult, ...] = ()
    """Those that are to blame, or the one at which a trial diverged."""

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value or key != "results"}


@dataclass(frozen=True, slots=True)
class Search:
    """What `wiretape bisect` was asked: the test, the agent, and the flags for its replays and forks."""

    test: str
    command: Sequence[str] = ()
    reset: str = ""
    times: int = 1
    """A step counts as one that cannot be saved once so many forks at it have failed."""
    flags: Sequence[str] = ()
    fork_flags: Sequence[str] = ()


class Bisection:
    """A binary search over a run's model calls. `find` replays the run to see it fail, and then forks it."""

    def __init__(self, store: Store, run: Run, search: Search, tell: Callable[[Attempt, bool], None]) -> None:
        """`tell` is given each attempt, and whether it had today's results in place of the recorded ones."""
        self._store = store
        self._run = run
        self._search = search
        self._tell = tell
        self._attempts: list[Attempt] = []
        self._changed: dict[int, tuple[ChangedResult, ...]] = {}
        """By the step of a fork, the results that were new there and that today's tools would not have given."""
        shell = [os.environ.get("COMSPEC", "cmd"), "/c"] if sys.platform == "win32" else ["sh", "-c"]
        self._test_is_agent = not search.command
        self._agent = Agent(search.command or [*shell, search.test], reset=search.reset)

    def find(self) -> BisectResult:
        steps = [step.number for step in self._run.steps if is_model_call(step)]
        if not steps:
            raise UsageError(f'run "{self._run.name}" has no model call, so there is nothing to ask afresh')
        trial = self._replay()
        if trial.divergence:
            return self._diverged(trial)
        if self._passes(None, trial, self._store.root, self._run.name):
            return BisectResult(BisectOutcome.NOT_REPRODUCED, tuple(self._attempts))
        saved, lost = -1, len(steps)
        while lost - saved > 1:
            middle = (saved + lost) // 2
            passed, trial = self._can_be_saved(steps[middle])
            if trial.divergence and not passed:  # It may have failed for that alone.
                return self._diverged(trial)
            saved, lost = (middle, lost) if passed else (saved, middle)
        if saved < 0:
            return BisectResult(BisectOutcome.FROM_EVERY_STEP, tuple(self._attempts))
        if lost < len(steps) and (changed := self._changed.get(steps[lost])):
            passed, trial = self._can_be_saved(steps[lost], todays_results=True)
            if passed:
                return BisectResult(BisectOutcome.TOOL_RESULT, tuple(self._attempts), steps[lost], results=changed)
            if trial.divergence:
                return self._diverged(trial)
        return BisectResult(BisectOutcome.FOUND, tuple(self._attempts), steps[saved])

    def _can_be_saved(self, at: int, *, todays_results: bool = False) -> tuple[bool, Trial]:
        for _ in range(self._search.times):
            passed, trial = self._fork(at, todays_results=todays_results)
            if passed or trial.divergence:
                break
        return passed, trial

    def _replay(self) -> Trial:
        flags = [*self._search.flags, "--on-miss=fail", "--no-require-all"]
        trial = self._agent.trial("replay", self._run.name, flags)
        if self._test_is_agent and not trial.asked:
            self._test_is_agent = False
            self._agent = recorded_agent(self._store, self._run, self._search.reset)
            trial = self._agent.trial("replay", self._run.name, flags)
        return trial

    def _fork(self, at: int, *, todays_results: bool) -> tuple[bool, Trial]:
        with tempfile.TemporaryDirectory(prefix="wiretape-") as folder:
            flags = [*self._search.flags, *self._search.fork_flags, f"--at={at}", f"--into={folder}", "--as=trial"]
            trial = self._agent.trial("fork", self._run.name, [*flags, "--todays-results"] if todays_results else flags)
            if trial.recorded:
                require_a_model(fork := Store(folder).open("trial"))
                self._changed[at] = self._changed.get(at) or tuple(_changed_results(fork, at))
            return self._passes(at, trial, Path(folder), "trial", todays_results=todays_results), trial

    def _passes(self, at: int | None, trial: Trial, store: Path, name: str, *, todays_results: bool = False) -> bool:
        status = trial.exit_status
        if not self._test_is_agent:
            about = {"WIRETAPE_STORE": str(store.absolute()), "WIRETAPE_RUN": name, "WIRETAPE_EXIT_STATUS": str(status)}
            status = subprocess.run(
                self._search.test, shell=True, input=trial.output, stdout=2, env=os.environ | about
            ).returncode
        if status in (126, 127):
            said = trial.errors.partition("\n")[0] if self._test_is_agent else ""
            raise UsageError(f"--test {self._search.test} could not be run (status {status}). {said}".rstrip())
        self._attempts.append(Attempt(at, status == 0))
        self._tell(self._attempts[-1], todays_results)
        return status == 0

    def _diverged(self, trial: Trial) -> BisectResult:
        miss = trial.first_miss.message if trial.first_miss else trial.divergence
        results = tuple(_missed_result(self._run, trial.first_miss)) if trial.first_miss else ()
        return BisectResult(BisectOutcome.DIVERGED, tuple(self._attempts), miss=miss, results=results)


def _changed_results(fork: Run, at: int) -> Iterator[ChangedResult]:
    """The results that a fork put back as it went live, where today's differ by more than noise."""
    machine = Machine.of(fork)
    for each in as_told(fork).replaced:
        walk = Walk(Tolerance.NOISE, Machines(machine, machine), Pairs(), None)
        if fork.step(each.step).origin is Origin.LIVE and any(walk.value(each.told, each.returned, (), is_result=True)):
            yield ChangedResult(at, each.tool, in_words(each.told), in_words(each.returned))


def _missed_result(run: Run, miss: FirstMiss) -> Iterator[ChangedResult]:
    """The result at which a request missed, if `--tolerate tools` would have let it through. Its texts are excerpts."""
    if miss.tolerate == Tolerance.TOOLS and miss.step and (carried := ResultReader().in_step(run.step(miss.step))):
        for result in carried.results:
            if f"{miss.path}.".startswith(
                path_text((carried.provider.turns_field, result.turn, *result.part.place)) + "."
            ):
                yield ChangedResult(
                    miss.step, result.tool, miss.differences[0]["recorded"], miss.differences[0]["received"]
                )
