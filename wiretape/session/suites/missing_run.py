"""The job of a test that has no run and may not record one."""

from dataclasses import replace

from wiretape.session.jobs import Job, JobResult
from wiretape.settings.table import Settings
from wiretape_replay.matching.miss import Cause, Miss
from wiretape_replay.playback.options import PlayOptions
from wiretape_replay.playback.player import Player
from wiretape_replay.tap.routing import TapMode
from wiretape_store.format.run import Run
from wiretape_store.format.run_header import RunHeader


class MissingRunJob(Job):
    """Replays a run of no steps, so that a test which asks nothing passes and any request is a miss."""

    mode = "replay"
    tap_mode = TapMode.REPLAY
    player: Player

    def __init__(self, settings: Settings, name: str, advice: str) -> None:
        super().__init__(settings)
        nothing = Run(name, RunHeader(redaction=settings.policy), (), (), None, "")
        self.player = _EmptyPlayer(nothing, f'there is no run "{name}" in {settings.store}.', advice)

    def _verdict(self) -> JobResult:
        return JobResult(self.player.report())


class _EmptyPlayer(Player):
    def __init__(self, run: Run, explanation: str, advice: str) -> None:
        super().__init__([run], PlayOptions(), lambda _: "", lambda _: None)
        self._explanation, self._advice = explanation, advice

    def miss(self, miss: Miss, *, fatal: bool = False) -> Miss:
        return super().miss(
            replace(miss, cause=Cause.NEVER_RECORDED, explanation=self._explanation, advice=self._advice)
        )
