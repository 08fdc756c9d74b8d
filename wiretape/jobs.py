"""What a tap is doing: recording one run, or replaying some."""

import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol

from wiretape.console import say
from wiretape.settings import Settings
from wiretape_replay.door import Door
from wiretape_replay.hosts import HostRules
from wiretape_replay.matching.miss import Miss
from wiretape_replay.player import Player, PlayOptions
from wiretape_replay.report import Report
from wiretape_store.errors import Damage, UsageError
from wiretape_store.folders import current_folders
from wiretape_store.redaction import Policy, Redactor
from wiretape_store.redaction.known import KnownValues
from wiretape_store.run import Run
from wiretape_store.run_header import Parent, RunHeader
from wiretape_store.step import Ending, Origin
from wiretape_store.store import Store
from wiretape_store.verify import damaged_objects

if TYPE_CHECKING:
    from wiretape_store.recorder import Recorder
    from wiretape_store.writer import Written


@dataclass(frozen=True, slots=True)
class Result:
    report: Report | None = None
    written: "Written | None" = None
    kept: str = ""
    """The name of a run that was to be replaced, and was left as it was."""
    pruned: int = 0
    discarded: bool = False

    def to_json(self, door: Door) -> dict[str, Any]:
        report, written = self.report or Report((), 0, (), 0, (), ""), self.written
        recorded = written and {"run": written.name, "steps": written.steps, "redactions": written.redactions}
        return report.to_json() | {"recorded": recorded, "passed": sorted(door.passed)}


class Job(Protocol):
    settings: Settings
    hosts: HostRules
    goes_live: bool
    runs: Sequence[Run]
    """Those being replayed."""
    player: Player | None
    recorder: "Recorder | None"

    def so_far(self) -> Result: ...

    def finish(self, exit_status: int | None, *, keep: bool | None = None) -> Result:
        """`keep` says whether what was recorded is wanted. By default it is, unless it is nothing."""
        ...


class Idle:
    """Between two jobs: a request is let through if the settings say so, and refused if not."""

    goes_live = False
    runs: Sequence[Run] = ()
    player: Player | None = None
    recorder: "Recorder | None" = None

    def __init__(self, settings: Settings | None) -> None:
        self.settings = settings or Settings()
        self.hosts = HostRules(self.settings.passed, self.settings.only, self.settings.block)

    def so_far(self) -> Result:
        return Result()

    def finish(self, exit_status: int | None, *, keep: bool | None = None) -> Result:
        return Result()


class Recording:
    goes_live = True
    runs: Sequence[Run] = ()
    player: Player | None = None

    def __init__(self, settings: Settings, name: str, command: Sequence[str]) -> None:
        self.settings = settings
        self.hosts = HostRules(settings.passed, settings.only, settings.block)
        self._recorder = _start_recorder(settings, name, _header(settings, command), overwrite=settings.overwrite)
        self.recorder: Recorder | None = self._recorder

    def so_far(self) -> Result:
        return Result(written=self._recorder.so_far())

    def finish(self, exit_status: int | None, *, keep: bool | None = None) -> Result:
        file = self._recorder.writer.file
        if keep is False or (keep is None and file.replaces and not self._recorder.steps):
            self._recorder.discard()
            return Result(kept=file.name if file.replaces else "", discarded=keep is False)
        return Result(written=self._recorder.close(exit_status))


class Replaying:
    def __init__(
        self, settings: Settings, names: Sequence[str], command: Sequence[str], on_miss: Callable[[Miss], None]
    ) -> None:
        self.settings = settings
        self._command = command
        self._store = Store(settings.store)
        self.runs: Sequence[Run] = [self._store.open(name) for name in dict.fromkeys(map(self._store.resolve, names))]
        for run in self.runs:
            run.require_tag_key()
            if run.closing is None:
                say(f'run "{run.name}" was never closed, so it may end too soon')
        self._tightens = settings.policy != Policy()
        block = dict.fromkeys([*settings.block, *(rule for run in self.runs for rule in run.header.block)])
        self.hosts = HostRules(settings.passed, settings.only, tuple(block))
        self.goes_live = settings.on_miss != "fail"
        headers = frozenset(name.lower() for name in settings.match_header)
        options = PlayOptions(
            settings.speed,
            settings.reuse,
            settings.require_all,
            self.goes_live,
            headers,
            settings.max_json_depth,
            settings.rules,
            frozenset(name.lower() for name in settings.ignore_header),
            current_folders(),
        )
        self._player = Player(self.runs, options, self._rerecord, on_miss)
        self.player: Player | None = self._player
        self.recorder = self._next_version() if settings.on_miss == "record" else None

    def so_far(self) -> Result:
        return Result(self._player.report(), self.recorder.so_far() if self.recorder else None)

    def finish(self, exit_status: int | None, *, keep: bool | None = None) -> Result:
        # Matching by hash never reads most requests, and their damage would go unseen until a miss.
        for problem in damaged_objects(self._store, {digest for run in self.runs for digest in run.objects}):
            self._player.damaged(Damage(problem))
        report = self._player.report()
        if self.recorder is None:
            return Result(report)
        run, played = self.runs[0], self._player.matchers[0].played
        prunes = self.settings.prune and report.unplayed and self.recorder.steps and not exit_status
        if keep is False or report.damage or not (report.miss_count or prunes):
            self.recorder.discard()
            return Result(report, kept=run.name)
        for step in run.steps:
            kept = step.number in played or not (prunes or step.ending is Ending.BLOCKED)
            if kept and step.number not in self.recorder.copied:
                self.recorder.copy(step, Origin.REPLAYED if step.number in played else None)
        for note in run.notes:
            if note["kind"] not in ("mark", "tunnel"):  # Those have been made afresh.
                self.recorder.note(note["kind"], note)
        return Result(report, self.recorder.close(exit_status), pruned=len(report.unplayed) if prunes else 0)

    def _next_version(self) -> "Recorder":
        if len(self.runs) > 1:
            raise UsageError("--on-miss record takes one run, since that is where the misses are kept")
        run = self.runs[0]
        header = _header(self.settings, self._command)
        header = replace(
            header,
            command=header.command or run.header.command,
            folder=header.folder or run.header.folder,
            block=self.hosts.blocked,
            folders=tuple(dict.fromkeys(run.header.folders + header.folders)),
            redaction=run.header.redaction.tightened(header.redaction) if self._tightens else run.header.redaction,
            parent=Parent(run.name, run.header.id, run.digest),
        )
        return _start_recorder(self.settings, run.name, header, overwrite=True)

    def _rerecord(self, name: str) -> str:
        store = ["--store", str(self.settings.store)] if str(self.settings.store) != "recordings" else []
        command = (
            ["--", *Redactor(self.runs[0].header.redaction).command(tuple(self._command))] if self._command else []
        )
        line = shlex.join(["wiretape", "record", name, "--overwrite", *store])
        rest = shlex.join(command)
        return f"{line} {rest if len(rest) < 200 and '\n' not in rest else '-- …'}".rstrip()


def _header(settings: Settings, command: Sequence[str]) -> RunHeader:
    try:
        folder = os.path.relpath(os.getcwd(), os.path.realpath(settings.store)).replace(os.sep, "/")
    except ValueError:  # On Windows, another drive.
        folder = ""
    folder = folder.encode(errors="backslashreplace").decode()
    return RunHeader(
        command=tuple(command),
        folder=folder if command else "",
        block=settings.block,
        folders=current_folders(),
        redaction=settings.policy,
    )


def _start_recorder(settings: Settings, name: str, header: RunHeader, *, overwrite: bool) -> "Recorder":
    from wiretape_store.recorder import Recorder
    from wiretape_store.writer import RunWriter

    known = KnownValues()
    known.learn(settings.token.encode())
    writer = RunWriter(Store(settings.store), name, header, overwrite=overwrite, limits=settings.limits, known=known)
    return Recorder(writer, lambda error: say(f"{error}. Traffic still passes, but is no longer recorded"))
