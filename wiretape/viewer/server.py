"""The viewer's HTTP server."""

import socket
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any
from urllib.parse import parse_qs

from wiretape.viewer import page
from wiretape.viewer.api import Api, encoded
from wiretape.viewer.guard import Guard, Refusal
from wiretape_protocols.errors import UsageError, WiretapeError
from wiretape_protocols.wire.loose import Json, parse
from wiretape_protocols.wire.urls import join_authority
from wiretape_replay.tap.admission import is_loopback
from wiretape_store.errors import RunNotFound

_API = "/api/"
_MOST_POSTED = 32 << 20
_HEADERS = {
    "Content-Security-Policy": page.policy("'self'", "'self'", "'self'") + "; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_LINKS = '<link rel="stylesheet" href="/viewer.css">\n<script type="module" src="/viewer.js"></script>'


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, listen: tuple[str, int], api: Api) -> None:
        host, port = listen
        if not is_loopback(host):
            raise UsageError(f"the viewer listens on loopback only, not on {host}. From elsewhere, forward it: ssh -L")
        self.api, self.guard, self._host = api, Guard(), host
        self.assets = {
            "/viewer.js": ("text/javascript", page.script().encode()),
            "/viewer.css": ("text/css", page.styles().encode()),
        }
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__(("127.0.0.1" if host == "localhost" else host, port), _Handler)
        except OSError as error:
            where = join_authority(host, port)
            raise WiretapeError(f"cannot listen on {where}: {error.strerror}. --listen 0 picks a free port") from None

    @property
    def url(self) -> str:
        return f"http://{join_authority(self._host, self.server_address[1])}/?token={self.guard.token}"

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer's own looks the address up in DNS.

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # A browser leaves when it likes.
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 120

    def do_GET(self) -> None:
        self._answer(self._get)

    def do_POST(self) -> None:
        self._answer(self._post)

    def log_message(self, format: str, *args: Any) -> None:
        """A request's line holds the token."""

    def _get(self, path: str, search: str) -> tuple[str, bytes]:
        query = parse_qs(search, keep_blank_values=True)
        if path in self.server.assets:
            return self.server.assets[path]
        self.server.guard.check_token(self.headers, query.get("token", [""])[0])
        if path == "/":
            return "text/html", page.document(_LINKS, "").encode()
        return "application/json", encoded(self._route(self.server.api.reads, path)(query))

    def _post(self, path: str, _search: str) -> tuple[str, bytes]:
        self.server.guard.check_token(self.headers)
        return "application/json", encoded(self._route(self.server.api.posts, path)(self._posted()))

    def _route[T](self, routes: dict[str, T], path: str) -> T:
        name, api = path.removeprefix(_API), self.server.api
        if not path.startswith(_API) or name not in api.reads | api.posts:
            raise Refusal(404, "there is nothing at this address")
        if name not in routes:
            raise Refusal(405, f"this address does not take {self.command}")
        return routes[name]

    def _posted(self) -> Json:
        length = self.headers.get("content-length", "")
        if not (length.isascii() and length.isdecimal() and len(length) < 12) or int(length) > _MOST_POSTED:
            raise Refusal(413, "a request needs a Content-Length, of 32 MiB at most")
        if not isinstance(asked := parse(self.rfile.read(int(length))), dict):
            raise Refusal(400, "the body must be a JSON object")
        return asked

    def _answer(self, route: Callable[[str, str], tuple[str, bytes]]) -> None:
        path, _, search = self.path.partition("?")
        try:
            self.server.guard.check_place(self.headers)
            status, (kind, body) = 200, route(path, search)
        except Exception as error:
            status, problem = _problem(error)
            kind, body = "application/json", encoded({"problem": problem})
            if not path.startswith(_API):
                kind, body = "text/plain", f"wiretape: {problem}\n".encode(errors="replace")
        self.send_response(status)
        for name, value in (_HEADERS | {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        if status != 200:  # Its body may not have been read.
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)


def _problem(error: Exception) -> tuple[int, str]:
    if isinstance(error, Refusal):
        return error.status, str(error)
    if isinstance(error, WiretapeError):
        return 404 if isinstance(error, RunNotFound) else 422, str(error)
    if isinstance(error, OSError):
        return 500, str(error)
    with suppress(OSError):
        traceback.print_exception(error)
    return 500, "this is a bug in wiretape. Its terminal has the details"
