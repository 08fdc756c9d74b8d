"""The loopback server that the doctor's probes ask."""

import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from socket import socket
from socketserver import BaseRequestHandler, ThreadingTCPServer
from typing import Any

from wiretape_replay.tap.authority import Authority


class Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), BaseRequestHandler)
        authority = Authority.create(timedelta(days=1))
        self._tls: ssl.SSLContext = authority.server_context("localhost", ("http/1.1",))
        self.ca_pem = authority.certificate_pem
        self.port = self.server_address[1]
        self.paths: set[str] = set()

    def finish_request(self, request: socket | Any, client_address: Any) -> None:
        with suppress(OSError, IndexError), self._tls.wrap_socket(request, server_side=True) as secured:
            with secured.makefile("rb") as reader:
                head = list(iter(lambda: reader.readline().strip(), b""))
            self.paths.add(head[0].split()[1].decode("latin-1"))
            secured.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: close\r\n\r\nok")


@contextmanager
def running_server() -> Iterator[Server]:
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
