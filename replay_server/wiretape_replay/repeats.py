"""What `--reuse` keeps, since there the same request comes again and again. Both have a fixed room."""

from wiretape_replay.matching.matcher import address_of


class Prepared(dict[object, bytes]):
    """Responses in their wire form."""

    def __init__(self, room: int) -> None:
        self._room = room

    def offer(self, key: object, data: bytes) -> None:
        if len(data) <= self._room:
            self._room -= len(data)
            self[key] = data


class Addresses:
    """Comparing a body with one that was seen before is many times faster than hashing it."""

    def __init__(self, room: int) -> None:
        self._room = room
        self._seen: dict[tuple[int, bytes], tuple[bytes, str]] = {}

    def of(self, body: bytes) -> str:
        sample = (len(body), body[:: len(body) // 64 + 1])
        seen = self._seen.get(sample)
        if seen and seen[0] == body:
            return seen[1]
        address = address_of(body)
        if not seen and len(body) + 256 <= self._room:
            self._room -= len(body) + 256
            self._seen[sample] = body, address
        return address
