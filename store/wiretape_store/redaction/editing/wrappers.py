"""Frames that state a length or a checksum, and so must be built anew around edited content."""

from collections.abc import Callable
from typing import NamedTuple

from wiretape_protocols.patterns import regex
from wiretape_protocols.wire import aws_event_stream, grpc
from wiretape_store.redaction.editing.edits import Edit
from wiretape_store.redaction.editing.finder import Finder
from wiretape_store.redaction.editing.protobuf import protobuf_edits

_CONTROL = regex(rb"[\x00-\x06\x0e-\x1a]")


class Unwrapped(NamedTuple):
    """The content of one event or message, and the way to put edited content back into its frame."""

    text: bytes
    rebuild: Callable[[bytes], bytes] = bytes
    binary: Callable[[Finder, bytes], list[Edit]] | None = None
    """How to search it, if it is not JSON or prose."""


def is_binary(data: bytes) -> bool:
    return _CONTROL.search(data, 0, 2048) is not None


def plain_event(raw: bytes) -> Unwrapped:
    return Unwrapped(raw)


def websocket_message(raw: bytes) -> Unwrapped:
    return _text_or_binary(raw)


def aws_event(raw: bytes) -> Unwrapped:
    message = aws_event_stream.read_message(raw)
    if message is None:
        return _opaque(raw)
    if inner := aws_event_stream.inner_event(message.payload):
        return _text_or_binary(inner.data, lambda new: message._replace(payload=inner.payload_with(new)).encode())
    return _text_or_binary(message.payload, lambda new: message._replace(payload=new).encode())


def grpc_message(raw: bytes) -> Unwrapped:
    message = grpc.read_message(raw)
    return _opaque(raw) if message is None else Unwrapped(message, grpc.write_message, protobuf_edits)


def _text_or_binary(content: bytes, rebuild: Callable[[bytes], bytes] = bytes) -> Unwrapped:
    return _opaque(content, rebuild) if is_binary(content) else Unwrapped(content, rebuild)


def _opaque(raw: bytes, rebuild: Callable[[bytes], bytes] = bytes) -> Unwrapped:
    return Unwrapped(raw, rebuild, lambda finder, data: finder.in_binary(data))
