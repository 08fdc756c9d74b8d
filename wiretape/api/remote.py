"""A tap in another process, as the Python API and the pytest plugin use one.

The user's own process may patch sockets, freeze time or block its threads, and must never load mitmproxy.
"""

import http.client
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from socket import IPPROTO_TCP, TCP_NODELAY
from socket import socket as _unpatched_socket
from urllib.parse import urlsplit

from wiretape_protocols.errors import UsageError, WiretapeError
from wiretape_protocols.wire.loose import Json
from wiretape_store import errors

_ERRORS = {
    "usage_error": UsageError,
    "run_not_found": errors.RunNotFound,
    "run_exists": errors.RunExists,
    "damage": errors.Damage,
    "newer_format": errors.NewerFormat,
    "write_failed": errors.WriteFailed,
}


class RemoteTap:
    """Starts `wiretape serve` and drives one tap in it through the control API. `switch` gives it each new job."""

    def __init__(self, serve_flags: Mapping[str, object] | None = None) -> None:
        flags = [f"--{key}={value}" for key, value in (serve_flags or {}).items()]
        self._folder = tempfile.TemporaryDirectory(prefix="wiretape-")
        self._log = Path(self._folder.name, "log")
        self._heard = 0
        with open(self._log, "wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "wiretape", "serve", "--attached", "--listen=127.0.0.1:0", *flags],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,  # Ctrl-C must leave it alive to close its run.
            )
        assert self._process.stdout
        with self._process.stdout as output:
            ready = output.readline()
        if not ready:
            self._process.wait()
            said = self.remarks()
            self._end()
            raise UsageError(said.removeprefix("wiretape: ") or "the tap's process did not start")
        address = urlsplit(json.loads(ready)["url"])
        self._prefix = f"{address.path}/_wiretape/taps"
        self._connection = http.client.HTTPConnection("127.0.0.1", address.port)
        self._connection.sock = _unpatched_socket()
        self._connection.sock.setsockopt(
            IPPROTO_TCP, TCP_NODELAY, 1
        )  # Or each order waits 40 ms between head and body.
        self._connection.sock.connect(("127.0.0.1", address.port))
        tap = self._call("POST", "", {})
        self._prefix += f"/{tap['id']}"
        self.proxy: str = tap["proxy"]
        self.url: str = tap["url"]
        self.ca = Path(tap["ca"])
        self.env: dict[str, str] = tap["env"]

    def switch(self, mode: str, runs: list[str], options: Mapping[str, object], **more: object) -> Json:
        """Returns the report of what the tap did before. `more` are the order's other fields."""
        order = {"mode": mode, "runs": runs, "options": options, **more}
        previous: Json = self._call("PUT", "", order)["previous"]
        return previous

    def report(self) -> Json:
        return self._call("GET", "/report", None)

    def remarks(self) -> str:
        """What the process has said on its own since this was last asked."""
        with open(self._log, "rb") as log:
            log.seek(self._heard)
            said = log.read()
        self._heard += len(said)
        return said.decode(errors="replace").strip()

    def close(self) -> None:
        self._connection.close()
        self._end()

    def _end(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        self._process.terminate()  # A forked child of the user's may hold the pipe open.
        self._process.wait()
        self._folder.cleanup()

    def _call(self, method: str, path: str, order: Json | None) -> Json:
        body = None if order is None else json.dumps(order, default=os.fspath).encode()
        try:
            self._connection.request(method, self._prefix + path, body)
            response = self._connection.getresponse()
            answer: Json = json.loads(response.read())
        except (OSError, http.client.HTTPException):
            raise WiretapeError(f"the tap's process has ended. {self.remarks()}".strip()) from None
        if response.status >= 400:
            raise _ERRORS.get(answer["error"]["type"], WiretapeError)(answer["message"])
        return answer
