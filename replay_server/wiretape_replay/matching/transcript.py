"""A step in which both sides send messages: a WebSocket, or a gRPC call that streams both ways."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple, Self

from wiretape_protocols.wire import grpc
from wiretape_protocols.wire.framing import Framing, frames, framing_of, is_websocket
from wiretape_store.step import Body, Frame, Step


class TwoWayMessage(NamedTuple):
    """One WebSocket or gRPC message."""

    frame: Frame
    """`CLOSE` also stands for the end of a gRPC client's stream."""
    data: bytes
    at: int = 0


def is_two_way(step: Step) -> bool:
    request, response = step.request, step.response
    if response and response.status == 101:
        return True
    overlapped = request.ended is None or (response is not None and response.started < request.ended)
    return overlapped and framing_of(request.headers) is Framing.GRPC


class Transcript(NamedTuple):
    """A two-way step as the messages that the client said and those that the server answered."""

    step: Step
    said: list[TwoWayMessage]
    answered: list[TwoWayMessage]

    @classmethod
    def of(cls, step: Step) -> Self:
        said = list(_messages(step.request.body))
        if step.request.ended is not None and not is_websocket(step.request.headers):
            said.append(TwoWayMessage(Frame.CLOSE, b"", step.request.ended))
        return cls(step, said, list(_messages(step.response.body)) if step.response else [])

    def needs(self, at: int) -> int:
        """How many of the client's messages came before that moment."""
        return bisect_left(self.said, at, key=lambda message: message.at)


def _messages(body: Body) -> Iterator[TwoWayMessage]:
    held = b""
    for chunk, data in body.by_chunk():
        if chunk.frame:
            yield TwoWayMessage(chunk.frame, data, chunk.at)
            continue
        whole, held = whole_messages(held + data)
        yield from (TwoWayMessage(Frame.BINARY, message, chunk.at) for message in whole)


def whole_messages(data: bytes) -> tuple[list[bytes], bytes]:
    """The gRPC messages in some bytes, each with its prefix, and what is left over."""
    found = list(frames(data, Framing.GRPC))
    if found and grpc.frame_size(found[-1]) != len(found[-1]):
        return found[:-1], found[-1]
    return found, b""
