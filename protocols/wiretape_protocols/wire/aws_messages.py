"""One message of an AWS event stream."""

import zlib
from collections.abc import Mapping

_STRING = b"\x07"


def aws_message(headers: Mapping[str, str], payload: bytes) -> bytes:
    """Raises OverflowError if a header is too long."""
    pairs = [(name.encode(), value.encode()) for name, value in headers.items()]
    head = b"".join(len(name).to_bytes(1) + name + _STRING + len(value).to_bytes(2) + value for name, value in pairs)
    lengths = (len(head) + len(payload) + 16).to_bytes(4) + len(head).to_bytes(4)
    message = lengths + zlib.crc32(lengths).to_bytes(4) + head + payload
    return message + zlib.crc32(message).to_bytes(4)
