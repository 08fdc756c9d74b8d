"""AWS event streams (`application/vnd.amazon.eventstream`), in which Bedrock streams its answers.

A message is laid out as follows, with every number in four bytes, big-endian:

    total length | length of the headers | CRC of those two | headers | payload | CRC of all before it

Checksums are written but not checked: whether a damaged message counts is for the client to say.
"""

import binascii
import zlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from wiretape_protocols.patterns import regex

MEDIA_TYPE = "application/vnd.amazon.eventstream"

_PRELUDE, _CHECKSUM = 12, 4
_BYTES, _STRING = 6, 7
# By its type, the size of a header's value: true, false, four integers, a timestamp and a UUID.
_FIXED_SIZES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}
_INNER_EVENT = regex(rb'"bytes"\s*:\s*"([A-Za-z0-9+/]+={0,2})"')


class AwsMessage(NamedTuple):
    """One message, without its lengths and checksums. To edit it, `_replace` the payload and `encode` it."""

    head: bytes
    """The headers as they were sent."""
    payload: bytes

    @property
    def headers(self) -> dict[str, str]:
        """Those whose value is a string, up to the first that is malformed."""
        head, at, found = self.head, 0, {}
        while at < len(head) and (type_at := at + 1 + head[at]) < len(head):
            name, kind, at = head[at + 1 : type_at], head[type_at], type_at + 1
            if kind in _FIXED_SIZES:
                at += _FIXED_SIZES[kind]
            elif kind in (_BYTES, _STRING):
                start, at = at + 2, at + 2 + int.from_bytes(head[at : at + 2])
                if kind == _STRING and at <= len(head):
                    found[name.decode(errors="replace")] = head[start:at].decode(errors="replace")
            else:
                break
        return found

    def encode(self) -> bytes:
        size = _PRELUDE + len(self.head) + len(self.payload) + _CHECKSUM
        lengths = size.to_bytes(4) + len(self.head).to_bytes(4)
        message = lengths + zlib.crc32(lengths).to_bytes(4) + self.head + self.payload
        return message + zlib.crc32(message).to_bytes(4)


class InnerEvent(NamedTuple):
    """The model's own event, which Bedrock's InvokeModel puts into a payload as `{"bytes": BASE64}`."""

    before: bytes
    data: bytes
    after: bytes

    def payload_with(self, data: bytes) -> bytes:
        return self.before + binascii.b2a_base64(data, newline=False) + self.after


def message_ends(data: bytes) -> Iterator[int]:
    """The offset after each whole message."""
    end = 0
    while end + 4 <= len(data) and 0 < (size := int.from_bytes(data[end : end + 4])) <= len(data) - end:
        end += size
        yield end


def read_message(frame: bytes) -> AwsMessage | None:
    """None unless the bytes are exactly one message."""
    head_end = _PRELUDE + int.from_bytes(frame[4:8])
    if int.from_bytes(frame[:4]) != len(frame) or head_end + _CHECKSUM > len(frame):
        return None
    return AwsMessage(frame[_PRELUDE:head_end], frame[head_end:-_CHECKSUM])


def read_messages(data: bytes) -> Iterator[tuple[int, AwsMessage]]:
    """Each whole message, after the offset at which it ends."""
    start = 0
    for end in message_ends(data):
        if message := read_message(data[start:end]):
            yield end, message
        start = end


def inner_event(payload: bytes) -> InnerEvent | None:
    match = _INNER_EVENT.search(payload)
    if match is None or len(match[1]) % 4:
        return None
    return InnerEvent(payload[: match.start(1)], binascii.a2b_base64(match[1]), payload[match.end(1) :])


def write_message(headers: Mapping[str, str], payload: bytes) -> bytes:
    """Raises OverflowError if a header is too long."""
    pairs = [(name.encode(), value.encode()) for name, value in headers.items()]
    head = b"".join(
        len(name).to_bytes(1) + name + _STRING.to_bytes(1) + len(value).to_bytes(2) + value for name, value in pairs
    )
    return AwsMessage(head, payload).encode()


def write_event(event_type: str, payload: bytes) -> bytes:
    """A message with the headers that Bedrock gives an event in JSON."""
    headers = {":event-type": event_type, ":content-type": "application/json", ":message-type": "event"}
    return write_message(headers, payload)
