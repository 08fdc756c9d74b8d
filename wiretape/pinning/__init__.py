"""What a command reads besides the network: the clock, randomness and variables."""

from collections.abc import Mapping
from contextlib import ExitStack

from wiretape.jobs import Job
from wiretape.settings import Settings


class Pins:
    def __init__(self, settings: Settings, job: Job, environment: Mapping[str, str], cleanup: ExitStack) -> None:
        self.variables: dict[str, str] = {}

    def finish(self) -> list[str]:
        return []
