"""Making a message's headers agree with its bytes. Recorders decode and edit bodies and leave the headers be."""

import re
from dataclasses import replace

from wiretape_protocols.limits import human_size
from wiretape_protocols.wire.encodings import Decoder, Undecodable, codings
from wiretape_protocols.wire.headers import Headers, header, without
from wiretape_sharing.formats.exchange import ImportedMessage

REQUEST_NOT_KEPT = "its request body is not in the file"
"""Why a step cannot be replayed, when nothing else is wrong with it. Accepting a request for it mends that."""

_HOP_BY_HOP = frozenset({"connection", "keep-alive", "proxy-connection", "te", "transfer-encoding", "upgrade"})
_COMPRESSIONS = frozenset({"gzip", "x-gzip", "deflate", "br", "zstd", "grpc"})
_MAGIC = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd")
_CHECKSUM = re.compile(r"(?i)content-md5|(?:content-|repr-)?digest|x-goog-hash|x-amz-(?:crc32|checksum-.*)")


class Unusable(Exception):
    """The body cannot be had. The message completes "its request …"."""


def end_to_end(headers: Headers, *, upgrades: bool) -> Headers:
    """Without HTTP/2's pseudo-headers, and those about one connection unless they open a WebSocket."""
    named = {name.strip() for name in header(headers, "connection").lower().split(",")}
    kept = tuple(pair for pair in headers if pair[0] and not pair[0].startswith(":"))
    return kept if upgrades else without(kept, _HOP_BY_HOP | named)


def agreeing(message: ImportedMessage, limit: int, *, request: bool) -> ImportedMessage:
    """A whole message, decoded. Raises Unusable."""
    headers, body = message.headers, message.body
    length = header(headers, "content-length").strip()
    body = b"" if body is None and length == "0" else body
    promised = length.strip("0") or (request and header(headers, "transfer-encoding"))
    if body is None or (not body and promised and not message.decoded):
        raise Unusable("body is not in the file")
    if message.decoded or message.redacted:
        return message
    changed = message.rewritten or length not in ("", str(len(body)))
    if (names := codings(headers)) and _COMPRESSIONS.issuperset(names):
        if (plain := _decoded(body, names, limit)) is None:
            headers, changed = without(headers, frozenset({"content-encoding"})), True
        else:
            message = replace(message, body=plain, decoded=True, chunks=())
    headers = tuple(
        (name, str(len(body)) if name.lower() == "content-length" else value)
        for name, value in headers
        if not (changed and _CHECKSUM.fullmatch(name))
    )
    return replace(message, headers=headers)


def _decoded(body: bytes, names: list[str], limit: int) -> bytes | None:
    """None if the body only claims to be encoded."""
    decoder, plain = Decoder(names), bytearray()
    try:
        for block in decoder.feed(body):
            plain += block
            if len(plain) > limit:
                raise Unusable(f"is over the limit of {human_size(limit)}")
        plain += decoder.finish()
    except Undecodable as error:
        if body.startswith(_MAGIC):
            raise Unusable(f"cannot be decoded: {error}") from None
        return None  # Brotli and deflate have no signature, and plain text can pass for the start of either.
    if not decoder.decoded and body.startswith(_MAGIC[0]) and names[-1] == "gzip":
        raise Unusable("cannot be decoded: its gzip is damaged")
    return bytes(plain) if decoder.decoded else None
