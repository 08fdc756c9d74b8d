"""How deeply a JSON document nests, found without parsing it."""

from itertools import accumulate

from wiretape_protocols.patterns import regex
from wiretape_protocols.recent import RecentBodies

STARTS_AS_JSON = regex(rb"\s*[\[{]")

_WORTH_RESUMING = 32 * 1024
_OTHER = bytes(byte for byte in range(256) if byte not in b'[]{}"')
_STEP = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}


def nests_deeper(data: bytes, limit: int) -> bool:
    return _depth_at_most(data, limit) > limit


def depth_bound(data: bytes, limit: int, earlier: int | None = None, shared: int = 0) -> int | None:
    """A number that the depth does not exceed, and that is over `limit` only if the depth is. None if it is not JSON.

    `earlier` is the bound of a document with the same first `shared` bytes, which are then seldom looked at.
    """
    if not STARTS_AS_JSON.match(data):
        return None
    if earlier is not None and shared > len(data) // 2 and (bound := earlier + _openings(data, shared)) <= limit:
        return bound
    return _depth_at_most(data, limit // 2)  # Half, which leaves room for the documents that follow.


class DepthLimit:
    """Tells whether the requests that come to a tap nest too deeply, looking mostly at what is new in each."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._recent = RecentBodies[int]()

    def is_passed_by(self, data: bytes) -> bool:
        if len(data) <= self.limit or not STARTS_AS_JSON.match(data):
            return False
        if len(data) < _WORTH_RESUMING:
            return nests_deeper(data, self.limit)
        earlier = self._recent.nearest(data)
        known, shared = (earlier.notes, earlier.shared) if earlier else (None, 0)
        bound = depth_bound(data, self.limit, known, shared) or 0
        self._recent.add(data, bound, earlier)
        return bound > self.limit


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
