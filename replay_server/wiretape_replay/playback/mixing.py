"""A tap that both replays and goes live asks its mixer what each request is to get."""

from dataclasses import dataclass
from typing import Protocol

from wiretape_replay.matching.incoming import Incoming
from wiretape_replay.matching.miss import Miss
from wiretape_replay.playback.play import Play
from wiretape_replay.playback.player import Player
from wiretape_replay.tap.request import Head
from wiretape_store.step import Origin, Step


@dataclass(frozen=True, slots=True)
class Served:
    """The request is answered from the run, or by an edit."""

    play: Play
    kept: Step | None
    """What a new run keeps of it. With None, the exchange is recorded as it passes."""
    origin: Origin = Origin.REPLAYED


@dataclass(frozen=True, slots=True)
class Live:
    """The request goes to the provider."""

    body: bytes | None = None
    """What the provider is sent in place of the request's decoded body. A new run still keeps the agent's own."""


type Decision = Served | Live | Miss
"""A miss is refused, and has been counted."""


class Mixer(Protocol):
    """Chooses between the run and the provider for each request."""

    async def decide(self, request: Incoming) -> Decision:
        """Decide on a request whose body has come. Raises Damage."""
        ...

    def decide_unread(self, head: Head, miss: Miss) -> Live | Miss:
        """Decide on a miss that has no body to read: a two-way request, or a tunnel that is not HTTP."""
        ...


class MissesGoLive:
    """The mixer of `--on-miss live` and `record`: hits are replayed, and the rest goes live."""

    def __init__(self, player: Player) -> None:
        self._player = player

    async def decide(self, request: Incoming) -> Decision:
        outcome = self._player.play_at_once(request) or await self._player.play(request)
        return Served(outcome, outcome.step) if isinstance(outcome, Play) else Live()

    def decide_unread(self, head: Head, miss: Miss) -> Live | Miss:
        if head.method != "CONNECT":
            self._player.miss(miss)
        return Live()
