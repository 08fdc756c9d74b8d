import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wiretape_protocols.recent import RecentBodies
from wiretape_protocols.wire.json_members import Splitter

VALUES = st.sampled_from([1, 12, "é", 'a"]},{', None, [], [1], {"messages": [{"a": 1}]}])
ITEMS = st.lists(st.fixed_dictionaries({"content": VALUES}), max_size=6)
DOCUMENTS = st.dictionaries(st.sampled_from(["model", "é", "messages"]), VALUES | ITEMS, min_size=1)
SPELLINGS = st.sampled_from([{}, {"separators": (",", ":")}, {"indent": 1, "ensure_ascii": False}])


def parsed(member):
    value = json.loads(member.value)
    assert json.loads(member.document) == {member.name: value if member.position is None else [value]}
    return member.position, value


@given(st.lists(st.tuples(DOCUMENTS, SPELLINGS), max_size=8), st.integers(0, 3))
def test_a_split_holds_the_documents_values_whatever_came_before(documents, positions):
    splitter = Splitter("messages", parsed, positions)
    for document, spelling in documents:
        data = json.dumps(document, **spelling).encode()
        split = splitter.split(data)
        whole = {name: value for name, (_, value) in split.fields.items()}
        if split.items is not None:
            whole["messages"] = [value for _, value in split.items]
            assert [position for position, _ in split.items] == [min(i, positions) for i in range(len(split.items))]
            for count, end in enumerate(split.bounds):
                assert json.loads(data[split.bounds[0] - 1 : end] + b"]") == whole["messages"][:count]
        assert whole == document


@given(DOCUMENTS, st.integers(0, 200), st.integers(0, 3), st.sampled_from([b"", b",", b'"', b"]", b"}", b"1", b" "]))
def test_a_damaged_document_is_split_only_if_it_is_still_json(document, at, dropped, put):
    splitter, data = Splitter("messages", parsed), json.dumps(document).encode()
    splitter.split(data)
    at %= len(data)
    damaged = data[:at] + put + data[at + dropped :]
    if splitter.split(damaged) is not None:
        assert isinstance(json.loads(damaged), dict)


@pytest.mark.parametrize(
    "data", [b"", b"[]", b"{}", b'{"a":1,"a":2}', b'{"messages":[,{}]}', b'{"a":1} x', b'{"a":1,}']
)
def test_what_is_not_one_object_is_not_split(data):
    assert Splitter("messages", parsed).split(data) is None


@pytest.mark.parametrize(
    "request_at",
    [
        lambda turns, n: {"messages": turns[:n], "tools": ["t"]},
        lambda turns, n: {"nonce": n * 7919, "messages": [{"now": n}, *turns[:n]]},
        lambda turns, n: {"messages": [*turns[: n - 1], turns[n - 1] | {"cache_control": 1}]},
        lambda turns, n: {"messages": [turns[0], *turns[max(1, n - 10) : n]]},
    ],
    ids=["growing", "new start", "moving mark", "sliding window"],
)
def test_each_message_is_parsed_a_few_times_however_often_it_is_sent(request_at, monkeypatch):
    turns, read, parses = [{"content": f"message {n}"} for n in range(100)], [], []
    decode = json.JSONDecoder.raw_decode
    monkeypatch.setattr(
        json.JSONDecoder, "raw_decode", lambda *given, **named: parses.append(1) or decode(*given, **named)
    )
    splitter = Splitter("messages", read.append)
    for n in range(1, 101):
        splitter.split(json.dumps(request_at(turns, n)).encode())
    assert len(read) == len(set(read))
    assert 100 <= len(parses) <= 500


def test_recent_bodies_keep_the_latest_of_each_conversation():
    recent = RecentBodies()
    for turn in range(20, 30):
        for thread in b"abcdefghi":
            data = bytes([thread]) * turn
            earlier = recent.nearest(data)
            assert turn == 20 or (earlier.notes, earlier.shared) == ((thread, turn - 1), turn - 1)
            recent.add(data, (thread, turn), earlier)
    assert [each.notes for each in recent] == [(thread, 29) for thread in b"ihgfedcba"]


@given(st.lists(st.tuples(ITEMS, SPELLINGS, st.booleans()), max_size=10), st.integers(0, 3))
def test_a_follower_splits_as_a_splitter_on_its_own_does(documents, positions):
    leader = Splitter("messages", parsed, positions)
    follower = leader.follower(parsed, room=10_000)
    for items, spelling, leads in documents:
        data = json.dumps({"messages": items}, **spelling).encode()
        assert (leader if leads else follower).split(data) == Splitter("messages", parsed, positions).split(data)


def test_a_follower_reads_only_what_its_leader_has_not():
    turns, read = [{"content": f"message {n}"} for n in range(10)], []
    leader = Splitter("messages", parsed)
    follower = leader.follower(read.append, room=10_000)
    leader.split(json.dumps({"messages": [{"day": 1}, *turns]}).encode())
    split = follower.split(json.dumps({"messages": [{"day": 2}, *turns]}).encode())
    assert [member.value for member in read] == [b'{"day": 2}']
    assert [value for _, value in split.items[1:]] == turns
