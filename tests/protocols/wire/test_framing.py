from hypothesis import given
from hypothesis import strategies as st

from wiretape_protocols.wire import aws_event_stream, grpc, sse
from wiretape_protocols.wire.framing import Framing, frame_ends, frames

WRITERS = [
    (Framing.EVENTS, lambda data: sse.write_event(data.replace(b"\r", b""))),
    (Framing.EVENTS, lambda data: sse.write_event(data.replace(b"\r", b"")).replace(b"\n", b"\r\n")),
    (Framing.LINES, lambda data: data.replace(b"\n", b"") + b"\n"),
    (Framing.AWS_EVENTS, lambda data: aws_event_stream.write_event("chunk", data)),
    (Framing.GRPC, grpc.write_message),
]


@given(st.sampled_from(WRITERS), st.lists(st.binary(max_size=12), max_size=6), st.integers(1, 40))
def test_the_frames_are_the_same_however_the_bytes_arrive(writer, contents, size):
    framing, write = writer
    sent = [write(content) for content in contents]
    data, held, received = b"".join(sent), b"", []
    for start in range(0, len(data), size):
        held += data[start : start + size]
        whole = max(frame_ends(held, framing), default=0)
        received += frames(held[:whole], framing)
        held = held[whole:]
    assert (received, held) == (sent, b"")


@given(st.sampled_from(Framing), st.lists(st.sampled_from([b"\0", b"\0\0\0", b"\n", b"\r"]) | st.binary(max_size=2)))
def test_any_bytes_are_divided_without_loss(framing, pieces):
    found = list(frames(b"".join(pieces), framing))
    assert all(found)
    assert b"".join(found) == b"".join(pieces)


@given(st.binary())
def test_only_a_whole_plain_grpc_message_is_read(message):
    frame = grpc.write_message(message)
    assert grpc.read_message(frame) == message
    assert [grpc.read_message(other) for other in (frame[:-1], frame + b"x", b"\1" + frame[1:])] == [None] * 3
