"""One tap for a whole pytest process, on one port, switched from run to run."""

from __future__ import annotations

from dataclasses import dataclass

import pytest

from ..errors import WiretapeError
from ..remote import RemoteTap
from ..server import Json, Server
from ..taps import Tap
from .bypass import Bypass
from .describing import suite_order


@dataclass
class OpenRun:
    """The run that the tap has been given."""

    order: Json
    name: str
    tap: Tap


class SharedTap:
    """The suite's side of the control API. The server and the tap are each started when first needed."""

    def __init__(self, config: pytest.Config, mode: str) -> None:
        self.run: OpenRun | None = None
        self._config, self._mode = config, mode
        self._server: Server | None = None
        self._route = self._store = ""
        self._remote: RemoteTap | None = None
        self._is_live = False
        self._bypass: Bypass | None = None

    @property
    def is_started(self) -> bool:
        return self._remote is not None

    @property
    def server(self) -> Server:
        if self._server is None:
            try:
                self._server = Server()
                suite = self._server.call("POST", "suites", suite_order(self._config, self._mode))
            except WiretapeError as error:
                raise pytest.UsageError(f"wiretape: {error}") from None
            self._route, self._store = f"suites/{suite['id']}", suite["store"]
        return self._server

    @property
    def remote(self) -> RemoteTap:
        if self._remote is None:
            self._remote = RemoteTap(self.server, self.ask("taps", {}))
            if self._config.getini("wiretape_vcr"):
                self._remote.keep_no_connections()
        return self._remote

    def ask(self, route: str, order: Json) -> Json:
        """Call one of the suite's own routes."""
        server = self.server
        return server.call("POST", f"{self._route}/{route}", order)

    def idle(self, *, live: bool, always: bool = False) -> None:
        """Say what becomes of traffic that is in no run."""
        remote = self.remote
        if always or live != self._is_live:
            remote.call("PUT", "idle", {"live": live})
            self._is_live = live

    def open_run(self, order: Json) -> None:
        remote, self._is_live = self.remote, False
        begun = remote.call("PUT", "test", order)
        self.run = OpenRun(order, begun["run"], Tap(remote, {"store": order["options"].get("store", self._store)}))
        if begun["mode"] == "replay":
            self._bypass = self._bypass or Bypass()
            self._bypass.watching = True

    def verdict_so_far(self, *, last: bool) -> Json:
        return self._with_bypass(self.remote.call("POST", "verdict", {"last": last}))

    def end_run(self, *, passed: bool, expected_failure: bool) -> Json:
        """Returns the verdict, with the run's `report` and the `note` for the summary."""
        run, self.run = self.run, None
        assert run
        if self._bypass:
            self._bypass.watching = False
        outcome = self.remote.call("DELETE", "test", {"passed": passed, "expected_failure": expected_failure})
        run.tap._final = outcome["report"]
        return self._with_bypass(outcome)

    def close(self) -> None:
        if self._server:
            self._server.close()

    def _with_bypass(self, verdict: Json) -> Json:
        """Only this process knows of a client that went past the tap."""
        attempts = self._bypass.attempts if self._bypass else []
        reasons = [*attempts[:1], *filter(None, [verdict["failure"]])]
        attempts.clear()
        return verdict | {"failure": "\n".join(reasons)}
