"""Made-up values with the shapes of real ones. They are put together here, so no scanner trips on this file."""

import base64
import zlib

KEY = "sk-" + "proj-" + "Ab3dEf6h" * 5
EMAIL = "ann.lee@example.com"
CARD = " ".join(["4242"] * 4)
JWT = ".".join(
    base64.urlsafe_b64encode(part).decode().rstrip("=")
    for part in (b'{"alg":"HS256"}', b'{"sub":"1"}', bytes(range(32)))
)
PEM = "\n".join(
    ["-----BEGIN PRIVATE " + "KEY-----", *["TUlJRXZRSUJBREFO" + "ab/+" * 12] * 9, "-----END PRIVATE KEY-----"]
)


def aws_event(payload, kind=b"contentBlockDelta"):
    pairs = [(b":event-type", kind), (b":message-type", b"event")]
    headers = b"".join(bytes([len(name)]) + name + b"\x07" + len(value).to_bytes(2) + value for name, value in pairs)
    lengths = (len(headers) + len(payload) + 16).to_bytes(4) + len(headers).to_bytes(4)
    message = lengths + zlib.crc32(lengths).to_bytes(4) + headers + payload
    return message + zlib.crc32(message).to_bytes(4)
