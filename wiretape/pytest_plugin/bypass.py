"""Stopping a client in the test process that goes past the tap while a test is being replayed."""

import sys
from typing import Any

from wiretape_replay.tap.admission import is_loopback

_WEB_PORTS = (80, 443, "80", "443", "http", "https")


class Bypass:
    """An audit hook sees look-ups and connections under any HTTP library, and before they leave."""

    def __init__(self) -> None:
        self.watching = False
        self.attempts: list[str] = []
        sys.addaudithook(self._hear)

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self.watching or event not in ("socket.getaddrinfo", "socket.connect"):
            return
        address = arguments if event == "socket.getaddrinfo" else arguments[1]
        if not isinstance(address, tuple) or not address[0] or address[1] not in _WEB_PORTS:
            return
        host = address[0].decode() if isinstance(address[0], bytes) else str(address[0])
        if not is_loopback(host):
            self.attempts.append(
                f"a client tried to reach {host} without going through the tap. It ignores HTTPS_PROXY, or was made "
                "before the tap started: make it in a fixture, or set wiretape_early = true in pytest's configuration"
            )
            raise ConnectionRefusedError(f"wiretape: {self.attempts[-1]}")
