"""What a run is made of, as values. Times are microseconds since the run began."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, NamedTuple

from wiretape_protocols.wire.headers import Headers


class Ending(StrEnum):
    """How an exchange ended."""

    COMPLETE = "complete"
    CLIENT_LEFT = "client left"
    CLOSED = "closed"
    """The server closed the connection before the answer was whole."""
    RESET = "reset"
    TIMED_OUT = "timed out"
    REFUSED = "refused"
    LOOKUP_FAILED = "look-up failed"
    HANDSHAKE_FAILED = "handshake failed"
    OPEN = "still open"
    BLOCKED = "blocked"

    @property
    def is_fault(self) -> bool:
        """The provider's side failed."""
        return self not in (Ending.COMPLETE, Ending.CLIENT_LEFT, Ending.OPEN, Ending.BLOCKED)


class Origin(StrEnum):
    """Where a step's answer came from."""

    LIVE = "live"
    REPLAYED = "replayed"
    EDITED = "edited"
    IMPORTED = "imported"


class Frame(StrEnum):
    """What a chunk of a WebSocket step holds."""

    TEXT = "text"
    BINARY = "binary"
    CLOSE = "close"
    """Its bytes are the code in decimal, a space and the reason."""


class Chunk(NamedTuple):
    """So many bytes of a body, and when they arrived."""

    size: int
    at: int
    frame: Frame | None = None


class Redaction(NamedTuple):
    """One value that was taken out of a step: by which rule, and where."""

    rule: str
    place: str
    """Such as `request $.messages[0].content` or `response header set-cookie`."""


class ServedAs(NamedTuple):
    """What a replay serves in place of one placeholder in a step's answer, unless a request has shown the value."""

    placeholder: str
    value: str | list[dict[str, Any]]
    """A text, or the header and the claims of a JWT's stand-in."""

    @classmethod
    def from_json(cls, pair: Any) -> "ServedAs":
        """Raises ValueError."""
        match pair:
            case [str(placeholder), str() | [dict(), dict()] as value]:
                return cls(placeholder, value)
        raise ValueError("what is served for a placeholder is neither a text nor a JWT's two parts")


@dataclass(frozen=True, slots=True)
class Body:
    """Decoded, redacted bytes. They are fetched and checked only when asked for."""

    size: int
    sha256: str | None
    """None when the recorder died before the body ended."""
    chunks: tuple[Chunk, ...]
    blocks: Callable[[], Iterator[bytes]] = field(repr=False, compare=False)
    decoded: bool = False
    """The bytes travelled under the message's Content-Encoding, and are kept without it."""
    redacted: bool = False
    stretch: Callable[[int, int], bytes] | None = field(default=None, repr=False, compare=False)

    @staticmethod
    def of(data: bytes, chunks: Iterable[Chunk] = ()) -> "Body":
        return Body(len(data), None, tuple(chunks), lambda: iter([data]))

    def read(self) -> bytes:
        return b"".join(self.blocks())

    def part(self, start: int, end: int) -> bytes:
        """For looking at a body or comparing it. Whatever serves or copies one uses `blocks`, which checks its hash."""
        return self.stretch(start, end) if self.stretch else self.read()[start:end]

    def holding(self, data: bytes, chunks: Iterable[Chunk]) -> "Body":
        """This body after an edit."""
        return replace(Body.of(data, chunks), decoded=self.decoded, redacted=True)

    def by_chunk(self) -> Iterator[tuple[Chunk, bytes]]:
        """The bytes as they arrived. A body recorded without chunks comes in blocks."""
        blocks = self.blocks()
        if not self.chunks:
            yield from ((Chunk(len(block), 0), block) for block in blocks)
        held = bytearray()
        for chunk in self.chunks:
            while len(held) < chunk.size:
                held += next(blocks)
            yield chunk, bytes(held[: chunk.size])
            del held[: chunk.size]
        for _ in blocks:  # Reaching the end is what checks the hash.
            pass


@dataclass(frozen=True, slots=True)
class Request:
    """A request as it is stored. Its URL is absolute, and its credentials have been replaced."""

    method: str
    url: str
    headers: Headers
    body: Body
    ended: int | None
    """None when the request was never whole."""
    http: str = "1.1"


@dataclass(frozen=True, slots=True)
class Response:
    """A response as it is stored. `started` is when its headers arrived."""

    status: int
    reason: str
    headers: Headers
    body: Body
    started: int
    trailers: Headers = ()


@dataclass(frozen=True, slots=True)
class Step:
    """One exchange of a run, numbered from 1 in the order the requests began. `response` is None if none began."""

    number: int
    request: Request
    response: Response | None
    started: int
    ended: int | None
    ending: Ending
    error: str = ""
    origin: Origin = Origin.LIVE
    unreplayable: str = ""
    """Why the step cannot be replayed, if it cannot."""
    ambiguous: bool = False
    """Another step's request differed from this one's only in a redacted secret."""
    redactions: tuple[Redaction, ...] = ()
    served_as: tuple[ServedAs, ...] = field(default=(), hash=False)
    accepted: bool = False
    """The answer was given to another request, whose place this one took under `--on-miss accept`."""

    @property
    def bodies(self) -> tuple[Body, ...]:
        return (self.request.body, self.response.body) if self.response else (self.request.body,)

    @property
    def last_seen(self) -> int:
        """When the step ended or, if its recorder died, when it was last heard of."""
        if self.ended is not None:
            return self.ended
        times = [self.started, *(chunk.at for chunk in self.request.body.chunks[-1:])]
        if self.response:
            times += [self.response.started, *(chunk.at for chunk in self.response.body.chunks[-1:])]
        return max(times)
