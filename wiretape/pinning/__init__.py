"""What a command reads besides the network: the clock, randomness and variables.

Most runs have none of it, and then nothing more is imported.
"""

from collections.abc import Mapping
from contextlib import ExitStack

from wiretape.console import say
from wiretape.jobs import Job
from wiretape.settings import Settings


class Pins:
    def __init__(self, settings: Settings, job: Job, environment: Mapping[str, str], cleanup: ExitStack) -> None:
        self.variables: dict[str, str] = {}
        """To add to the command's environment."""
        self._timekeeper = None
        run = job.runs[0] if job.runs else None
        if run and (notes := run.notes_of("env")):
            from wiretape.pinning.variables import restore

            goes_live = job.goes_live or bool(job.hosts.passed or job.hosts.only)
            self.variables |= restore(notes, environment, goes_live=goes_live)
        elif not run and job.recorder and settings.env:
            from wiretape.pinning.variables import keep

            job.recorder.note("env", keep(settings.env, environment))
        everywhere = bool(run) and settings.clock == "recorded"
        if everywhere or (any(note.get("pinned") for note in run.notes_of("clock")) if run else settings.pin):
            from wiretape.pinning.timekeeper import Timekeeper

            self._timekeeper = Timekeeper(job, environment, cleanup, everywhere=everywhere)
            self.variables |= self._timekeeper.variables
        for other in job.runs[1:]:
            if other.notes_of("reads") or other.notes_of("env"):
                say(f'the reads and variables of run "{other.name}" are not used: only those of the first run are')

    def finish(self) -> list[str]:
        """Before the run is closed. Returns lines for the summary."""
        return self._timekeeper.finish() if self._timekeeper else []
