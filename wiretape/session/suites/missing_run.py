"""The job of a test that has no run and may not record one."""

import socket
from dataclasses import replace

from wiretape.session.jobs import Job, JobResult
from wiretape.settings.table import Settings
from wiretape_protocols.wire.urls import Url
from wiretape_replay.matching.incoming import Incoming
from wiretape_replay.matching.miss import Cause, Miss
from wiretape_replay.playback.options import PlayOptions
from wiretape_replay.playback.play import Play
from wiretape_replay.playback.player import Player
from wiretape_replay.tap.admission import is_loopback
from wiretape_replay.tap.routing import TapMode
from wiretape_store.format.run import Run
from wiretape_store.format.run_header import RunHeader
from wiretape_store.step import Body, Ending, Request, Step


class MissingRunJob(Job):
    """Replays a run of no steps, so that a test which asks nothing passes and any request is a miss.

    vcrpy keeps no cassette of a connection that failed, and lets the test fail to connect again each time. So with
    `like_vcrpy`, a request to a port of this machine at which nothing listens is dropped, and is no miss.
    """

    mode = "replay"
    tap_mode = TapMode.REPLAY
    player: Player

    def __init__(self, settings: Settings, name: str, advice: str, *, like_vcrpy: bool) -> None:
        super().__init__(settings)
        nothing = Run(name, RunHeader(redaction=settings.policy), (), (), None, "")
        self.player = _EmptyPlayer(nothing, f'there is no run "{name}" in {settings.store}.', advice, like_vcrpy)

    def _verdict(self) -> JobResult:
        return JobResult(self.player.report())


class _EmptyPlayer(Player):
    def __init__(self, run: Run, explanation: str, advice: str, like_vcrpy: bool) -> None:
        super().__init__([run], PlayOptions(), lambda _: "", lambda _: None)
        self._explanation, self._advice, self._like_vcrpy = explanation, advice, like_vcrpy

    async def play(self, request: Incoming) -> Play | Miss:
        head = request.head
        if self._like_vcrpy and _nothing_listens(head.url):
            refused = Step(1, Request(head.method, str(head.url), (), Body.of(b""), 0), None, 0, 0, Ending.REFUSED)
            return Play(refused, head, self.matchers[0])
        return await super().play(request)

    def miss(self, miss: Miss, *, fatal: bool = False) -> Miss:
        reworded = replace(miss, cause=Cause.NEVER_RECORDED, explanation=self._explanation, advice=self._advice)
        return super().miss(reworded)


def _nothing_listens(url: Url) -> bool:
    """Found by binding the port, since connecting would be going live."""
    if not is_loopback(url.host):
        return False
    try:
        with socket.socket(socket.AF_INET6 if ":" in url.host else socket.AF_INET) as probe:
            probe.bind((url.host, url.port))
    except OSError:
        return False
    return True
