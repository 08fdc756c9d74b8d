"""Reading HTTP/1 requests from bytes."""

from typing import NamedTuple

import httptools

from wiretape_protocols.patterns import regex
from wiretape_protocols.wire.headers import Headers, from_wire, header
from wiretape_protocols.wire.urls import target_text
from wiretape_replay.tap.request import BadRequest

_REQUEST_LINE = regex(rb"([!#$%&'*+.^_`|~0-9A-Za-z-]+) ([^\x00-\x20\x7f]+) HTTP/1\.([01])\r\n")
_LENGTH = regex(rb"\r\n[Cc]ontent-[Ll]ength: (\d{1,18})(?=\r\n)")


class RequestHead(NamedTuple):
    """An HTTP/1 request's line and headers as they were sent, and what they say about its framing."""

    method: str
    target: str
    headers: Headers
    old: bool
    """The client speaks HTTP/1.0."""
    keep_alive: bool
    chunked: bool
    expects_continue: bool
    length: int | None


def split_length(raw: bytes) -> tuple[bytes, int | None]:
    """The head without its Content-Length, which is all that changes from one call of an SDK to the next."""
    match = _LENGTH.search(raw)
    return (raw[: match.start()] + raw[match.end() :], int(match[1])) if match else (raw, None)


class _HeaderCollector:
    def __init__(self) -> None:
        self.pairs: list[tuple[bytes, bytes]] = []

    def on_header(self, name: bytes, value: bytes) -> None:
        self.pairs.append((name, value.rstrip(b" \t")))


def parse_head(raw: bytes) -> RequestHead:
    line = _REQUEST_LINE.match(raw)
    if not line:
        raise BadRequest("this is not an HTTP/1 request")
    fields = _HeaderCollector()
    try:
        # httptools knows a fixed list of methods and no raw UTF-8 in a path, so it gets a plain first line.
        httptools.HttpRequestParser(fields).feed_data(b"POST / HTTP/1.1\r\n" + raw[line.end() :])
    except httptools.HttpParserUpgrade:
        pass
    except httptools.HttpParserError as error:
        raise BadRequest(f"the request's headers are malformed: {error}") from None
    headers = from_wire(fields.pairs)
    old = line[3] == b"0"
    coding, length = header(headers, "transfer-encoding").lower(), header(headers, "content-length")
    if coding not in ("", "chunked"):
        raise BadRequest("of transfer codings, only chunked is understood", 501)
    return RequestHead(
        line[1].decode(),
        target_text(line[2]),
        headers,
        old,
        keep_alive=not old and "close" not in header(headers, "connection").lower(),
        chunked=bool(coding),
        expects_continue=header(headers, "expect").lower() == "100-continue",
        length=int(length) if length else None,
    )


class ChunkedBody:
    """Takes a chunked body apart. h11 does it, since httptools cannot say where in its input one ends."""

    def __init__(self) -> None:
        import h11

        self._reader = h11.Connection(h11.SERVER)
        self._reader.receive_data(b"POST / HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n")
        self._reader.next_event()

    def feed(self, data: bytes) -> tuple[bytes, bytes | None]:
        """The content in `data`, and once the body has ended the bytes that follow it."""
        import h11

        self._reader.receive_data(data)
        content = bytearray()
        try:
            while isinstance(event := self._reader.next_event(), h11.Data):
                content += event.data
        except h11.RemoteProtocolError as error:
            raise BadRequest(f"its chunked body is malformed: {error}") from None
        return bytes(content), self._reader.trailing_data[0] if isinstance(event, h11.EndOfMessage) else None
