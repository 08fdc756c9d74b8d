"""The client's messages as requests to the tap, and the tap's answers as events for the client."""

import json
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPResponse

from wiretape.console import say
from wiretape.launch.environment.address import TapAddress, without_token
from wiretape.stdio import events
from wiretape.stdio.messages import Id, StdioMessage, error_line, split_lines
from wiretape.stdio.naming import ServerTarget
from wiretape.stdio.session import ServerSession
from wiretape_protocols.errors import UsageError, WiretapeError
from wiretape_protocols.wire import mcp, sse
from wiretape_replay.tap.admission import TOKEN_HEADER
from wiretape_replay.tap.hosts import FOLDERS_HEADER, STDIO_HEADER, STDIO_HOST

_CONNECT_SECONDS = 10.0
# How long a request holds the next line back while there is no sign of it. Going live, it soon reaches the
# server. From a run, an answer that is paced or never came gives no sign at all.
_LIVE_SECONDS, _REPLAYED_SECONDS = 5.0, 0.1
_LATE_ANSWER_SECONDS = 1.0


@dataclass(frozen=True, slots=True)
class _Call:
    connection: HTTPConnection
    receiver: threading.Thread


class Front:
    """The bridge's end at the client.

    Call `listen` once and `send` for each of the client's lines. Each becomes an HTTP request to the tap, and whatever
    the tap answers goes to `emit`, line by line and from any thread. `fail` is told if the tap goes away.
    """

    def __init__(
        self,
        url: str,
        target: ServerTarget,
        ticket: str,
        session: ServerSession,
        emit: Callable[[bytes | events.Exit], None],
        fail: Callable[[WiretapeError], None],
    ) -> None:
        self._tap = _address(url)
        self._target = f"/http/{STDIO_HOST}{target.path}"
        # By the session header the tap knows an event stream for MCP's, and holds it open in replay.
        self._headers = {STDIO_HEADER: ticket, mcp.SESSION_HEADER: "stdio"}
        if target.folders:
            self._headers[FOLDERS_HEADER] = target.folders
        if self._tap.token:
            self._headers[TOKEN_HEADER] = self._tap.token
        self._session, self._emit, self._fail = session, emit, fail
        self._calls: dict[Id | None, _Call] = {}
        self._open: dict[HTTPConnection, socket.socket] = {}

    def listen(self) -> None:
        """Returns once the stream for messages that belong to no call stands."""
        connection = self._request("GET", None, {"accept": sse.MEDIA_TYPE})
        try:
            response = connection.getresponse()
        except (OSError, HTTPException):
            raise WiretapeError(f"{self._tap.origin} does not answer as a tap does") from None
        if response.status == 200:
            threading.Thread(target=self._overhear, args=(response,), daemon=True).start()
        else:  # A server that the run does not know. The client learns that from the miss of its first call.
            connection.close()

    def send(self, message: StdioMessage) -> None:
        self._session.expect(message)
        kind = "application/json" if message.is_json else "text/plain"
        headers = {"content-type": kind, "accept": f"application/json, {sse.MEDIA_TYPE}"}
        if message.is_endless:  # As over HTTP, and by this the tap knows the stream even if the server ends it.
            headers[mcp.METHOD_HEADER] = str(message.method)
        connection = self._request("POST", message.line, headers)
        if (cancelled := self._calls.pop(message.cancels, None)) and not self._session.routes.standing:
            # Replay takes a client that waits on and on for an unanswered call to have diverged.
            timer = threading.Timer(_LATE_ANSWER_SECONDS, self._abandon, (cancelled.connection,))
            timer.daemon = True
            timer.start()
        if not message.is_request:
            self._receive(connection, message)
            return
        call = _Call(connection, threading.Thread(target=self._receive, args=(connection, message), daemon=True))
        self._calls = {request: other for request, other in self._calls.items() if other.receiver.is_alive()}
        if not message.is_endless:
            self._calls[message.id] = call
        call.receiver.start()
        self._session.to_server.wait(_LIVE_SECONDS if self._session.routes.standing else _REPLAYED_SECONDS)

    def answered(self, seconds: float) -> bool:
        """Whether every call that expects an answer has had it, after waiting about that long for one."""
        for call in self._calls.values():
            call.receiver.join(seconds)
            if call.receiver.is_alive():
                return False
        return True

    def hang_up(self) -> None:
        for connection in list(self._open):
            self._abandon(connection)

    def _abandon(self, connection: HTTPConnection) -> None:
        with suppress(KeyError, OSError):
            self._open.pop(connection).shutdown(socket.SHUT_RDWR)

    def _request(self, method: str, body: bytes | None, headers: dict[str, str]) -> HTTPConnection:
        connection = HTTPConnection(self._tap.host, self._tap.port, timeout=_CONNECT_SECONDS)
        try:
            connection.connect()
            connection.sock.settimeout(None)
            self._open[connection] = connection.sock
            connection.request(method, self._target, body, self._headers | headers)
        except OSError as error:
            raise WiretapeError(
                f"cannot reach the tap at {self._tap.origin}: {error.strerror or error}. "
                "Start it, or unset WIRETAPE_URL to run the MCP server unrecorded"
            ) from None
        return connection

    def _overhear(self, response: HTTPResponse) -> None:
        with suppress(OSError, HTTPException):  # If the tap has gone, the next call says so.
            self._relay(response)

    def _receive(self, connection: HTTPConnection, message: StdioMessage) -> None:
        try:
            with closing(connection):
                response = connection.getresponse()
                self._session.to_server.arrived(message.line)
                if response.status >= 300:
                    self._refused(message, response)
                elif response.getheader("content-type", "").startswith(sse.MEDIA_TYPE):
                    self._relay(response)
                elif body := response.read():
                    self._hand_over(body)
        except (OSError, HTTPException):
            if connection in self._open:
                self._fail(WiretapeError(f"the connection to the tap broke during {message.method or 'a message'}"))
        finally:
            self._open.pop(connection, None)

    def _relay(self, response: HTTPResponse) -> None:
        ended = None
        for event in events.decode(_lines(response)):
            if isinstance(event, events.Exit):
                ended = event  # Acted on at the stream's end, or the step would be recorded as abandoned.
            else:
                self._hand_over(event)
        if ended:
            self._emit(ended)

    def _hand_over(self, line: bytes) -> None:
        self._emit(line)
        self._session.to_client.arrived(line)

    def _refused(self, message: StdioMessage, response: HTTPResponse) -> None:
        """The tap's error has members for other SDKs too, for which a strict MCP client would drop it."""
        try:
            text = str(json.loads(response.read())["error"]["message"])
        except (ValueError, LookupError, TypeError):
            text = f"wiretape: the tap answered {response.status} {response.reason}"
        if message.is_request:
            self._emit(error_line(message.id, text))
        else:
            say(text.removeprefix("wiretape: ").partition("\n")[0])


def _lines(response: HTTPResponse) -> Iterator[bytes]:
    """The response's own `readline` takes a stream that was cut for one that has ended."""
    return split_lines(iter(lambda: response.read1(1 << 16), b""))


def _address(url: str) -> TapAddress:
    with suppress(ValueError):
        if url.startswith("http://") and url.isprintable():
            return TapAddress.parse(url)
    raise UsageError(f"WIRETAPE_URL must be a tap's address, such as http://127.0.0.1:8080; not {without_token(url)!r}")
