"""The addon for stock mitmproxy: `mitmdump -s script.py --set wiretape_run=NAME`."""

import logging
import os
from datetime import UTC, datetime

from mitmproxy import addonmanager, ctx

from wiretape_addon.addon import Wiretape
from wiretape_addon.live_server import SETTINGS
from wiretape_protocols.errors import WiretapeError
from wiretape_protocols.printable import counted
from wiretape_replay.server.door import Door
from wiretape_store.format.run_header import RunHeader
from wiretape_store.store import Store
from wiretape_store.writing.recorder import Recorder
from wiretape_store.writing.writer import RunWriter

logger = logging.getLogger("wiretape")


class Script(Wiretape):
    def load(self, loader: addonmanager.Loader) -> None:
        store = os.environ.get("WIRETAPE_STORE", "recordings")
        name = os.environ.get("WIRETAPE_RUN", f"run-{datetime.now(UTC):%Y-%m-%d-%H%M%S}")
        loader.add_option("wiretape_store", str, store, "The store to record into.")
        loader.add_option("wiretape_run", str, name, "The name of the run.")
        loader.add_option("wiretape_overwrite", bool, False, "Replace a run of that name.")

    def running(self) -> None:
        options = ctx.options
        options.update(**{name: value for name, value in SETTINGS.items() if not options.has_changed(name)})
        try:
            writer = RunWriter(
                Store(options.wiretape_store), options.wiretape_run, RunHeader(), overwrite=options.wiretape_overwrite
            )
        except WiretapeError as error:
            _complain(error)
            ctx.master.shutdown()
        else:
            self.door.recorder = Recorder(writer, _complain)

    def done(self) -> None:
        if isinstance(self.door.recorder, Recorder):
            try:
                written = self.door.recorder.close()
                logger.info('wiretape: recorded %s as "%s"', counted(written.steps, "step"), written.name)
            except WiretapeError as error:
                _complain(error)
            self.door.recorder = None


def _complain(error: WiretapeError) -> None:
    logger.error("wiretape: %s", error)


addons = [Script(Door())]
