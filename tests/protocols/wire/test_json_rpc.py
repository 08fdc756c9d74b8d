import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wiretape_calls.reading import mcp_request
from wiretape_debugger.text_form.loading import run_of
from wiretape_protocols.wire import json_rpc, sse
from wiretape_protocols.wire.framing import Framing
from wiretape_store.redaction.editing import Edit, apply

LONG = "x" * 20_000
MEMBERS = {"jsonrpc": "2.0", "method": "tools/call", "id": LONG, "params": {"name": LONG}, "trace": [LONG]}
ids = st.integers(-(2**40), 2**40) | st.text(max_size=6)


def encoded(value, **spelling):
    return json.dumps(value, **spelling).encode()


def call(request_id, token=None):
    return {"jsonrpc": "2.0", "id": request_id, "method": "m", "params": {"_meta": {"progressToken": token}}}


@given(st.permutations(list(MEMBERS.items())), st.sampled_from([0, 1, 5000]))
def test_a_call_is_known_whatever_the_order_and_length_of_its_members(members, blanks):
    for document in (dict(members), [{"result": LONG}, dict(members)]):
        body = b" " * blanks + encoded(document)
        assert json_rpc.is_call(body)
        assert all(json_rpc.may_be_call(body[:size]) for size in range(blanks + 20))


def test_a_step_is_an_mcp_call_with_long_members_on_both_sides_of_its_version():
    message = {name: MEMBERS[name] for name in ("params", "jsonrpc", "method", "trace")}
    text = json.dumps({"steps": [{"url": "https://a.test/", "request": {"json": message}, "response": {"body": ""}}]})
    assert mcp_request(run_of(text, "r").step(1)) == message


@pytest.mark.parametrize("start", [b'{"model":', b'{\n  "messages"', b'{"contents"', b"--boundary", b"\x89PNG"])
def test_a_conversation_or_an_upload_is_ruled_out_by_its_first_bytes(start):
    assert not json_rpc.may_be_call(start)


@given(st.lists(st.sampled_from(["jsonrpc", "method", "id", "result", "model", "other"]), unique=True), st.booleans())
def test_the_bytes_and_the_parsed_document_agree_on_what_is_a_call(names, batch):
    message = dict.fromkeys(names, "jsonrpc")
    document = [message] if batch else message
    assert json_rpc.is_call(encoded(document)) == bool(json_rpc.calls_in(document))


@given(ids, ids, ids, ids, st.sampled_from([None, 1]))
def test_a_client_gets_its_own_ids_back_and_nothing_else_changes(old, new, old_token, new_token, indent):
    def stream(request_id, token):
        messages = [
            {"jsonrpc": "2.0", "method": "notifications/progress", "params": {"progressToken": token}},
            {"jsonrpc": "2.0", "id": old, "method": "roots/list"},
            json_rpc.result_response(request_id, {"id": old}),
        ]
        return b"".join(sse.write_event(encoded(message, indent=indent, ensure_ascii=False)) for message in messages)

    recorded = stream(old, old_token)
    pairs = json_rpc.pair_ids(encoded(call(old, old_token)), encoded(call(new, new_token)))
    edits = [Edit(*edit) for edit in json_rpc.id_edits(recorded, Framing.EVENTS, pairs)]
    assert apply(recorded, edits) == stream(new, new_token)
    assert json_rpc.questions_in(recorded) == {json_rpc.replies_to(encoded(json_rpc.result_response(old, {})))}
    assert json_rpc.has_result(recorded)
    assert not json_rpc.has_result(recorded[:-10])


@given(ids, ids)
def test_calls_that_differ_only_in_their_ids_are_equal_once_blanked(one, other):
    ours, theirs = call(one, other), call(other, one)
    assert json_rpc.id_of(encoded(ours)) == one
    json_rpc.blank_ids([ours, theirs])
    assert ours == theirs == call(None)


@given(st.lists(st.sampled_from([b"{", b"}", b"[", b'"jsonrpc":', b'"id":', b"1", b",", b'"', b"\n\n", b"\xff"])))
def test_any_bytes_are_taken(pieces):
    data = b"".join(pieces)
    assert not json_rpc.is_call(data)
    assert json_rpc.pair_ids(data, data) == {}
    assert json_rpc.questions_in(data) == set()
    for start, end, _ in json_rpc.id_edits(data, Framing.EVENTS, {("id", b"1"): b"2"}):
        assert data[start:end] == b"1"
