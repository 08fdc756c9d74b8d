import json
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from wiretape_protocols.wire.json_spans import JsonText, shallow_values

texts = st.text('a"\\{}[],:é😀\n', max_size=4)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=8,
)
objects = st.dictionaries(texts, values, max_size=3)
spellings = st.fixed_dictionaries({"indent": st.sampled_from([None, 1]), "ensure_ascii": st.booleans()})


def places(value, path=()):
    yield path, value
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(inner, (*path, key))


@given(values, spellings, st.sampled_from([b"", b"\xef\xbb\xbf", b" \r\n"]))
def test_every_value_is_at_its_offsets(document, spelling, lead):
    data = lead + json.dumps(document, **spelling).encode()
    text = JsonText(data)
    for path, value in places(document):
        start, end = text.find(text.document(), path)
        assert json.loads(data[start:end]) == value


@given(st.lists(objects, max_size=4), spellings, st.integers(0, 200))
def test_a_list_that_is_cut_anywhere_gives_its_whole_items(items, spelling, cut):
    data = json.dumps(items, **spelling).encode()
    spans = list(JsonText(data).objects_in_a_row())
    assert [json.loads(data[start:end]) for start, end in spans] == items
    assert list(JsonText(data[:cut]).objects_in_a_row()) == [span for span in spans if span.end <= cut]


@given(objects, spellings)
def test_shallow_values_are_found_across_the_lines_of_an_event(document, spelling):
    data = b"data: " + json.dumps(document, **spelling).encode().replace(b"\n", b"\ndata: ")
    (found,) = shallow_values(data, 2)
    for path, value in places(document):
        if len(path) <= 2 and type(value) in (str, int) and all(isinstance(key, str) for key in path):
            assert json.loads(data[slice(*found[path])]) == value


@given(st.lists(st.sampled_from([*(bytes([byte]) for byte in b'{}[]":,1\\\xff'), b'"a":', b"[" * 3000])).map(b"".join))
def test_any_bytes_give_spans_within_them_or_a_value_error(data):
    text = JsonText(data)
    spans = [*text.objects_in_a_row(), *(span for found in shallow_values(data, 3) for span in found.values())]
    with suppress(ValueError):
        spans += text.members(0).values()
        spans.append(text.document())
    assert all(0 <= start < end <= len(data) for start, end in spans)
