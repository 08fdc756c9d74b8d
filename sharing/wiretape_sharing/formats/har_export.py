"""A run as HAR 1.2. What HAR has no field for goes under `_wiretape`, as the specification allows."""

import base64
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import parse_qsl

import orjson

from wiretape_protocols.wire.framing import is_websocket
from wiretape_protocols.wire.headers import Headers, header
from wiretape_protocols.wire.loose import Json
from wiretape_sharing.formats.har import OPCODES, OWN, charset_of
from wiretape_store.format.run import Run
from wiretape_store.step import Body, Frame, Request, Response, Step

_NO_BODY = Body.of(b"")


def write(run: Run, version: str) -> bytes:
    log = {
        "version": "1.2",
        "creator": {"name": "wiretape", "version": version},
        "entries": [_entry(run.with_kept_values(step), run.header.started) for step in run.steps],
        OWN: _stated(redaction=run.header.redaction.to_json()),
    }
    return orjson.dumps({"log": log}, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def _entry(step: Step, began: datetime) -> Json:
    request, response = step.request, step.response
    websocket = is_websocket(request.headers) and response is not None and response.status == 101
    answered = response.started if response else step.last_seen
    sent = min(request.ended or step.started, answered)
    spans = {"send": sent - step.started, "wait": answered - sent, "receive": step.last_seen - answered}
    spans = {phase: max(span, 0) for phase, span in spans.items()}
    entry = {
        "startedDateTime": (began + timedelta(microseconds=step.started)).isoformat(timespec="microseconds"),
        "time": sum(spans.values()) / 1000,
        "request": _request(request, _NO_BODY if websocket else request.body, step),
        "response": _response(response or Response(0, "", (), _NO_BODY, 0), websocket, step),
        "cache": {},
        "timings": {phase: span / 1000 for phase, span in spans.items()},
        OWN: _stated(
            ending=step.ending,
            unreplayable=step.unreplayable,
            ambiguous=step.ambiguous,
            accepted=step.accepted,
            unsent=request.ended is None,
        ),
    }
    return entry | ({"_webSocketMessages": _messages(step, began)} if websocket else {})


def _request(request: Request, body: Body, step: Step) -> Json:
    query = parse_qsl(request.url.partition("?")[2], keep_blank_values=True)
    fields: Json = {"method": request.method, "url": request.url, "queryString": _pairs(tuple(query))}
    if body.size:
        # HAR 1.2 gives an encoding only to responses.
        fields["postData"] = {"mimeType": header(request.headers, "content-type")} | _text(body, "", "_encoding")
    return fields | _message(request.headers, body, (), step)


def _response(response: Response, websocket: bool, step: Step) -> Json:
    headers, body = response.headers, _NO_BODY if websocket else response.body
    content = {"size": body.size, "mimeType": header(headers, "content-type")}
    fields = {
        "status": response.status,
        "statusText": response.reason,
        "content": content | _text(body, charset_of(headers), "encoding"),
        "redirectURL": header(headers, "location"),
    }
    return fields | _message(headers, body, response.trailers, step) | _stated(_error=step.error)


def _message(headers: Headers, body: Body, trailers: Headers, step: Step) -> Json:
    chunks = [[chunk.size, chunk.at - step.started] for chunk in body.chunks]
    return {
        "httpVersion": f"HTTP/{step.request.http}",
        "cookies": [],
        "headers": _pairs(headers),
        "headersSize": -1,
        "bodySize": -1 if body.decoded or body.redacted else body.size,
        OWN: _stated(chunks=chunks, trailers=trailers, decoded=body.decoded, redacted=body.redacted),
    }


def _text(body: Body, charset: str, encoding_field: str) -> Json:
    data = body.read()
    try:
        if charset in ("", "utf-8", "utf8") and b"\0" not in data:
            return {"text": data.decode()}
    except UnicodeDecodeError:
        pass
    return {"text": base64.b64encode(data).decode(), encoding_field: "base64"}


def _messages(step: Step, began: datetime) -> list[Json]:
    """In the form that Chrome writes."""
    found = [
        (chunk.at, kind, chunk.frame or Frame.BINARY, data)
        for kind, body in zip(("send", "receive"), step.bodies, strict=True)
        for chunk, data in body.by_chunk()
    ]
    return [
        {
            "type": kind,
            "time": began.timestamp() + at / 1e6,
            "opcode": OPCODES[frame],
            "data": (base64.b64encode(data) if frame is Frame.BINARY else data).decode(errors="replace"),
        }
        for at, kind, frame, data in sorted(found, key=lambda message: message[0])
    ]


def _pairs(pairs: Headers) -> list[Json]:
    return [{"name": name, "value": value} for name, value in pairs]


def _stated(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value}
