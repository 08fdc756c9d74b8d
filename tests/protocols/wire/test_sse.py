import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wiretape_protocols.wire import mcp, sse

payloads = st.binary(max_size=20).map(lambda data: data.replace(b"\r", b"\n"))
written = st.lists(st.tuples(payloads, st.sampled_from(["", "message", "response.done"])), max_size=6)
scraps = st.lists(
    st.sampled_from([b"data", b"event", b":", b" ", b"\n", b"\r", b"\xef\xbb\xbf"]) | st.binary(max_size=2)
)


@given(written, st.sampled_from([b"\n", b"\r\n", b"\r"]), st.sampled_from([b"", b"\xef\xbb\xbf"]))
def test_what_is_written_is_read_back_with_any_line_ending(events, ending, mark):
    data = mark + b"".join(sse.write_event(*event) for event in events).replace(b"\n", ending) if events else b""
    assert [(event.data, event.name.decode()) for event in sse.read_events(data)] == events
    assert sse.looks_like_stream(data) == bool(events)


@given(scraps.map(b"".join))
def test_any_bytes_are_read_to_their_end_and_each_value_is_at_its_offset(data):
    start = 0
    for event in sse.read_events(data):
        for field in event.fields:
            assert start <= field.start <= event.end - len(field.value)
            assert data.startswith(field.value, field.start)
        start = event.end
    assert start == len(data)
    assert list(sse.event_ends(data)) == [match.end() for match in re.finditer(rb"\r?\n\r?\n|\r\r", data)]
    assert sse.last_data(data) in data


@given(st.lists(st.sampled_from([b"data", b":", b" ", b"x"]), min_size=1).map(b"".join))
def test_one_line_reads_the_same_alone_and_in_a_stream(line):
    assert sse.read_fields(line + b"\n") == (sse.read_field(line),)


def test_comments_and_a_cut_event_are_kept():
    first, cut = sse.read_events(b": ping\nid: 7\ndata:a\ndata\n\ndata: {")
    assert [field[:2] for field in first.fields] == [(b"", b"ping"), (b"id", b"7"), (b"data", b"a"), (b"data", b"")]
    assert (first.data, cut.data) == (b"a\n", b"{")


@pytest.mark.parametrize(
    ("tail", "data"),
    [(b"event: x\r\ndata: [DONE]\r\n\r\n", b"[DONE]"), (b'{}\n{"done":true}\n', b'{"done":true}'), (b"data: [DO", b"")],
)
def test_the_last_data_of_a_stream(tail, data):
    assert sse.last_data(tail) == data


@pytest.mark.parametrize(
    "event", [b"event: endpoint\ndata: /m?s=1\n\n", b"data:/m?s=1\r\nid: 1\r\nevent:endpoint\r\n\r\n"]
)
def test_mcp_names_its_endpoint_in_an_event(event):
    assert (
        mcp.endpoint_in(b": hello\n\n" + event + sse.write_event(b"{}", "message"), "http://h/sse") == "http://h/m?s=1"
    )
    assert mcp.endpoint_in(sse.write_event(b"endpoint"), "http://h/sse") == ""
