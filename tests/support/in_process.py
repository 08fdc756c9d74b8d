"""Taps on the test's own event loop, for tests that must see inside one."""

import os
from contextlib import asynccontextmanager
from dataclasses import replace

from support.provider import AUTHORITY
from wiretape.launch.trust import throwaway_trust
from wiretape.session.control import Control
from wiretape.session.jobs import Job
from wiretape.session.tap import ListeningTap
from wiretape.settings.table import Settings


@asynccontextmanager
async def serving(store, folder, monkeypatch):
    """What `wiretape serve` does. Gives the URL of its taps."""
    for name in [name for name in os.environ if name.upper().endswith("_PROXY")]:
        monkeypatch.delenv(name)
    (folder / "provider.pem").write_bytes(AUTHORITY.certificate_pem)
    trust = throwaway_trust(folder, folder / "provider.pem")
    settings = replace(Settings(), store=store.root, listen=("127.0.0.1", 0))
    control, port = Control(settings, settings, trust), ListeningTap(settings, trust)
    await port.start(Job(settings), control.answer)
    try:
        yield f"{port.url}/_wiretape/taps"
    finally:
        await control.close()
        port.stop()
