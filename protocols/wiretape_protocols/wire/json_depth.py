"""How deeply a JSON document nests, found without parsing it."""

from itertools import accumulate

from wiretape_protocols.overlap import common_prefix
from wiretape_protocols.patterns import regex

STARTS_AS_JSON = regex(rb"\s*[\[{]")

_OTHER = bytes(byte for byte in range(256) if byte not in b'[]{}"')
_STEP = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}


def nests_deeper(data: bytes, limit: int) -> bool:
    return _depth_at_most(data, limit) > limit


class DepthLimit:
    """For the requests of one run, where each is mostly the one before and only the rest needs a look."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._last = b""
        self._last_depth = 0

    def is_passed_by(self, data: bytes) -> bool:
        if len(data) <= self.limit or not STARTS_AS_JSON.match(data):
            return False
        shared = common_prefix(data, self._last)
        depth = self._last_depth + _openings(data, shared) if shared > len(data) // 2 else self.limit + 1
        self._last, self._last_depth = data, depth if depth <= self.limit else _depth_at_most(data, self.limit // 2)
        return self._last_depth > self.limit


def _openings(data: bytes, start: int = 0) -> int:
    return data.count(b"[", start) + data.count(b"{", start)


def _depth_at_most(data: bytes, enough: int) -> int:
    """The depth itself if that is over `enough`, and else some bound on it."""
    if not STARTS_AS_JSON.match(data):
        return 0
    if (most := _openings(data)) <= enough:
        return most
    skeleton = data.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _OTHER)
    brackets = whole = b"".join(skeleton.split(b'"')[::2])
    for _ in range(4):  # Each pass takes off at most two levels, and nearly all of an ordinary document.
        brackets = brackets.replace(b"{}", b"").replace(b"[]", b"")
    if len(brackets) + 8 <= enough:
        return len(brackets) + 8
    return max(accumulate(map(_STEP.__getitem__, whole)), default=0)
