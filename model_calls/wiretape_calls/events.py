"""The JSON objects in a response, whichever way they are framed. A whole document is a stream of one."""

import binascii
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from wiretape_protocols.limits import IN_MEMORY
from wiretape_protocols.patterns import regex
from wiretape_protocols.wire.framing import Framing, frames, framing_of
from wiretape_protocols.wire.headers import Headers
from wiretape_protocols.wire.loose import Json, as_text, parse, text
from wiretape_store.step import Body

type Event = tuple[int, Json]
"""The offset at which it ends, and its value."""

MAX_BODY = 4 * IN_MEMORY
"""A larger body is not read as a call."""

_SSE_START = regex(rb"(?:\xef\xbb\xbf)?\s*(?:data|event|id|retry|):")
_SSE_DATA = regex(rb"(?:^|[\r\n])(?:\xef\xbb\xbf)?data: ?([^\r\n]*)")
_AWS_HEADER = regex(rb"(?s):(event-type|exception-type|error-code|error-message)\x07(..)")
_BETWEEN = regex(r"[\s,\[\]]*")


def read_events(data: bytes, headers: Headers) -> tuple[list[Event], bool]:
    """The events, and whether they were a stream. Gateways mislabel streams, so the bytes decide where they can."""
    if _SSE_START.match(data):
        return list(_server_sent(data)), True
    framing = framing_of(headers)
    if framing is Framing.AWS_EVENTS or data.startswith(b"\0"):
        return list(_aws(data)), True
    if not data.lstrip().startswith(b"[") and isinstance(whole := parse(data), dict):
        return [(len(data), whole)], framing is Framing.LINES
    return list(_in_a_row(data)), True


def arrival(body: Body, offset: int) -> int | None:
    """When the bytes up to an offset had all come."""
    for chunk in body.chunks:
        offset -= chunk.size
        if offset <= 0:
            return chunk.at
    return None


def _server_sent(data: bytes) -> Iterator[Event]:
    end = 0
    for frame in frames(data, Framing.EVENTS):
        end += len(frame)
        lines = _SSE_DATA.findall(frame)
        value = parse(b"\n".join(lines))
        # Some servers leave out the blank line between events.
        values = map(parse, lines) if value is None and len(lines) > 1 else value if type(value) is list else [value]
        yield from ((end, each) for each in values if isinstance(each, dict))


def _in_a_row(data: bytes) -> Iterator[Event]:
    """JSON lines, or the items of an array that may never have been closed."""
    # In Latin-1 an offset in the text is an offset in the bytes.
    source, decoder, end = data.decode("latin-1"), json.JSONDecoder(), 0
    while (gap := _BETWEEN.match(source, end)) and source.startswith("{", gap.end()):
        try:
            _, end = decoder.raw_decode(source, gap.end())
        except (ValueError, RecursionError):
            return
        if isinstance(value := parse(data[gap.end() : end]), dict):
            yield end, value


def _aws(data: bytes) -> Iterator[Event]:
    """Each as `{type: payload}`, the way that the AWS SDKs present it."""
    end = 0
    for frame in frames(data, Framing.AWS_EVENTS):
        end += len(frame)
        if int.from_bytes(frame[:4]) != len(frame):
            return
        head_end = 12 + int.from_bytes(frame[4:8])
        head = {
            match[1]: frame[match.end() : match.end() + int.from_bytes(match[2])].decode(errors="replace")
            for match in _AWS_HEADER.finditer(frame, 12, head_end)
        }
        payload: Any = parse(frame[head_end:-4])
        if fault := head.get(b"exception-type") or head.get(b"error-code"):
            said = text(payload, "message") or head.get(b"error-message") or as_text(payload)
            yield end, {"error": f"{fault}: {said}"}
        elif head.get(b"event-type") == "chunk":  # InvokeModel wraps the model's own event.
            with suppress(ValueError):
                if isinstance(inner := parse(binascii.a2b_base64(text(payload, "bytes"))), dict):
                    yield end, inner
        else:
            yield end, {head.get(b"event-type", ""): payload}
