"""gRPC's framing: each message follows one byte that says whether it is compressed, and its length in four."""

from collections.abc import Iterator

PREFIX = 5


def frame_size(data: bytes | bytearray, start: int = 0) -> int:
    """Of the message that begins at an offset, with its prefix. If that is cut short, more than there is."""
    return PREFIX + int.from_bytes(data[start + 1 : start + PREFIX])


def message_ends(data: bytes) -> Iterator[int]:
    """The offset after each whole message."""
    end = 0
    while (end := end + frame_size(data, end)) <= len(data):
        yield end


def read_message(frame: bytes) -> bytes | None:
    """None unless the bytes are exactly one message, and it is not compressed."""
    is_plain = frame.startswith(b"\0") and frame_size(frame) == len(frame)
    return frame[PREFIX:] if is_plain else None


def write_message(message: bytes) -> bytes:
    return b"\0" + len(message).to_bytes(4) + message
