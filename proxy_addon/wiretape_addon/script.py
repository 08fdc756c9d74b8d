"""The addon for stock mitmproxy: `mitmdump -s script.py --set wiretape_run=NAME`."""

import logging
import os
from datetime import UTC, datetime

from mitmproxy import addonmanager, ctx

from wiretape_addon.addon import WiretapeAddon
from wiretape_addon.compat import embedding, typed
from wiretape_addon.flow_handler import AddonState
from wiretape_protocols.errors import WiretapeError
from wiretape_protocols.printable import counted
from wiretape_replay.server.context import TapContext
from wiretape_replay.tap.routing import TapMode, TapSettings
from wiretape_replay.tap.traffic import SideTraffic
from wiretape_store.format.run_header import RunHeader
from wiretape_store.store import Store
from wiretape_store.writing.recorder import Recorder
from wiretape_store.writing.replacing import standing_failure
from wiretape_store.writing.writer import RunWriter

logger = logging.getLogger("wiretape")


class MitmdumpAddon(WiretapeAddon):
    """Records one run, from when mitmdump is running until it shuts down."""

    def __init__(self) -> None:
        super().__init__(_idle())
        embedding.use_client_handler_in_mitmdump()
        self._recorder: Recorder | None = None

    def load(self, loader: addonmanager.Loader) -> None:
        store = os.environ.get("WIRETAPE_STORE", "recordings")
        name = os.environ.get("WIRETAPE_RUN", f"run-{datetime.now(UTC):%Y-%m-%d-%H%M%S}")
        loader.add_option("wiretape_store", str, store, "The store to record into.")
        loader.add_option("wiretape_run", str, name, "The name of the run.")
        loader.add_option("wiretape_overwrite", bool, False, "Replace a run of that name.")

    def running(self) -> None:
        options = ctx.options
        unset = {name: value for name, value in embedding.OPTIONS.items() if not typed.has_changed(options, name)}
        typed.set_options(options, unset)
        try:
            writer = RunWriter(
                Store(options.wiretape_store), options.wiretape_run, RunHeader(), overwrite=options.wiretape_overwrite
            )
        except WiretapeError as error:
            _complain(error)
            typed.shut_down(ctx.master)
        else:
            writer.file.judge = standing_failure
            recorder = self._recorder = Recorder(writer, _complain)
            traffic = SideTraffic(recorder.note_tunnel)
            self.switch(AddonState(TapContext(TapSettings(TapMode.RECORD), recorders=recorder, traffic=traffic)))

    def done(self) -> None:
        self.switch(_idle())
        if self._recorder:
            try:
                written = self._recorder.close()
                logger.info('wiretape: recorded %s as "%s"', counted(written.steps, "step"), written.name)
                if set_aside := self._recorder.writer.file.set_aside:
                    logger.warning("wiretape: %s", set_aside)
            except WiretapeError as error:
                _complain(error)
            self._recorder = None


def _idle() -> AddonState:
    return AddonState(TapContext(TapSettings(TapMode.IDLE)))


def _complain(error: WiretapeError) -> None:
    logger.error("wiretape: %s", error)


addons = [MitmdumpAddon()]
