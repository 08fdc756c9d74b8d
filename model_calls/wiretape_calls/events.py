"""How much of a body is read as events, and when each came."""

from wiretape_protocols.limits import IN_MEMORY
from wiretape_store.step import Body

MAX_BODY = 4 * IN_MEMORY
"""A larger body is not read as a call."""


def arrival(body: Body, offset: int) -> int | None:
    """When the bytes up to an offset had all come."""
    for chunk in body.chunks:
        offset -= chunk.size
        if offset <= 0:
            return chunk.at
    return None
