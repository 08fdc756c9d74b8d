"""Writing HTTP/1 responses."""

from http import HTTPStatus

from wiretape_protocols.wire.headers import Headers
from wiretape_replay.playback.play import Reply
from wiretape_replay.server.connection import Connection
from wiretape_replay.server.http1_parsing import RequestHead
from wiretape_replay.tap.answers import Answer
from wiretape_store.step import Ending

_PHRASES = {status.value: status.phrase for status in HTTPStatus}


def head_bytes(status: int, reason: str, headers: Headers) -> bytes:
    return f"HTTP/1.1 {status} {reason or _PHRASES.get(status, '')}\r\n".encode("latin-1") + field_bytes(headers)


def field_bytes(headers: Headers) -> bytes:
    return "".join([f"{name}: {value}\r\n" for name, value in headers] + ["\r\n"]).encode("latin-1")


def answer_bytes(answer: Answer, *, close: bool, head_only: bool = False) -> bytes:
    headers = (*answer.headers, ("content-length", str(len(answer.body))))
    if close:
        headers = (*headers, ("connection", "close"))
    return head_bytes(answer.status, "", headers) + (b"" if head_only else answer.body)


class ResponseEncoder:
    """Frames one response: its head, each piece of its body, and its end."""

    def __init__(self, request: RequestHead, reply: Reply) -> None:
        self._chunked = reply.size is None and not request.old
        added = []
        if self._chunked:
            added.append(("Transfer-Encoding", "chunked"))
        if not request.keep_alive:
            added.append(("Connection", "close"))
        self.head = head_bytes(reply.status, reply.reason, (*reply.headers, *added))

    def data(self, data: bytes) -> bytes:
        return b"%x\r\n%b\r\n" % (len(data), data) if self._chunked and data else data

    def end(self, trailers: Headers) -> bytes:
        return b"0\r\n" + field_bytes(trailers) if self._chunked else b""


class Http1Writer:
    """The `ResponseWriter` for one HTTP/1 request."""

    _encoder: ResponseEncoder

    def __init__(self, connection: Connection, request: RequestHead) -> None:
        self._connection = connection
        self._request = request

    def answer(self, answer: Answer) -> None:
        request = self._request
        self._connection.write(answer_bytes(answer, close=not request.keep_alive, head_only=request.method == "HEAD"))

    def send_whole(self, reply: Reply) -> None:
        """In one write. Nothing is written if reading its chunks raises."""
        encoder = ResponseEncoder(self._request, reply)
        chunks = [encoder.data(data) for _, data in reply.chunks]
        self._connection.write(b"".join([encoder.head, *chunks, encoder.end(reply.trailers)]))

    def start(self, reply: Reply) -> None:
        self._encoder = ResponseEncoder(self._request, reply)
        self._connection.write(self._encoder.head)

    async def send(self, data: bytes) -> None:
        await self._connection.drain()
        self._connection.write(self._encoder.data(data))

    def finish(self, trailers: Headers) -> None:
        self._connection.write(self._encoder.end(trailers))

    async def fail(self, ending: Ending) -> None:
        # To an HTTP/1.0 client a close is how a body ends well.
        await self._connection.break_off(reset=ending is Ending.RESET or self._request.old)
