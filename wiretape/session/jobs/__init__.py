"""What a tap is doing: recording one run or many, replaying some, or forking one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from wiretape.settings.table import Settings
from wiretape_replay.playback.player import Player
from wiretape_replay.playback.report import Report
from wiretape_replay.server.door import Door
from wiretape_replay.tap.hosts import HostRules
from wiretape_store.format.run import Run

if TYPE_CHECKING:
    from wiretape.session.jobs.capturing import Tally
    from wiretape_debugger.forking.mixer import Account
    from wiretape_replay.playback.mixing import Mixer
    from wiretape_store.writing.recorder import Recorder, Recorders
    from wiretape_store.writing.writer import Written


@dataclass(frozen=True, slots=True)
class Result:
    report: Report | None = None
    written: "Written | None" = None
    kept: str = ""
    """The name of a run that was to be replaced, and was left as it was."""
    pruned: int = 0
    discarded: bool = False
    fork: "Account | None" = None
    tally: "Tally | None" = None
    """In place of `written`, when the traffic was cut into runs."""

    def to_json(self, door: Door) -> dict[str, Any]:
        report, written = self.report or Report((), 0, (), 0, (), ""), self.written
        recorded = written and {"run": written.name, "steps": written.steps, "redactions": written.redactions}
        fork = {"fork": self.fork.to_json()} if self.fork else {}
        return report.to_json() | {"recorded": recorded, "passed": sorted(door.passed)} | fork


class Job:
    """By itself it is the idle one, between two others: a request is let through if the settings say so."""

    mode = "idle"
    goes_live = False
    runs: Sequence[Run] = ()
    """Those being replayed."""
    player: Player | None = None
    mixer: "Mixer | None" = None
    recorder: "Recorder | None" = None

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        block = dict.fromkeys([*settings.block, *(rule for run in self.runs for rule in run.header.block)])
        self.hosts = HostRules(settings.passed, settings.only, tuple(block))

    @property
    def recorders(self) -> "Recorders | None":
        """What the door asks for the recorder of each request."""
        return self.recorder

    def abandon(self) -> None:
        """Instead of `finish`, when the tap or the command could not start."""
        if self.recorder:
            self.recorder.discard()

    def so_far(self) -> Result:
        return Result(self.player.report() if self.player else None, self.recorder.so_far() if self.recorder else None)

    def finish(self, exit_status: int | None, *, keep: bool | None = None) -> Result:
        """`keep` says whether what was recorded is wanted. By default it is, unless it is nothing."""
        return Result()
