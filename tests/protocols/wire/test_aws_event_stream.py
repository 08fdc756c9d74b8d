import base64
import json

from botocore.eventstream import EventStreamBuffer
from hypothesis import given
from hypothesis import strategies as st

from wiretape_protocols.wire import aws_event_stream as aws

headers = st.dictionaries(st.text(max_size=8), st.text(max_size=8), max_size=3)
messages = st.lists(st.tuples(headers, st.binary(max_size=30)), max_size=4)


def as_botocore_reads(data):
    buffer = EventStreamBuffer()
    buffer.add_data(data)
    return [(message.headers, message.payload) for message in buffer]


@given(messages)
def test_what_is_written_is_read_back_here_and_by_botocore(sent):
    frames = [aws.write_message(*message) for message in sent]
    data = b"".join(frames)
    read = list(aws.read_messages(data))
    assert [(message.headers, message.payload) for _, message in read] == sent == as_botocore_reads(data)
    assert [data[:end] for end, _ in read] == [b"".join(frames[: count + 1]) for count in range(len(frames))]


@given(headers, st.binary(), st.binary())
def test_a_message_with_another_payload_has_the_right_checksums(names, old, new):
    edited = aws.read_message(aws.write_message(names, old))._replace(payload=new)
    assert as_botocore_reads(edited.encode()) == [(names, new)]


def test_headers_of_every_other_type_are_passed_over():
    values = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}
    head = b"".join(b"\x01%d%c%b" % (kind, kind, b"\x07" * size) for kind, size in values.items())
    message = aws.AwsMessage(head + b"\x01b\x06\x00\x01\x07" + b"\x01s\x07\x00\x02ok", b"")
    assert len(as_botocore_reads(message.encode())[0][0]) == 10
    assert message.headers == {"s": "ok"}


@given(st.binary(max_size=30), st.binary(max_size=30), st.integers(0, 80))
def test_any_bytes_give_whole_messages_or_none(head, rest, cut):
    message = aws.AwsMessage(head, rest)
    data = message.encode()
    assert all(isinstance(value, str) for value in message.headers.values())
    assert list(aws.read_messages(data[:cut])) == ([(len(data), message)] if cut >= len(data) else [])
    assert all(end <= len(head + rest) for end, _ in aws.read_messages(head + rest))


@given(st.binary(min_size=1), st.binary(min_size=1))
def test_the_models_own_event_is_taken_out_and_put_back(old, new):
    def payload(event):
        return json.dumps({"bytes": base64.b64encode(event).decode(), "p": "abc"}).encode()

    inner = aws.inner_event(payload(old))
    assert (inner.data, inner.payload_with(new)) == (old, payload(new))
    assert aws.inner_event(b'{"bytes": "abcde"}') is None
