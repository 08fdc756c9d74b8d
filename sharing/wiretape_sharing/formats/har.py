"""Reading HAR: from browsers, from Polly.js, and wiretape's own, whose `_wiretape` fields hold what HAR cannot."""

import json
import re
from dataclasses import replace
from datetime import UTC, datetime
from urllib.parse import urlencode

from wiretape_protocols.wire.encodings import codings
from wiretape_protocols.wire.framing import Framing, framing_of
from wiretape_protocols.wire.headers import Headers, header, media_type
from wiretape_sharing.formats.exchange import ImportedExchange, ImportedFrame, ImportedMessage, Recording, with_messages
from wiretape_sharing.formats.node import Node
from wiretape_store.redaction import Policy
from wiretape_store.step import Chunk, Ending, Frame

OWN = "_wiretape"
OPCODES = {Frame.TEXT: 1, Frame.BINARY: 2, Frame.CLOSE: 8}
_BODILESS = ("GET", "HEAD", "DELETE", "OPTIONS")
# Before Polly.js marked a body as binary, it wrote a compressed one in the same way: its chunks in hexadecimal.
_HEX_CHUNKS = re.compile(rb'\["[0-9a-f]++"(?:,"[0-9a-f]*+")*+\]')
_FORM = "application/x-www-form-urlencoded"


def recognises(root: Node) -> bool:
    return "log" in root and "entries" in root["log"]


def read(root: Node) -> Recording:
    exchanges = root["log"]["entries"].required().each(_exchange)
    if all(exchange.started for exchange in exchanges):
        exchanges.sort(key=lambda exchange: exchange.started or 0)
    return Recording(tuple(exchanges), _policy(root["log"][OWN]["redaction"]))


def charset_of(headers: Headers) -> str:
    match = re.search(r'(?i);\s*charset="?([\w-]+)', header(headers, "content-type"))
    return match[1].lower() if match else ""


def _exchange(entry: Node) -> ImportedExchange:
    request, response, timings, own = entry["request"].required(), entry["response"], entry["timings"], entry[OWN]
    sent = sum(timings[phase].microseconds(1000) for phase in ("blocked", "dns", "connect", "send"))
    answered = response["status"].number() > 0
    exchange = ImportedExchange(
        request["method"].required().text(),
        request["url"].required().text(),
        _request(request),
        _response(response) if answered else None,
        response["status"].status() if answered else 0,
        response["statusText"].text(),
        request["httpVersion"].text(),
        _time(entry["startedDateTime"]),
        None if own["unsent"].value else sent,
        sent + timings["wait"].microseconds(1000),
        entry["time"].microseconds(1000),
        error=response["_error"].text(),
        unreplayable=own["unreplayable"].text(),
        ambiguous=bool(own["ambiguous"].value),
        accepted=bool(own["accepted"].value),
    )
    if not own.absent:
        if own["ending"].text() not in list(Ending):
            raise own["ending"].wrong("an ending")
        exchange = replace(exchange, ending=Ending(own["ending"].text()))
    elif exchange.error or not answered:
        exchange = replace(exchange, ending=Ending.CLOSED, unreplayable="the file holds no whole answer to it")
    if "_webSocketMessages" in entry:
        began = round(exchange.started.timestamp() * 1e6) if exchange.started else 0
        return with_messages(exchange, [_sent(message, began) for message in entry["_webSocketMessages"].items()])
    return exchange


def _request(node: Node) -> ImportedMessage:
    posted = node["postData"]
    headers = _headers(node, posted)
    body: bytes | None = _body(posted, "")
    if not body and (fields := posted["params"].items()):
        pairs = [(field["name"].data(), field["value"].data()) for field in fields]
        body = urlencode(pairs).encode() if media_type(headers) == _FORM else None
    elif not body and (node["bodySize"].number() > 0 or _names_only_a_type(node)):
        body = None
    elif body and media_type(headers).startswith("multipart/") and OWN not in node:
        # Browsers leave the content of uploaded files out.
        stated = max(node["bodySize"].number(), Node(header(headers, "content-length"), node.place).number())
        body = None if stated > len(body) else body
    return _message(node, headers, body)


def _names_only_a_type(request: Node) -> bool:
    """Polly.js writes `postData` for any request with a Content-Type, so only some methods suggest a lost body."""
    posted, method = request["postData"], request["method"].text().strip().upper()
    return bool(posted["mimeType"].value) and posted["text"].absent and method not in _BODILESS


def _response(node: Node) -> ImportedMessage:
    content = node["content"]
    headers = _headers(node, content)
    expected = content["size"].number() > 0 or (content["text"].absent and framing_of(headers) is not Framing.DOCUMENT)
    is_hex = bool(codings(headers)) and OWN not in node and bool(_HEX_CHUNKS.fullmatch(content["text"].data()))
    body = _body(content, charset_of(headers), is_hex=is_hex)
    cut = "truncated" in content["comment"].text().lower() or content["_truncated"].value
    return _message(node, headers, None if cut or (expected and not body) else body)


def _message(node: Node, headers: Headers, body: bytes | None) -> ImportedMessage:
    own = node[OWN]
    marks = (mark.first(2) for mark in own["chunks"].items())
    chunks = tuple(Chunk(int(size.number()), at.microseconds(1)) for size, at in marks)
    if sum(chunk.size for chunk in chunks) != len(body or b"") or any(chunk.size < 0 for chunk in chunks):
        chunks = ()  # The body was edited since.
    decoded, redacted = bool(own["decoded"].value), bool(own["redacted"].value)
    return ImportedMessage(headers, body, chunks, own["trailers"].header_pairs(), decoded=decoded, redacted=redacted)


def _headers(message: Node, content: Node) -> Headers:
    headers = tuple(
        (pair["name"].required().header_text(), value)
        for pair in message["headers"].items()
        for value in _values(pair["value"])
    )
    stated = "".join(_values(content["mimeType"])[:1])
    if "/" in stated and OWN not in message and not header(headers, "content-type"):
        return (*headers, ("content-type", stated))
    return headers


def _values(node: Node) -> list[str]:
    """Polly.js 1 and 2 put a header's values in a list, and Firefox on the lines of one text."""
    listed = node.items() if isinstance(node.value, list) else [node]
    return [line for value in listed for line in value.header_text().split("\n")]


def _body(content: Node, charset: str, *, is_hex: bool = False) -> bytes:
    text = content["text"]
    encoding = content["encoding"].text() or content["_encoding"].text()
    if encoding.lower() == "base64":
        return b"".join(chunk.base64() for chunk in _polly_chunks(text))
    if is_hex or content["_isBinary"].value:
        try:
            return b"".join(bytes.fromhex(chunk.text()) for chunk in _polly_chunks(text))
        except ValueError:
            raise text.wrong("hexadecimal") from None
    if encoding.lower() not in ("", "utf-8", "utf8"):
        raise content["encoding"].wrong("base64")
    return text.data(charset)


def _polly_chunks(text: Node) -> list[Node]:
    if not text.data().startswith(b"["):
        return [text]
    try:
        return Node(json.loads(text.data()), text.place).items()
    except (ValueError, RecursionError):
        raise text.wrong("a list of chunks") from None


def _sent(message: Node, began: int) -> ImportedFrame:
    opcode = message["opcode"].number()
    frame = next((frame for frame, code in OPCODES.items() if code == opcode), Frame.TEXT)
    data = message["data"].base64() if frame is Frame.BINARY else message["data"].data()
    return ImportedFrame(message["type"].text() == "send", frame, data, message["time"].microseconds(10**6) - began)


def _time(node: Node) -> datetime | None:
    try:
        time = datetime.fromisoformat(node.text().strip())
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def _policy(node: Node) -> Policy | None:
    try:
        return None if node.absent else Policy.from_json(node.value)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise node.wrong("a set of redaction rules") from None
