"""A body as a match sees it: JSON by value, a form by field, multipart by part, and else by bytes."""

import hashlib
from contextlib import suppress
from enum import StrEnum
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from wiretape_protocols.providers import first_and_last, is_model_request, turns_field_at
from wiretape_protocols.wire import aws_chunked, exact_json, json_rpc, mcp, multipart
from wiretape_protocols.wire.headers import Headers, boundary_of, header, media_type
from wiretape_protocols.wire.json_depth import STARTS_AS_JSON
from wiretape_protocols.wire.urls import Url
from wiretape_replay.matching.rules import RuleSet, Taken
from wiretape_replay.matching.target import without_oauth_signing
from wiretape_store.redaction import placeholders

_FORM = "application/x-www-form-urlencoded"
# curl -d labels JSON a form, and fetch labels it plain text.
_MAY_BE_JSON = ("", _FORM, "text/plain")


class BodyKind(StrEnum):
    """How a body is parsed, in the words that a miss uses."""

    JSON = "JSON"
    FORM = "a form"
    MULTIPART = "multipart"
    BYTES = "bytes"


class Content(NamedTuple):
    """A body parsed whole, less what the rules disregard."""

    kind: BodyKind
    value: Any
    canonical: bytes
    taken: tuple[Taken, ...] = ()
    """What the rules took out."""
    is_model_call: bool = False

    @property
    def key(self) -> bytes:
        return self.kind.encode() + hashlib.sha256(self.canonical).digest()


def content_of(body: bytes, headers: Headers, rules: RuleSet, url: Url, method: str = "POST") -> Content:
    """The body is redacted already."""
    if aws_chunked.is_signed(headers):
        body = aws_chunked.Unsigner().feed(body, final=True)
    taken: list[Taken] = []
    with suppress(ValueError, RecursionError):
        kind, value = _parse(body, headers)
        if kind is not BodyKind.BYTES:
            model_call = kind is BodyKind.JSON and _is_model_call(value, method, url)
            value = rules.value(value, url, taken, model_call=model_call)
            return Content(kind, value, exact_json.dumps(value), tuple(taken), model_call)
    taken.clear()
    try:
        if masks := rules.masks_in(body, url):
            body = rules.text(body.decode(), masks, taken).encode()
    except UnicodeDecodeError:
        body = placeholders.for_matching(body)
    return Content(BodyKind.BYTES, body, body, tuple(taken))


def may_be_json(body: bytes, headers: Headers) -> bool:
    media = media_type(headers)
    return "json" in media or (media in _MAY_BE_JSON and bool(STARTS_AS_JSON.match(body)))


def _is_model_call(value: Any, method: str, url: Url) -> bool:
    if not isinstance(value, dict):
        return False
    turns = value.get(field := turns_field_at(url))
    if not (isinstance(turns, list) and all(isinstance(turn, dict) for turn in turns)):
        return is_model_request(method, str(url), value, ())
    fields = {name: item for name, item in value.items() if name != field}
    return is_model_request(method, str(url), fields, first_and_last(turns))


def _parse(body: bytes, headers: Headers) -> tuple[BodyKind, Any]:
    media = media_type(headers)
    if not body:
        return BodyKind.BYTES, body
    if may_be_json(body, headers):
        value = exact_json.loads(body)
        if json_rpc.MARK in body:
            json_rpc.blank_ids(value)
            for call in json_rpc.calls_in(value):
                mcp.drop_trace_context(call)
        return BodyKind.JSON, value
    if media == _FORM:
        fields = parse_qsl(body.decode(), keep_blank_values=True, strict_parsing=True, errors="strict")
        return BodyKind.FORM, _by_name(without_oauth_signing(fields))
    if boundary := boundary_of(headers):
        return BodyKind.MULTIPART, _by_name([_part(part, body) for part in multipart.parts(body, boundary)])
    return BodyKind.BYTES, body


def _part(part: multipart.FormPart, body: bytes) -> tuple[str, Any]:
    data = body[part.start : part.end]
    about = {name.lower(): value for name, value in part.headers if name.lower() != "content-length"}
    try:
        value: dict[str, Any] = {"text": data.decode()}
    except UnicodeDecodeError:
        value = {"sha256": hashlib.sha256(placeholders.for_matching(data)).hexdigest()}
    disposition = header(part.headers, "content-disposition")
    about["content-disposition"] = "; ".join(sorted(item.strip() for item in disposition.split(";")))
    return part.name, value | {"headers": about}


def _by_name(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, list[Any]] = {}
    for name, value in fields:
        values.setdefault(name, []).append(value)
    return {name: found[0] if len(found) == 1 else found for name, found in values.items()}
