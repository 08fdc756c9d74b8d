"""The stand-in provider: a model and a shop's order service, over TLS on loopback."""

import json
import ssl
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any

from wiretape.demo import model
from wiretape_replay.authority import Authority

_HOST = "127.0.0.1"
_SECONDS_PER_WORD = 0.02
_ORDERS = {"/orders/1017": {"item": "teapot", "total": "64.00", "status": "delivered"}}


@dataclass(frozen=True, slots=True)
class Provider:
    url: str
    ca_pem: bytes


@contextmanager
def running_provider() -> Iterator[Provider]:
    authority = Authority.create(timedelta(days=1))
    with _Server(authority.server_context(_HOST, ("http/1.1",))) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield Provider(f"https://{_HOST}:{server.server_address[1]}", authority.certificate_pem)
        finally:
            server.shutdown()


class _Server(ThreadingHTTPServer):
    def __init__(self, tls: ssl.SSLContext) -> None:
        self._tls = tls
        super().__init__((_HOST, 0), _Handler)

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer's own looks the address up in DNS, which can take many seconds.

    def finish_request(self, request: Any, client_address: Any) -> None:
        with suppress(OSError), self._tls.wrap_socket(request, server_side=True) as secured:
            super().finish_request(secured, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        if order := _ORDERS.get(self.path):
            self._reply(order)
        else:
            self.send_error(404)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path != "/v1/chat/completions":
            self.send_error(404)
        elif (request := json.loads(body)).get("stream"):
            self._stream([*map(json.dumps, model.streamed_answer(request)), "[DONE]"])
        else:
            self._reply(model.tool_call(request))

    def log_message(self, format: str, *args: Any) -> None:
        """The walk-through has the terminal."""

    def _reply(self, value: model.Json) -> None:
        body = json.dumps(value).encode()
        self._head({"Content-Type": "application/json", "Content-Length": str(len(body))})
        self.wfile.write(body)

    def _stream(self, events: Iterable[str]) -> None:
        self._head({"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        for event in events:
            time.sleep(_SECONDS_PER_WORD)
            data = f"data: {event}\n\n".encode()
            self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")

    def _head(self, headers: dict[str, str]) -> None:
        self.send_response(200)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
