"""The quick look at a whole stream never passes over anything that the full scan would edit."""

import json

from hypothesis import example, given, settings
from hypothesis import strategies as st

from wiretape_protocols.providers import STREAMED_FIELDS
from wiretape_protocols.wire import aws_event_stream, sse
from wiretape_store.redaction.editing import Edit, Finder, apply, edits_in
from wiretape_store.redaction.editing.deltas import delta_keys

SSE = (("content-type", sse.MEDIA_TYPE),)


class Word(Finder):
    """Replaces `abc`."""

    def __init__(self, *, quick=True):
        self.anchored = not quick
        self.looks = 0

    def hot_spots(self, data):
        self.looks += 1
        return lambda start: data.find(b"abc", start)

    def in_text(self, text, key=""):
        return [Edit(at, at + 3, b"X") for at in range(len(text)) if text.startswith(b"abc", at)]


def rarely(strategy):
    return st.integers(0, 7).flatmap(lambda roll: strategy if roll == 7 else st.just(b""))


PIECES = [b"a", b"b", b"c", b"x", b"\\u0061", b"\\u0063", b"\\n", b"\\\\"]
MARKS = [
    *(b'"index":0', b'"index": 1', b'"contentBlockIndex":2', b'"item_id":"i"', b'"type":"r.text.delta"'),
    *(b'"type":"r.done"', b'"type":"stream-end"', b'"jsonrpc":"2.0"', b'"type":"content_block_stop"'),
    *(b'"text":"x"', b'"delta":"x"', b'"text":"unclosed', b'"x":"y"}\ndata: x'),
]
FRAMINGS = {
    sse.MEDIA_TYPE: sse.write_event,
    "application/x-ndjson": lambda event: event + b"\n",
    aws_event_stream.MEDIA_TYPE: lambda event: aws_event_stream.write_event("chunk", event),
}
delta = st.sampled_from(PIECES).map(lambda piece: b'"text":"%b"' % piece)
event = st.tuples(rarely(st.sampled_from(MARKS)), delta).map(lambda pair: b"{%b}" % b",".join(filter(None, pair)))


@settings(max_examples=300)
@given(st.lists(event, max_size=2), st.sampled_from(MARKS), st.lists(event, max_size=2), st.sampled_from([*FRAMINGS]))
def test_the_quick_look_and_the_full_scan_agree(before, mark, after, media_type):
    between = b'{%b,"text":"x"}' % mark
    events = [*before, b'{"text":"a"}', between, b'{"text":"b"}', *after, b'{"text":"\\u0063"}']
    data, headers = b"".join(map(FRAMINGS[media_type], events)), (("content-type", media_type),)
    assert edits_in(Word(), data, headers, response=True) == edits_in(Word(quick=False), data, headers, response=True)


@given(st.lists(st.sampled_from([b"data: ", b"\n", b"\n\n", b"\r", b"{", b'"', b'"text":"', *PIECES, *MARKS])))
@example([b"data: a\n\n", b"data: bc\n\n"])
@example([b'data: {"text":"a"}\n\n', b'data: {"text":"b","text":"x"}\n\n', b'data: {"text":"c"}'])
def test_they_agree_on_streams_that_are_malformed(pieces):
    data = b"".join(pieces)
    assert edits_in(Word(), data, SSE, response=True) == edits_in(Word(quick=False), data, SSE, response=True)


def test_a_word_is_found_in_one_of_two_interleaved_texts():
    def stream(*said):
        return b"".join(sse.write_event(json.dumps({"index": index, "text": text}).encode()) for index, text in said)

    data = stream((1, "a"), (2, "-"), (1, "b"), (2, "-"), (1, "c!"))
    edited = apply(data, edits_in(Word(), data, SSE, response=True))
    assert edited == stream((1, "X"), (2, "-"), (1, ""), (2, "-"), (1, "!"))


def test_the_finder_is_not_asked_about_each_event_of_a_stream_with_nothing_to_edit():
    finder = Word()
    assert edits_in(finder, sse.write_event(b'{"index":0,"text":"a b c"}') * 50, SSE, response=True) == []
    assert finder.looks == 2


def test_a_word_is_found_across_deltas_under_every_key():
    assert set(STREAMED_FIELDS) < set(delta_keys())
    for key in delta_keys():
        data = b"".join(sse.write_event(json.dumps({key: piece}).encode()) for piece in ("ab", "c"))
        assert b'"X"' in apply(data, edits_in(Word(), data, SSE, response=True)), key
