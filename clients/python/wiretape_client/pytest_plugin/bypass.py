"""While a test is replayed, its clients must reach the tap and no web server beside it."""

import _socket
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

_WEB_PORTS = (80, 443, "80", "443", "http", "https")


class Bypass:
    """Stops a client that goes past the tap. An audit hook sees it under any HTTP library, and before it leaves."""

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
        if not _is_loopback(host):
            self.attempts.append(
                f"a client tried to reach {host} without going through the tap. It ignores HTTPS_PROXY, or was made "
                "before the tap started: make it in a fixture, or set wiretape_early = true in pytest's configuration"
            )
            raise ConnectionRefusedError(f"wiretape: {self.attempts[-1]}")


def allow_the_tap(port: int, has_run: Callable[[], bool]) -> None:
    """`block_network` guards `socket.connect` and expects a replay to need none. Its own teardown undoes this."""
    for name in ("connect", "connect_ex"):
        guard, plain = getattr(socket.socket, name), getattr(_socket.socket, name)
        if guard is not plain and not hasattr(guard, "allows_the_tap"):

            def connect(sock: socket.socket, address: Any, guard: Any = guard, plain: Any = plain) -> Any:
                return (plain if address == ("127.0.0.1", port) and has_run() else guard)(sock, address)

            connect.allows_the_tap = True  # type: ignore[attr-defined]
            setattr(socket.socket, name, connect)


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"
