"""How deeply a JSON document nests, found without parsing it."""

from itertools import accumulate

from wiretape_store.patterns import regex

_STARTS_AS_JSON = regex(rb"\s*[\[{]")
_OTHER = bytes(byte for byte in range(256) if byte not in b'[]{}"')
_STEP = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}


def nests_deeper(data: bytes, limit: int) -> bool:
    if len(data) <= limit or not _STARTS_AS_JSON.match(data) or data.count(b"[") + data.count(b"{") <= limit:
        return False
    skeleton = data.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _OTHER)
    brackets = b"".join(skeleton.split(b'"')[::2])
    for _ in range(4):  # Each pass takes off at most two levels, and nearly all of an ordinary document.
        if len(brackets) <= limit - 8:
            return False
        brackets = brackets.replace(b"{}", b"").replace(b"[]", b"")
    whole = b"".join(skeleton.split(b'"')[::2])
    return any(depth > limit for depth in accumulate(map(_STEP.__getitem__, whole)))
