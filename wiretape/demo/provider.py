"""The stand-in provider: a model and a shop, over TLS on loopback."""

import json
import secrets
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
from wiretape_protocols.wire import sse
from wiretape_replay.tap.authority import Authority

_HOST = "127.0.0.1"
_SECONDS_PER_EVENT = 0.006
_SECONDS_TO_THINK = 0.14

# Each with the seconds that it takes.
_PAGES: dict[str, tuple[float, model.Json]] = {
    "/orders/1017": (0.06, {"item": "teapot", "total": "64.00", "status": "delivered", "email": "buyer@example.com"}),
    "/policies/damage": (0.11, {"days_to_claim": 30, "return_needed": False}),
}


@dataclass(frozen=True, slots=True)
class DemoProvider:
    url: str
    ca_pem: bytes


@contextmanager
def running_provider() -> Iterator[DemoProvider]:
    authority = Authority.create(timedelta(days=1))
    with _Server(authority.server_context(_HOST, ("http/1.1",))) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield DemoProvider(f"https://{_HOST}:{server.server_address[1]}", authority.certificate_pem)
        finally:
            server.shutdown()


class _Server(ThreadingHTTPServer):
    def __init__(self, tls: ssl.SSLContext) -> None:
        self._tls = tls
        self.is_busy = True
        """The first refund fails, so that the run has an error to show."""
        super().__init__((_HOST, 0), _Handler)

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer's own looks the address up in DNS, which can take many seconds.

    def finish_request(self, request: Any, client_address: Any) -> None:
        with suppress(OSError), self._tls.wrap_socket(request, server_side=True) as secured:
            super().finish_request(secured, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        if self.path not in _PAGES:
            return self.send_error(404)
        seconds, page = _PAGES[self.path]
        time.sleep(seconds)
        return self._reply(page)

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        if self.path == "/v1/chat/completions":
            time.sleep(_SECONDS_TO_THINK)
            if request.get("stream"):
                self._stream([*map(json.dumps, model.streamed_answer(request)), "[DONE]"])
            else:
                self._reply(model.tool_calls(request))
        elif self.path == "/refunds":
            time.sleep(0.05)
            was_busy, self.server.is_busy = self.server.is_busy, False
            if was_busy:
                self._reply({"error": "The payment service is busy. Try again."}, 503)
            else:
                self._reply({"reference": f"R-{secrets.token_hex(4).upper()}", "refunded": request["amount"]})
        else:
            self.send_error(404)

    def log_message(self, format: str, *args: Any) -> None:
        """The walk-through has the terminal."""

    def _reply(self, value: model.Json, status: int = 200) -> None:
        body = json.dumps(value).encode()
        self._head({"Content-Type": "application/json", "Content-Length": str(len(body))}, status)
        self.wfile.write(body)

    def _stream(self, events: Iterable[str]) -> None:
        self._head({"Content-Type": sse.MEDIA_TYPE, "Transfer-Encoding": "chunked"})
        for event in events:
            time.sleep(_SECONDS_PER_EVENT)
            data = sse.write_event(event.encode())
            self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")

    def _head(self, headers: dict[str, str], status: int = 200) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
