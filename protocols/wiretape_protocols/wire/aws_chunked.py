"""AWS's signed streaming uploads, in which each chunk has a signature that is new in every call.

The framing is found by its shape and not by the sizes that it states, since redaction may have changed those.
"""

from wiretape_protocols.patterns import regex
from wiretape_protocols.wire.headers import Headers, header

_FRAMING = regex(rb"\r\n(?:[0-9a-fA-F]{1,16};chunk-signature=|x-amz-trailer-signature:)[^\r\n]{1,200}\r\n")
_LONGEST_FRAMING = 256


def is_signed(headers: Headers) -> bool:
    if signing := header(headers, "x-amz-content-sha256"):
        return signing.startswith("STREAMING-AWS4-")
    return "aws-chunked" in header(headers, "content-encoding").lower()


class Unsigner:
    """Takes the chunks' sizes and signatures out of a body that is fed in pieces."""

    def __init__(self) -> None:
        self._held = b"\r\n"  # The first chunk's line is the only one that follows no line break.

    def feed(self, data: bytes, *, final: bool = False) -> bytes:
        *whole, last = _FRAMING.split(self._held + data)
        cut = len(last) if final else max(0, len(last) - _LONGEST_FRAMING)
        self._held = last[cut:]
        return b"".join([*whole, last[:cut]])
