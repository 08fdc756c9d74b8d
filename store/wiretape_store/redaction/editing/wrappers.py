"""Frames that state a length or a checksum, and so must be built anew around edited content."""

import binascii
import zlib
from collections.abc import Callable
from typing import NamedTuple

from wiretape_protocols.patterns import regex
from wiretape_store.redaction.editing.edits import Edit
from wiretape_store.redaction.editing.finder import Finder
from wiretape_store.redaction.editing.protobuf import protobuf_edits

# Bedrock's InvokeModel puts the model's own JSON event, in base64, inside the event.
_BASE64_EVENT = regex(rb'"bytes"\s*:\s*"([A-Za-z0-9+/]+={0,2})"')
_CONTROL = regex(rb"[\x00-\x06\x0e-\x1a]")


class Unwrapped(NamedTuple):
    text: bytes
    rebuild: Callable[[bytes], bytes] = bytes
    binary: Callable[[Finder, bytes], list[Edit]] | None = None
    """How to search it, if it is not JSON or prose."""


def is_binary(data: bytes) -> bool:
    return _CONTROL.search(data, 0, 2048) is not None


def plain_event(raw: bytes) -> Unwrapped:
    return Unwrapped(raw)


def websocket_message(raw: bytes) -> Unwrapped:
    return _opaque(raw) if is_binary(raw) else Unwrapped(raw)


def aws_event(raw: bytes) -> Unwrapped:
    """Total length, length of the headers, CRC of those two; headers; payload; CRC of all that."""
    headers_end = 12 + int.from_bytes(raw[4:8])
    if int.from_bytes(raw[:4]) != len(raw) or headers_end + 4 > len(raw):
        return _opaque(raw)
    payload = raw[headers_end:-4]

    def rebuild(new: bytes) -> bytes:
        lengths = (headers_end + len(new) + 4).to_bytes(4) + raw[4:8]
        message = lengths + zlib.crc32(lengths).to_bytes(4) + raw[12:headers_end] + new
        return message + zlib.crc32(message).to_bytes(4)

    match = _BASE64_EVENT.search(payload)
    if match is None or len(match[1]) % 4:
        return _opaque(payload, rebuild) if is_binary(payload) else Unwrapped(payload, rebuild)

    def rebuild_inner(new: bytes) -> bytes:
        return rebuild(payload[: match.start(1)] + binascii.b2a_base64(new, newline=False) + payload[match.end(1) :])

    inner = binascii.a2b_base64(match[1])
    return _opaque(inner, rebuild_inner) if is_binary(inner) else Unwrapped(inner, rebuild_inner)


def grpc_message(raw: bytes) -> Unwrapped:
    if raw[0] or int.from_bytes(raw[1:5]) != len(raw) - 5:
        return _opaque(raw)
    return Unwrapped(raw[5:], lambda new: b"\0" + len(new).to_bytes(4) + new, protobuf_edits)


def _opaque(raw: bytes, rebuild: Callable[[bytes], bytes] = bytes) -> Unwrapped:
    return Unwrapped(raw, rebuild, lambda finder, data: finder.in_binary(data))
