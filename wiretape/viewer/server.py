"""The viewer's HTTP server, and who may use it: its own page, in a browser on this machine, with the token."""

import hmac
import secrets
import socket
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any
from urllib.parse import parse_qs

from wiretape.viewer import page
from wiretape.viewer.api import Api, encoded
from wiretape_protocols.errors import UsageError, WiretapeError
from wiretape_protocols.wire.loose import Json, parse
from wiretape_protocols.wire.urls import join_authority, split_authority
from wiretape_replay.tap.admission import TOKEN_HEADER, is_loopback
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


class _Refusal(Exception):
    """A request that is turned away, with the status to send."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


@dataclass(frozen=True, slots=True)
class Guard:
    """Checks that a request comes from the viewer's own page. The token is new at each start."""

    token: str = field(default_factory=lambda: secrets.token_urlsafe(24), repr=False)

    def check_origin(self, headers: Message) -> None:
        """Refuse another site's Host or Origin. Any port will do, so that one can be forwarded."""
        hosts = headers.get_all("host", [])
        if len(hosts) != 1 or not _is_this_machine(hosts[0]):  # A page whose own name has been pointed at loopback.
            raise _Refusal(403, "the viewer answers only to localhost and to loopback addresses")
        if any(origin != f"http://{hosts[0]}" for origin in headers.get_all("origin", [])):
            raise _Refusal(403, "another site may not use the viewer")

    def check_token(self, headers: Message, in_url: str = "") -> None:
        given = headers.get(TOKEN_HEADER) or in_url
        if not hmac.compare_digest(given.encode(errors="replace"), self.token.encode()):
            raise _Refusal(401, "the token is missing or out of date. Open the address that wiretape ui printed")


def _is_this_machine(authority: str) -> bool:
    try:
        return is_loopback(split_authority(authority, 0)[0])
    except ValueError:
        return False


class ViewerServer(ThreadingHTTPServer):
    """Serves the page and its JSON routes on loopback. `url` has the token, and is what the user opens."""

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
    server: ViewerServer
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
            raise _Refusal(404, "there is nothing at this address")
        if name not in routes:
            raise _Refusal(405, f"this address does not take {self.command}")
        return routes[name]

    def _posted(self) -> Json:
        length = self.headers.get("content-length", "")
        if not (length.isascii() and length.isdecimal() and len(length) < 12) or int(length) > _MOST_POSTED:
            raise _Refusal(413, "a request needs a Content-Length, of 32 MiB at most")
        if not isinstance(asked := parse(self.rfile.read(int(length))), dict):
            raise _Refusal(400, "the body must be a JSON object")
        return asked

    def _answer(self, route: Callable[[str, str], tuple[str, bytes]]) -> None:
        path, _, search = self.path.partition("?")
        try:
            self.server.guard.check_origin(self.headers)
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
    if isinstance(error, _Refusal):
        return error.status, str(error)
    if isinstance(error, WiretapeError):
        return 404 if isinstance(error, RunNotFound) else 422, str(error)
    if isinstance(error, OSError):
        return 500, str(error)
    with suppress(OSError):
        traceback.print_exception(error)
    return 500, "this is a bug in wiretape. Its terminal has the details"
