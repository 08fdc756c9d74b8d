"""vcrpy's cassettes, with its older form for httpx, and pydantic-ai's, which hold JSON parsed."""

import json
import re
from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from wiretape_protocols.wire.headers import Headers, header, media_type
from wiretape_sharing.formats.exchange import ImportedExchange, ImportedMessage, Recording
from wiretape_sharing.formats.node import Node
from wiretape_sharing.formats.plain_yaml import typed
from wiretape_store.redaction.rules.names import is_credential_header

_FILTERED = re.compile(r"(?i)[*<\[_]*(?:redacted|filtered|dummy|scrubbed|hidden|removed|x{3,}|\*)[*>\]_]*")
"""What filters commonly put in the place of a header's value."""
_FORM = "application/x-www-form-urlencoded"


def recognises(root: Node) -> bool:
    return "interactions" in root


def read(root: Node) -> Recording:
    return Recording(tuple(root["interactions"].required().each(_exchange)))


def _exchange(entry: Node) -> ImportedExchange:
    request, response = entry["request"].required(), entry["response"].required()
    if "status_code" in response:
        status, reason = response["status_code"], ""
    else:
        status, reason = response["status"]["code"], response["status"]["message"].text()
    method, url = request["method"].required().text(), request["uri"].required().text()
    return ImportedExchange(method, url, _request(request, method), _response(response), status.status(), reason)


def _request(node: Node, method: str) -> ImportedMessage:
    if "parsed_body" not in node and _is_a_value(node["body"].value):
        message = _as_aiohttp_sends(node["headers"].header_table(), typed(node["body"].value))
    else:
        message = _message(node)
    known = (
        pair for pair in message.headers if is_credential_header(pair[0].lower()) or not _FILTERED.fullmatch(pair[1])
    )
    message = replace(message, headers=tuple(known))
    # Under aiohttp, older releases of vcrpy see neither a JSON body nor the length that will be sent with it.
    unseen = node["body"].absent and "parsed_body" not in node and not header(message.headers, "content-length")
    if unseen and method.upper() in ("POST", "PUT", "PATCH"):
        return replace(message, body=None)
    return message


def _is_a_value(body: object) -> bool:
    """A list of texts is a body in chunks, and a response's mapping has only these keys."""
    if isinstance(body, list):
        return not all(isinstance(item, str | bytes) and typed(item) == item for item in body)
    return isinstance(body, dict) and not (body and body.keys() <= {"string", "base64_string", "encoding"})


def _as_aiohttp_sends(headers: Headers, value: Any) -> ImportedMessage:
    """vcrpy keeps the value of `json=` or `data=`, and says which only if the caller set a Content-Type.

    A wrong guess can only make a miss: a form is never equal to JSON.
    """
    media = media_type(headers)
    is_oauth = not media and isinstance(value, dict) and "grant_type" in value
    try:
        if media == _FORM or is_oauth:
            headers += (("Content-Type", _FORM),) if is_oauth else ()
            text = urlencode(value if isinstance(value, dict) else list(map(tuple, value)), doseq=True)
        elif media.startswith("multipart/"):
            return ImportedMessage(headers, None)
        else:
            text = json.dumps(value)
    except (TypeError, ValueError):  # It holds a file, which aiohttp sends as a form with a boundary of its own.
        return ImportedMessage(headers, None)
    return ImportedMessage(headers, text.encode(), rewritten=True)


def _response(node: Node) -> ImportedMessage:
    message, body = _message(node), node["body"]
    # An empty body is written as empty text, so a null is one that was taken out.
    lost = (body.absent or ("string" in body and body["string"].absent)) and node["content"].absent
    return replace(message, body=None) if lost and "parsed_body" not in node else message


def _message(node: Node) -> ImportedMessage:
    headers = node["headers"].header_table()
    if "parsed_body" in node:
        try:
            text = json.dumps(typed(node["parsed_body"].value), ensure_ascii=False, separators=(",", ":"))
        except (TypeError, ValueError):
            raise node["parsed_body"].wrong("JSON") from None
        return ImportedMessage(headers, text.encode(errors="backslashreplace"), rewritten=True)
    return ImportedMessage(headers, _body(node["content"] if "content" in node else node["body"]))


def _body(body: Node) -> bytes | None:
    if "base64_string" in body:
        return body["base64_string"].base64()
    if "string" in body:
        return body["string"].data()
    if isinstance(body.value, list):
        return b"".join(part.data() for part in body.items())
    return None if isinstance(body.value, dict) else body.data()
