"""Replaying runs, with the misses refused, sent on, or kept in a new version of the run."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from wiretape.console import say
from wiretape.session.brought import brought_rules
from wiretape.session.jobs import Job, Result
from wiretape.settings.table import Settings
from wiretape.stores import in_bundle, locate_all
from wiretape_protocols.errors import UsageError
from wiretape_replay.matching.miss import Miss
from wiretape_replay.playback.player import Player, PlayOptions
from wiretape_replay.playback.report import Report
from wiretape_replay.tap.hosts import FOLDERS_HEADER
from wiretape_store.errors import Damage
from wiretape_store.format.folders import current_folders
from wiretape_store.format.run import Run
from wiretape_store.redaction import Redactor
from wiretape_store.step import Ending, Origin
from wiretape_store.store import Store
from wiretape_store.upkeep.verify import damaged_objects

type OnMiss = Callable[[Miss], None]
type Opened = Sequence[tuple[Store, Run]]


class Replaying(Job):
    mode = "replay"
    player: Player

    def __init__(self, settings: Settings, names: Sequence[str], command: Sequence[str], on_miss: OnMiss) -> None:
        if settings.on_miss == "record" and any(in_bundle(settings, name) for name in names):
            raise UsageError("--on-miss record cannot add to a bundle. Take it in first: wiretape import FILE")
        self._opened = open_runs(settings, names)
        self.runs = [run for _, run in self._opened]
        super().__init__(settings)
        self.player = player_for(self._opened, settings, command, on_miss)
        self.goes_live = settings.on_miss != "fail"
        if self.goes_live:
            from wiretape_replay.playback.mixing import MissesGoLive

            self.mixer = MissesGoLive(self.player)
        if settings.on_miss == "record":
            from wiretape.session.jobs.recording import start_from

            if len(self.runs) > 1:
                raise UsageError("--on-miss record takes one run, since that is where the misses are kept")
            [(store, run)] = self._opened
            self.recorder = start_from(run, replace(settings, overwrite=True), run.name, command, store)

    def finish(self, exit_status: int | None, *, keep: bool | None = None) -> Result:
        report = final_report(self, self._opened)
        if self.recorder is None:
            return Result(report)
        from wiretape.session.jobs.recording import carry_notes_over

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


def open_runs(settings: Settings, names: Sequence[str]) -> Opened:
    runs = [(store, store.open_lazily(name)) for store, name in locate_all(settings, names)]
    for _, run in runs:
        run.require_tag_key()
        if run.closing is None:
            say(f'run "{run.name}" was never closed, so it may end too soon')
    return runs


def player_for(opened: Opened, settings: Settings, command: Sequence[str], on_miss: OnMiss) -> Player:
    runs = [run for _, run in opened]
    options = PlayOptions(
        speed=settings.speed,
        reuse=settings.reuse,
        require_all=settings.require_all,
        misses_go_live=settings.on_miss != "fail",
        headers=frozenset(name.lower() for name in settings.match_header) | {FOLDERS_HEADER},
        json_depth=settings.max_json_depth,
        rules=settings.rules,
        ignored_headers=frozenset(name.lower() for name in settings.ignore_header),
        folders=current_folders(),
        brought={(run.name, run.digest): brought_rules(store, run) for store, run in opened},
    )
    return Player(runs, options, partial(_rerecord, runs[0], settings, command), on_miss)


def final_report(job: Job, opened: Opened) -> Report:
    """Raises Damage if a long run has a step that cannot be read, as opening a short one does."""
    assert job.player
    try:
        # Matching by hash never reads most requests, and their damage would go unseen until a miss.
        for store in dict.fromkeys(store for store, _ in opened):
            objects = {each for own, run in opened if own is store for each in run.parsed().objects}
            for problem in damaged_objects(store, objects):
                job.player.damaged(Damage(problem))
    except Damage:
        job.abandon()
        raise
    return job.player.report()


def _rerecord(run: Run, settings: Settings, command: Sequence[str], name: str) -> str:
    store = ["--store", str(settings.store)] if str(settings.store) != "recordings" else []
    # Recording a fork afresh would lose its edits, and make its tool calls for real.
    is_fork = run.header.forked_from and name == run.name
    line = shlex.join(["wiretape", *(["fork", name] if is_fork else ["record", name, "--overwrite"]), *store])
    rest = shlex.join(["--", *Redactor(run.header.redaction).command(tuple(command))] if command else [])
    return f"{line} {rest if len(rest) < 200 and '\n' not in rest else '-- …'}".rstrip()
