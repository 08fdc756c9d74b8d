"""One entry of a run, when it is asked for: as a call, and as HTTP."""

import base64
import codecs

from wiretape.describe import describe_call, describe_step, first_bytes, readable
from wiretape.viewer.chunks import event_texts, message_texts
from wiretape.viewer.entries import TimelineRow, failure_of
from wiretape.viewer.protocols import protocol_of, server_of
from wiretape_calls.threads import Continuation
from wiretape_protocols.errors import UsageError
from wiretape_protocols.wire.headers import Headers, media_type
from wiretape_protocols.wire.loose import Json
from wiretape_store.format.run import Run
from wiretape_store.step import Body, Step

MOST_BYTES = 4 << 20
"""Of each raw body."""

_HEX_BYTES = 512
_RASTER = frozenset({"image/png", "image/jpeg", "image/gif", "image/webp", "image/avif", "image/bmp"})


def step_page(run: Run, step: Step, earlier: Continuation | None = None) -> Json:
    """Give what the step continues if the run's threads have been read already."""
    return page_with_call(step, describe_call(run, step, earlier))


def page_with_call(step: Step, call: Json | None) -> Json:
    return describe_step(step) | {"call": call, "failure": failure_of(step), "server": server_of(step)}


def raw_page(step: Step, *, with_request_body: bool = True) -> Json:
    """A step as HTTP. An export that has the request's text already leaves it out."""
    request, response = step.request, step.response
    describe = _message if with_request_body else _message_without_body
    page = describe_step(step) | {"request": describe(step, request.headers, request.body)}
    if response:
        more = {"reason": response.reason, "trailers": readable(response.trailers)}
        page["response"] = _message(step, response.headers, response.body) | more
    return page


def entry_page(rows: list[TimelineRow], key: str) -> Json:
    """A tool's or a mark's whole text."""
    if not (row := next((row for row in rows if row.key == key), None)):
        raise UsageError(f"this run has no entry {key}")
    return entry_of(row)


def entry_of(row: TimelineRow) -> Json:
    return {field: getattr(row.entry, field) for field in ("text", "arguments", "called_in", "meanwhile")}


def _message_without_body(step: Step, headers: Headers, body: Body) -> Json:
    chunks = [(chunk.size, chunk.at - step.started, chunk.frame) for chunk in body.chunks]
    return {"headers": readable(headers), "size": body.size, "shown": min(body.size, MOST_BYTES), "chunks": chunks}


def _message(step: Step, headers: Headers, body: Body) -> Json:
    data, message = first_bytes(body, MOST_BYTES), _message_without_body(step, headers, body)
    if protocol_of(step) == "socket":
        return message | {"messages": list(message_texts(data, body.chunks))}
    kind = media_type(headers)
    if kind in _RASTER and len(data) == body.size:
        return message | {"image": f"data:{kind};base64,{base64.b64encode(data).decode()}"}
    try:
        return message | {"text": codecs.getincrementaldecoder("utf-8")().decode(data, len(data) == body.size)}
    except UnicodeDecodeError:
        events = event_texts(data, body.chunks, headers)
        return message | {"events": events, "hex": _hex(data[:_HEX_BYTES]), "shown": min(len(data), _HEX_BYTES)}


def _hex(data: bytes) -> str:
    rows = (data[at : at + 16] for at in range(0, len(data), 16))
    return "\n".join(f"{row.hex(' '):47}  {''.join(chr(b) if 32 <= b < 127 else '.' for b in row)}" for row in rows)
