"""The life of `wiretape serve`."""

import asyncio
import os
import sys
import tempfile
import threading
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import orjson

from wiretape.console import say
from wiretape.launch.trust import standing_trust, throwaway_trust
from wiretape.session.control import Control
from wiretape.session.jobs import Job
from wiretape.session.process import clear_output, on_signals, raise_file_limit, tune_garbage_collector, write_json
from wiretape.session.serving import DIVERGED, FAILED
from wiretape.session.tap import ListeningTap
from wiretape.settings.table import Settings
from wiretape_protocols.wire.urls import join_authority


async def serve_control(recording: Settings, replaying: Settings, *, attached: bool) -> int:
    """An attached server belongs to the program that started it, and ends when that closes its stdin."""
    stopped, loop = asyncio.Event(), asyncio.get_running_loop()

    def until_stdin_ends() -> None:
        os.read(0, 1)
        loop.call_soon_threadsafe(stopped.set)

    on_signals(lambda _: stopped.set())
    raise_file_limit()
    if replaying.ready_file:
        clear_output(replaying.ready_file)
    with ExitStack() as cleanup:
        folder = None
        if attached:
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="wiretape-")))
            trust = throwaway_trust(folder, recording.upstream_ca)
        else:
            trust = standing_trust(recording.upstream_ca)
        control = Control(recording, replaying, trust, folder)
        port = ListeningTap(replace(replaying, sealed=False), trust)
        cleanup.callback(port.stop)
        await port.start(Job(Settings()), control.answer)
        tune_garbage_collector(goes_live=True)
        ready = {"url": port.environment["WIRETAPE_URL"], "proxy": port.url, "ca": str(trust.bundle), "env": {}}
        if attached:
            sys.stdout.buffer.write(orjson.dumps(ready | {"scratch": str(folder)}, option=orjson.OPT_APPEND_NEWLINE))
            sys.stdout.flush()
            threading.Thread(target=until_stdin_ends, daemon=True).start()
        else:
            if replaying.ready_file:
                write_json(replaying.ready_file, ready, private=bool(replaying.token))
            say(f"the control API is at http://{join_authority(*port.address)}/_wiretape/taps. Stop with Ctrl-C.")
        await stopped.wait()
        reports = await control.close()
    for report in () if attached else reports:
        for line in report["summary"].splitlines():
            say(line)
    if any(report["damage"] for report in reports):
        return FAILED
    return DIVERGED if any(report["diverged"] for report in reports) else 0
