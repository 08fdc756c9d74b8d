"""The loopback HTTP server to which the tap sends whatever must go live."""

import hmac
import os
import socket
import socketserver
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Any

from wiretape.stdio import events
from wiretape.stdio.messages import StdioMessage, parse
from wiretape.stdio.routing import Stream
from wiretape.stdio.session import ServerSession
from wiretape_protocols.wire import sse
from wiretape_replay.tap.hosts import STDIO_HEADER

_PARTING_SECONDS = 0.5


# Not http.server's own server class, which looks its host's name up in DNS.
class Back(socketserver.ThreadingTCPServer):
    """The bridge's end at the real server: it takes the tap's HTTP requests, and hands them to the session."""

    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, session: ServerSession) -> None:
        super().__init__(("127.0.0.1", 0), _BackHandler)
        self.session = session
        self.connections: set[socket.socket] = set()
        self.ticket = f"{self.server_address[1]}/{os.urandom(16).hex()}"
        threading.Thread(target=self.serve_forever, args=(60,), daemon=True).start()

    def see_off(self) -> None:
        """Waits for the tap to drop each unfinished call. Dropped from here, it would be recorded as a fault."""
        deadline = time.monotonic() + _PARTING_SECONDS
        for connection in list(self.connections):
            with suppress(OSError):
                connection.settimeout(max(deadline - time.monotonic(), 0))
                connection.recv(1)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # The front reports a tap that has gone.
            super().handle_error(request, client_address)


class _BackHandler(BaseHTTPRequestHandler):
    server: Back
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self) -> None:
        super().setup()
        self.server.connections.add(self.connection)

    def finish(self) -> None:
        self.server.connections.discard(self.connection)
        super().finish()

    def do_GET(self) -> None:
        if self._admitted():
            stream = self.server.session.routes.standing = Stream()
            self._stream(stream, None)

    def do_POST(self) -> None:
        if not self._admitted():
            return
        size = int(self.headers.get("content-length", 0))
        if len(line := self.rfile.read(size)) < size:
            return
        stream = self.server.session.deliver(parse(line))
        if stream is None:
            self._head(202, {"content-length": "0"})
        elif isinstance(first := stream.events.get(), StdioMessage) and stream.ends_with(first):
            self._head(200, {"content-type": "application/json", "content-length": str(len(first.line))})
            self.wfile.write(first.line)
        else:
            self._stream(stream, first)

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _admitted(self) -> bool:
        """Any local user can reach the port, and the server acts with this user's rights."""
        if hmac.compare_digest(self.headers.get(STDIO_HEADER, "").encode(), self.server.ticket.encode()):
            return True
        self._head(403, {"content-length": "0", "connection": "close"})
        return False

    def _stream(self, stream: Stream, event: StdioMessage | events.Exit | None) -> None:
        self._head(200, {"content-type": sse.MEDIA_TYPE, "transfer-encoding": "chunked"})
        while True:
            event = event or stream.events.get()
            data = events.encode(event.line if isinstance(event, StdioMessage) else event)
            last = stream.ends_with(event)
            self.wfile.write(b"%x\r\n%b\r\n%b" % (len(data), data, b"0\r\n\r\n" if last else b""))
            if last:
                return
            event = None

    def _head(self, status: int, headers: dict[str, str]) -> None:
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
