"""Replaying runs, with the misses refused, sent on, or kept in a new version of the run."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from wiretape.console import say
from wiretape.jobs import Job, Result
from wiretape.settings import Settings
from wiretape.stores import open_store
from wiretape_replay.matching.miss import Miss
from wiretape_replay.player import Player, PlayOptions
from wiretape_replay.report import Report
from wiretape_store.errors import Damage, UsageError
from wiretape_store.folders import current_folders
from wiretape_store.redaction import Redactor
from wiretape_store.run import Run
from wiretape_store.step import Ending, Origin
from wiretape_store.store import Store
from wiretape_store.verify import damaged_objects

type OnMiss = Callable[[Miss], None]


class Replaying(Job):
    mode = "replay"
    player: Player

    def __init__(self, settings: Settings, names: Sequence[str], command: Sequence[str], on_miss: OnMiss) -> None:
        self._store = open_store(settings)
        self.runs = open_runs(self._store, names)
        super().__init__(settings)
        self.player = player_for(self.runs, settings, command, on_miss)
        self.goes_live = settings.on_miss != "fail"
        if settings.breaks:
            from wiretape.breaks import set_breaks

            set_breaks(self.player, settings.breaks)
        if self.goes_live:
            from wiretape_replay.mixing import MissesGoLive

            self.mixer = MissesGoLive(self.player)
        if settings.on_miss == "record":
            from wiretape.jobs.recording import start_from

            if len(self.runs) > 1:
                raise UsageError("--on-miss record takes one run, since that is where the misses are kept")
            run = self.runs[0]
            self.recorder = start_from(run, replace(settings, overwrite=True), run.name, command, self._store)

    def finish(self, exit_status: int | None, *, keep: bool | None = None) -> Result:
        report = final_report(self.player, self._store)
        if self.recorder is None:
            return Result(report)
        from wiretape.jobs.recording import carry_notes_over

        run, played = self.runs[0], self.player.matchers[0].played
        prunes = self.settings.prune and report.unplayed and self.recorder.steps and not exit_status
        if keep is False or report.damage or not (report.miss_count or prunes):
            self.recorder.discard()
            return Result(report, kept=run.name)
        for step in run.steps:
            kept = step.number in played or not (prunes or step.ending is Ending.BLOCKED)
            if kept and step.number not in self.recorder.copied:
                self.recorder.copy(step, Origin.REPLAYED if step.number in played else None)
        carry_notes_over(run, self.recorder)
        return Result(report, self.recorder.close(exit_status), pruned=len(report.unplayed) if prunes else 0)


def open_runs(store: Store, names: Sequence[str]) -> list[Run]:
    runs = [store.open_lazily(name) for name in dict.fromkeys(map(store.resolve, names))]
    for run in runs:
        run.require_tag_key()
        if run.closing is None:
            say(f'run "{run.name}" was never closed, so it may end too soon')
    return runs


def player_for(runs: Sequence[Run], settings: Settings, command: Sequence[str], on_miss: OnMiss) -> Player:
    options = PlayOptions(
        speed=settings.speed,
        reuse=settings.reuse,
        require_all=settings.require_all,
        misses_go_live=settings.on_miss != "fail",
        headers=frozenset(name.lower() for name in settings.match_header),
        json_depth=settings.max_json_depth,
        rules=settings.rules,
        ignored_headers=frozenset(name.lower() for name in settings.ignore_header),
        folders=current_folders(),
    )
    return Player(runs, options, partial(_rerecord, runs[0], settings, command), on_miss)


def final_report(player: Player, store: Store) -> Report:
    # Matching by hash never reads most requests, and their damage would go unseen until a miss.
    for problem in damaged_objects(store, {digest for matcher in player.matchers for digest in matcher.run.objects}):
        player.damaged(Damage(problem))
    return player.report()


def _rerecord(run: Run, settings: Settings, command: Sequence[str], name: str) -> str:
    store = ["--store", str(settings.store)] if str(settings.store) != "recordings" else []
    # Recording a fork afresh would lose its edits, and make its tool calls for real.
    is_fork = run.header.forked_from and name == run.name
    line = shlex.join(["wiretape", *(["fork", name] if is_fork else ["record", name, "--overwrite"]), *store])
    rest = shlex.join(["--", *Redactor(run.header.redaction).command(tuple(command))] if command else [])
    return f"{line} {rest if len(rest) < 200 and '\n' not in rest else '-- …'}".rstrip()
