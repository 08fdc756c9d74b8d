"""Finding the step to blame: the last from which the model, asked afresh, can still save the run."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from wiretape.trials import Agent, recorded_agent, require_a_model
from wiretape.trials.outcome import Trial
from wiretape_calls.reading import is_model_call
from wiretape_protocols.errors import UsageError
from wiretape_store.format.run import Run
from wiretape_store.store import Store


class BisectOutcome(StrEnum):
    """How a bisection ended."""

    FOUND = "found"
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
class BisectResult:
    """What a bisection found: the step to blame, or the miss that stopped it."""

    outcome: BisectOutcome
    attempts: tuple[Attempt, ...]
    step: int | None = None
    miss: str = ""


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

    def __init__(self, store: Store, run: Run, search: Search, tell: Callable[[Attempt], None]) -> None:
        self._store = store
        self._run = run
        self._search = search
        self._tell = tell
        self._attempts: list[Attempt] = []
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
            for _ in range(self._search.times):
                passed, trial = self._fork(steps[middle])
                if passed:
                    break
                if trial.divergence:  # It may have failed for that alone.
                    return self._diverged(trial)
            saved, lost = (middle, lost) if passed else (saved, middle)
        if saved < 0:
            return BisectResult(BisectOutcome.FROM_EVERY_STEP, tuple(self._attempts))
        return BisectResult(BisectOutcome.FOUND, tuple(self._attempts), steps[saved])

    def _replay(self) -> Trial:
        flags = [*self._search.flags, "--on-miss=fail", "--no-require-all"]
        trial = self._agent.trial("replay", self._run.name, flags)
        if self._test_is_agent and not trial.asked:
            self._test_is_agent = False
            self._agent = recorded_agent(self._store, self._run, self._search.reset)
            trial = self._agent.trial("replay", self._run.name, flags)
        return trial

    def _fork(self, at: int) -> tuple[bool, Trial]:
        with tempfile.TemporaryDirectory(prefix="wiretape-") as folder:
            flags = [*self._search.flags, *self._search.fork_flags, f"--at={at}", f"--into={folder}", "--as=trial"]
            trial = self._agent.trial("fork", self._run.name, flags)
            if trial.recorded:
                require_a_model(Store(folder).open("trial"))
            return self._passes(at, trial, Path(folder), "trial"), trial

    def _passes(self, at: int | None, trial: Trial, store: Path, name: str) -> bool:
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
        self._tell(self._attempts[-1])
        return status == 0

    def _diverged(self, trial: Trial) -> BisectResult:
        miss = trial.first_miss.message if trial.first_miss else trial.divergence
        return BisectResult(BisectOutcome.DIVERGED, tuple(self._attempts), miss=miss)
