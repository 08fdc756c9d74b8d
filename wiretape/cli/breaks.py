"""`replay --break`: holding a step's answer back until the user has looked at it."""

import asyncio
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from wiretape.console import say
from wiretape_protocols.errors import UsageError
from wiretape_replay.playback.player import Player
from wiretape_store.format.run import Run
from wiretape_store.step import Step


def set_breaks(player: Player, numbers: Sequence[int]) -> None:
    if len(player.matchers) > 1:
        raise UsageError("--break takes one run, since steps are numbered in each")
    run, one_at_a_time = player.matchers[0].run, asyncio.Lock()
    player.breaks = {number: partial(_pause, run, run.step(number), one_at_a_time) for number in numbers}


async def _pause(run: Run, step: Step, one_at_a_time: asyncio.Lock) -> None:
    from wiretape.cli.text.step_text import step_lines

    async with one_at_a_time:
        say("\n".join([f"paused before step {step.number}", *step_lines(run, step, history=False)]))
        say("press Enter to send this answer")
        loop, resumed = asyncio.get_running_loop(), asyncio.Event()

        def wait() -> None:
            _read_a_line()
            with suppress(RuntimeError):  # The tap has closed meanwhile.
                loop.call_soon_threadsafe(resumed.set)

        threading.Thread(target=wait, name="wiretape break", daemon=True).start()
        await resumed.wait()


def _read_a_line() -> None:
    """From the terminal, or else from stdin: a byte at a time, since the rest of it is the command's."""
    with suppress(OSError):
        try:
            source = os.open("CONIN$" if sys.platform == "win32" else "/dev/tty", os.O_RDONLY)
        except OSError:
            source = os.dup(0)
        with open(source, "rb", buffering=0) as keys:
            while keys.read(1) not in (b"", b"\n"):
                pass
