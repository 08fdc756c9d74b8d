"""A list of WebSocket messages, as the two bodies that a step holds."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from wiretape_sharing.formats.exchange import Exchange
from wiretape_store.step import Chunk, Frame


class Sent(NamedTuple):
    by_client: bool
    frame: Frame
    data: bytes
    at: int


def with_messages(exchange: Exchange, messages: Iterable[Sent]) -> Exchange:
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
