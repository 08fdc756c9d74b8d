"""A tap in another process, and sending this process's traffic through it."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

from .roots import ANY_HOST, OneRoot
from .server import Json, Server


class RemoteTap:
    """One tap of a server, made from the control API's description of it."""

    def __init__(self, server: Server, tap: Json) -> None:
        self.server = server
        self.url: str = tap["url"]
        self.port = urlsplit(self.url).port or 0
        self.ca = Path(tap["ca"])
        self.live_hosts = ANY_HOST
        """Patterns for the hosts that the tap may let a client reach just now."""
        self._route = f"taps/{tap['id']}"
        self._env = server.variables(tap)
        self._one_root: dict[str, str] = tap["one_root"]
        self._roots: OneRoot | None = None

    def call(self, method: str, route: str = "", order: Mapping[str, Any] | None = None) -> Json:
        answer = self.server.call(method, f"{self._route}/{route}".rstrip("/"), order)
        if method in ("PUT", "DELETE"):  # Each gives the tap another job.
            self.live_hosts = answer.get("live_hosts", ANY_HOST)
            if self._roots:
                self._roots.live_hosts = self.live_hosts
        return answer

    @property
    def only_replays(self) -> bool:
        return not self.live_hosts

    @property
    def offers_one_root(self) -> bool:
        """Whether this process's variables name the tap's CA alone just now."""
        return os.environ.get("SSL_CERT_FILE") == self._one_root["SSL_CERT_FILE"]

    def variables(self, *, one_root: bool) -> dict[str, str]:
        return self._env | self._one_root if one_root else self._env

    def keep_no_connections(self) -> None:
        """For code that has never had a socket: it may leak a client, or take one from one event loop to the next."""
        _preload(self.server.preload).keep_no_connections()

    @contextmanager
    def environment(self, *, one_root: bool = False) -> Iterator[None]:
        """Send this process's clients, and its children, through the tap."""
        variables, preload = self.variables(one_root=one_root), _preload(self.server.preload)
        if one_root and self._roots is None:
            self._roots = OneRoot(self._one_root["SSL_CERT_FILE"], str(self.ca), self.port)
            self._roots.live_hosts = self.live_hosts
        before = {name: os.environ.get(name) for name in variables}
        # urllib keeps the proxy that it first saw.
        opener = getattr(sys.modules.get("urllib.request"), "_opener", None)
        os.environ.update(variables)
        preload.aim()
        try:
            yield
        finally:
            for name, value in before.items():
                if value is None:
                    os.environ.pop(name, None)
                else:
                    os.environ[name] = value
            preload.aim()
            if opener is None and "urllib.request" in sys.modules:
                sys.modules["urllib.request"].install_opener(None)


@cache
def _preload(path: str) -> ModuleType:
    """The server's own, so that this process gets the same patches as its children."""
    spec = spec_from_file_location("_wiretape_preload", path)
    assert spec and spec.loader
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
