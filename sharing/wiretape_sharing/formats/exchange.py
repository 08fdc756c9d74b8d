"""What a reader finds in a file, before it is made to agree with itself. Times are microseconds."""

from dataclasses import dataclass
from datetime import datetime

from wiretape_protocols.wire.headers import Headers
from wiretape_store.redaction import Policy
from wiretape_store.step import Chunk, Ending


@dataclass(frozen=True, slots=True)
class Message:
    headers: Headers
    body: bytes | None
    """None if the recorder did not keep it."""
    chunks: tuple[Chunk, ...] = ()
    """Timed from the start of the exchange. Few formats have them."""
    trailers: Headers = ()
    rewritten: bool = False
    """The file holds the body's value and not its bytes."""
    decoded: bool = False
    """The Content-Encoding is known to be off already."""
    redacted: bool = False


@dataclass(frozen=True, slots=True)
class Exchange:
    method: str
    url: str
    request: Message
    response: Message | None
    status: int = 0
    reason: str = ""
    http: str = ""
    started: datetime | None = None
    sent: int | None = 0
    """Until the request was whole; None if it never was."""
    waited: int = 0
    """Until the response began."""
    took: int = 0
    ending: Ending = Ending.COMPLETE
    error: str = ""
    unreplayable: str = ""
    ambiguous: bool = False


@dataclass(frozen=True, slots=True)
class Recording:
    exchanges: tuple[Exchange, ...]
    redaction: Policy | None = None
    """The rules that an export was redacted under. Its placeholders match only under those."""
