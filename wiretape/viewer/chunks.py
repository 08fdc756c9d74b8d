"""What each chunk says, where cutting the body's text will not tell: in a WebSocket, and in a binary stream."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from wiretape_protocols.wire.events import read_events
from wiretape_protocols.wire.headers import Headers
from wiretape_protocols.wire.loose import as_json, parse
from wiretape_store.step import Chunk, Frame

_NOT_LOADED = "(not loaded)"
_HEX_BYTES = 32


def message_texts(data: bytes, chunks: Sequence[Chunk]) -> Iterator[str]:
    """A WebSocket's. Text and binary messages may alternate, and some providers send JSON as binary."""
    for chunk, (start, end) in zip(chunks, pairwise([0, *_ends(chunks)]), strict=True):
        message = data[start:end]
        if end > len(data):
            yield _NOT_LOADED
        elif chunk.frame is Frame.BINARY and not isinstance(parse(message), dict):
            yield f"(binary) {message[:_HEX_BYTES].hex(' ')}{' …' if chunk.size > _HEX_BYTES else ''}"
        else:
            yield message.decode(errors="replace")


def event_texts(data: bytes, chunks: Sequence[Chunk], headers: Headers) -> list[str]:
    """Each event goes with the chunk that completed it."""
    ends, events = _ends(chunks), read_events(data, headers)[0]
    texts: list[list[str]] = [[] for _ in chunks]
    for end, event in events if chunks else ():
        texts[min(bisect_left(ends, end), len(ends) - 1)].append(as_json(event))
    rest = "(part of an event)" if events else "(binary)"
    return ["\n".join(own) or (_NOT_LOADED if end > len(data) else rest) for own, end in zip(texts, ends, strict=True)]


def _ends(chunks: Sequence[Chunk]) -> list[int]:
    return list(accumulate(chunk.size for chunk in chunks))
