"""What a reader finds in a file, before it is made to agree with itself. Times are microseconds."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from wiretape_protocols.wire.headers import Headers
from wiretape_store.redaction import Policy
from wiretape_store.step import Chunk, Ending, Frame


@dataclass(frozen=True, slots=True)
class ImportedMessage:
    """A request's or a response's headers and body, as another recorder kept them."""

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
class ImportedExchange:
    """One request and its response, if there was one. Importing makes a step of it."""

    method: str
    url: str
    request: ImportedMessage
    response: ImportedMessage | None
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
    accepted: bool = False


@dataclass(frozen=True, slots=True)
class Recording:
    """All that one file holds. Each format's `read` returns one."""

    exchanges: tuple[ImportedExchange, ...]
    redaction: Policy | None = None
    """The rules that an export was redacted under. Its placeholders match only under those."""


class ImportedFrame(NamedTuple):
    """One message of a WebSocket, from either side."""

    by_client: bool
    frame: Frame
    data: bytes
    at: int


def with_messages(exchange: ImportedExchange, messages: Iterable[ImportedFrame]) -> ImportedExchange:
    """With a WebSocket's messages as the two bodies that a step holds."""
    if exchange.response is None:
        return exchange
    timed, at = [], exchange.waited
    for message in messages:
        at = max(at + 1, message.at)  # Only the times give the order of the two sides, so none may be equal.
        timed.append(message._replace(at=at))
    sides = []
    for side, by_client in ((exchange.request, True), (exchange.response, False)):
        own = [message for message in timed if message.by_client == by_client]
        chunks = tuple(Chunk(len(message.data), message.at, message.frame) for message in own)
        sides.append(replace(side, body=b"".join(message.data for message in own), chunks=chunks))
    return replace(exchange, request=sides[0], response=sides[1], took=max(exchange.took, at + 1))
