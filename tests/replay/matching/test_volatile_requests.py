"""Lists in another order, queries, signatures, trace context and the tap's own variables."""

import asyncio
import json
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.playing import ask, incoming, player_of
from support.runs import JSON, URL, write_run
from wiretape.launch.environment import tap_environment
from wiretape.launch.trust import throwaway_trust
from wiretape_protocols.wire.aws_chunked import Unsigner
from wiretape_replay.matching.large import LargeBody
from wiretape_replay.matching.miss import Miss
from wiretape_replay.matching.rules import Rule, RuleKind
from wiretape_replay.matching.tolerance.drift import Tolerance
from wiretape_store.store import Store

A, B, C, X, Y, Z = (f"{n}23e4567-e89b-12d3-a456-426614174000" for n in range(1, 7))
UUID = Rule(RuleKind.MASK, "uuid")
FORM = (("content-type", "application/x-www-form-urlencoded"),)


def unordered(*paths):
    return tuple(Rule(RuleKind.UNORDERED, path) for path in paths)


def outcome(store, recorded, received, rules=(), **head):
    return ask(player_of(write_run(store, "r", [(recorded, b"yes")], **head), rules=rules), received, **head)


@pytest.mark.parametrize(
    ("received", "is_hit"),
    [
        ({"a": [1, "x", 1, {"k": [1, 2]}], "b": [1, 2]}, True),
        ({"a": [{"k": [2, 1]}, 1, 1, "x"], "b": [1, 2]}, False),
        ({"a": [{"k": [1, 2]}, 1, "x", "x"], "b": [1, 2]}, False),
        ({"a": [{"k": [1, 2]}, 1, "x"], "b": [1, 2]}, False),
        ({"a": [{"k": [1, 2]}, 1, 1, "x"], "b": [2, 1]}, False),
    ],
    ids=["shuffled", "an inner list", "other counts", "one fewer", "another list"],
)
def test_an_unordered_list_is_a_multiset(store, received, is_hit):
    recorded = {"a": [{"k": [1, 2]}, 1, 1, "x"], "b": [1, 2]}
    assert (outcome(store, recorded, received, unordered("$.a", "$.nowhere", "$.a[1]")) == b"yes") == is_hit


def test_noise_in_the_items_of_an_unordered_list_does_not_decide_their_order(store):
    def call(*jobs):
        response = {"jobs": [{"duration": f"{took}ms", "name": name} for took, name in jobs]}
        return {"contents": [{"role": "user", "parts": [{"functionResponse": {"name": "f", "response": response}}]}]}

    url = "https://api.example.test/v1beta/models/m:generateContent"
    run = write_run(store, "r", [(call((12, "a"), (34, "b")), b"yes")], url=url)
    player = player_of(run, rules=unordered("$..jobs"), tolerance=Tolerance.NOISE)
    assert ask(player, call((11, "b"), (56, "a")), url=url) == b"yes"


def test_a_hit_needed_unordered_only_if_the_order_differed(store):
    player = player_of(write_run(store, "r", [({"a": [2, 1]}, b"yes")] * 2), rules=unordered("$.a"))
    assert [ask(player, body) for body in (b'{"a":[2,1]}', {"a": [1, 2]})] == [b"yes"] * 2
    assert player.report().rules == {"--unordered '$.a'": 1}


@pytest.mark.parametrize(
    ("recorded", "received", "echoed"),
    [
        ({"l": [f"a {A}", f"b {B}"]}, {"l": [f"b {X}", f"a {Y}"]}, [Y, X]),
        ({"l": [A, B]}, {"l": [B, A]}, [A, B]),
        ({"l": [A, B]}, {"l": [B, X]}, [X, B]),
        ({"l": [A, B]}, {"l": [Y, X]}, [Y, X]),
        ({"l": [A, B], "z": A}, {"l": [Y, X], "z": X}, [X, Y]),
        ({"l": [[A, "of", C], [B, "of", A]]}, {"l": [[Y, "of", X], [X, "of", Z]]}, [X, Y]),
        ({"l": [{"l": [A, C]}, {"l": [B, B]}]}, {"l": [{"l": [Y, Y]}, {"l": [Z, X]}]}, [X, Y]),
    ],
    ids=["by their text", "unchanged", "one is new", "as sent", "by another field", "by an earlier step", "nested"],
)
def test_masked_values_in_an_unordered_list_pair_with_their_own(store, recorded, received, echoed):
    player = player_of(write_run(store, "r", [([C], b""), (recorded, [A, B])]), rules=(UUID, *unordered("$..l")))
    ask(player, [Z])
    assert json.loads(ask(player, received)) == echoed


@given(st.permutations(range(5)), st.permutations(range(5)))
def test_values_that_were_paired_keep_their_partners_in_any_order(tmp_path_factory, before, now):
    old, new = ([f"{side}{n}{A[2:]}" for n in range(5)] for side in "ab")
    exchanges = [(old, b""), ({"l": [old[n] for n in before]}, old)]
    run = write_run(Store(tmp_path_factory.mktemp("store")), "r", exchanges)
    player = player_of(run, rules=(UUID, *unordered("$.l")))
    ask(player, new)
    assert json.loads(ask(player, {"l": [new[n] for n in now]})) == new


def test_an_ignored_parameter_counts_for_nothing_and_the_others_do(store):
    run = write_run(store, "r", [(b"", b"%d" % n, {"url": f"{URL}?q=a&_={n}"}) for n in range(3)])
    player = player_of(run, rules=(Rule(RuleKind.IGNORE_QUERY, "_", "api.example.test"),))
    assert isinstance(ask(player, b"", url=f"{URL}?q=b&_=0"), Miss)
    assert [ask(player, b"", url=URL + query) for query in ("?_=0&q=a", "?q=a&_=7&_=8", "?q=a")] == [b"0", b"1", b"2"]
    assert player.report().rules == {"--ignore-query _": 2}
    elsewhere = player_of(run, rules=(Rule(RuleKind.IGNORE_QUERY, "_", "other.test"),))
    assert isinstance(ask(elsewhere, b"", url=f"{URL}?q=a&_=7"), Miss)


@pytest.mark.parametrize(
    ("mask", "is_hit"),
    [
        (r"^job\d+$", True),
        (r"ts=\w+", True),
        (r"^ts=(?P<value>.*)", True),
        (r"[?&]ts=job\d+", True),
        (r"&ts=job\d+", True),
        (r"other=\w+", False),
        (r"\S{10,}", False),
    ],
)
def test_a_mask_sees_a_parameter_alone_and_with_its_name(store, mask, is_hit):
    run = write_run(store, "r", [(b"", b"made job1234")], url="http://a.b/?n=1&ts=job1234&z=1")
    player = player_of(run, rules=(Rule(RuleKind.MASK, mask),))
    assert isinstance(ask(player, b"", url="http://a.b/?n=1&ts=job5678&z=2"), Miss)
    assert (ask(player, b"", url="http://a.b/?n=1&ts=job5678&z=1") == b"made job5678") == is_hit


def test_oauth_1_signing_does_not_count_in_a_query_or_a_form(store):
    def signed(n, status="hi"):
        return f"status={status}&oauth_nonce=n{n}&oauth_timestamp=170000000{n}&oauth_signature=s{n}%3D"

    exchanges = [(b"", b"query", {"url": f"{URL}?{signed(1)}"}), (signed(1).encode(), b"form")]
    player = player_of(write_run(store, "r", exchanges, headers=FORM))
    assert isinstance(ask(player, b"", url=f"{URL}?{signed(2, 'bye')}", headers=FORM), Miss)
    assert isinstance(ask(player, signed(2, "bye").encode(), headers=FORM), Miss)
    assert ask(player, b"", url=f"{URL}?{signed(2)}", headers=FORM) == b"query"
    assert ask(player, signed(2).encode(), headers=FORM) == b"form"


STREAMING = (
    ("content-encoding", "aws-chunked"),
    ("x-amz-content-sha256", "STREAMING-AWS4-HMAC-SHA256-PAYLOAD-TRAILER"),
)


def aws_chunked(seed, *chunks):
    pick = random.Random(seed)
    lines = [b"%x;chunk-signature=%064x\r\n%s" % (len(chunk), pick.getrandbits(256), chunk) for chunk in (*chunks, b"")]
    trailer = b"x-amz-checksum-crc32:AAAAAA==\r\nx-amz-trailer-signature:%064x\r\n\r\n" % pick.getrandbits(256)
    return b"\r\n".join(lines) + trailer


def test_an_aws_chunked_upload_matches_by_what_it_holds(store):
    chunks = (b"mail ann@example.com\r\n", b"\xff\x00 and more")
    recorded = aws_chunked(1, *chunks)
    assert outcome(store, recorded, aws_chunked(2, *chunks), headers=STREAMING) == b"yes"
    assert isinstance(
        outcome(store, recorded, aws_chunked(2, chunks[0], b"\xff\x00 and less"), headers=STREAMING), Miss
    )
    assert isinstance(outcome(store, recorded, aws_chunked(2, *chunks), headers=()), Miss)


@given(st.lists(st.binary(min_size=1, max_size=400), max_size=4), st.integers(1, 300))
def test_signatures_come_off_an_upload_however_it_arrives(chunks, size):
    bodies, large = [aws_chunked(seed, *chunks) for seed in (1, 2)], [LargeBody(STREAMING), LargeBody(STREAMING)]
    assert Unsigner().feed(bodies[0], final=True) == b"".join(chunks) + b"x-amz-checksum-crc32:AAAAAA==\r\n"
    large[0].feed(bodies[0])
    for start in range(0, len(bodies[1]), size):
        large[1].feed(bodies[1][start : start + size])
    assert large[0].key() == large[1].key()


def test_a_masked_id_in_a_header_that_does_not_count_is_echoed(store):
    sent, answered = ((*JSON, ("X-Correlation-Id", A)),) * 2
    run = write_run(store, "r", [({}, {"for": A})], headers=sent, response_headers=answered)
    for rules, expected in (((UUID,), X), ((), A)):
        play = asyncio.run(player_of(run, rules=rules).play(incoming({}, headers=(*JSON, ("x-correlation-id", X)))))
        reply = play.reply(play.step.response)
        assert dict(reply.headers)["X-Correlation-Id"] == expected
        assert json.loads(b"".join(data for _, data in reply.chunks)) == {"for": expected}


TRACE = {"traceparent": f"00-{'a' * 32}-{'b' * 16}-01", "tracestate": "a=1", "baggage": "b=2"}


@pytest.mark.parametrize(
    ("one", "other", "is_hit"),
    [
        ({"params": {"name": "t", "_meta": TRACE}}, {"params": {"name": "t", "_meta": {"traceparent": "x"}}}, True),
        ({"params": {"name": "t", "_meta": TRACE}}, {"params": {"name": "t"}}, True),
        ({"params": {"_meta": TRACE}}, {}, True),
        ({"params": {"_meta": TRACE}}, {"params": {}}, True),
        ({"params": {"_meta": TRACE | {"tenant": "a"}}}, {"params": {"_meta": TRACE | {"tenant": "b"}}}, False),
        ({"params": {"arguments": {"_meta": TRACE}}}, {"params": {"arguments": {"_meta": {}}}}, False),
    ],
)
def test_trace_context_in_an_mcp_call_does_not_count(store, one, other, is_hit):
    one, other = ({"jsonrpc": "2.0", "id": 1, "method": "tools/call"} | fields for fields in (one, other))
    for recorded, received in ((one, other), (other, one), ([one], [other])):
        assert (outcome(store, recorded, received) == b"yes") == is_hit


def printed_environment(folder, port, **own):
    folder.mkdir()
    variables = tap_environment(f"http://127.0.0.1:{port}", throwaway_trust(folder, None).bundle, {})
    variables |= {"WIRETAPE_PINS": f"/tmp/wiretape-pins-{folder.name[-8:]}"} | own
    return "".join(f"{name}={value}\n" for name, value in variables.items()), Path(variables["SSL_CERT_FILE"])


def test_the_taps_own_variables_do_not_count_and_the_users_do(store, tmp_path):
    old, old_file = printed_environment(tmp_path / "wiretape-abcd_123", 4001, DB="127.0.0.1:5432")
    new, new_file = printed_environment(tmp_path / "wiretape-zyxwvuts", 52002, DB="127.0.0.1:5432")
    exchanges = [({"result": old}, [str(old_file)]), (old.encode(), b"text"), (["HTTP_PROXY=http://127.0.0.1:80"], b"")]
    player = player_of(write_run(store, "r", exchanges))
    assert isinstance(ask(player, {"result": new.replace(":5432", ":5433")}), Miss)
    assert isinstance(ask(player, ["HTTP_PROXY=http://127.0.0.1:81"]), Miss)
    assert json.loads(ask(player, {"result": new})) == [str(new_file)]
    assert ask(player, new.encode()) == b"text"
    assert player.report().rules == {"the default for wiretape's own variables": 2}


def tool(name, *required, about="Does it"):
    schema = {"type": "object", "properties": {"unit": {"enum": list(required)}}, "required": list(required)}
    return {"type": "function", "function": {"name": name, "description": about, "parameters": schema}}


def call(*tools, said=("a", "b")):
    return {"model": "m", "messages": [{"role": "user", "content": text} for text in said], "tools": tools}


def upload(name, text="{}"):
    head = f'--b\r\nContent-Disposition: form-data; name="file"; filename="{name}"'
    return f"{head}\r\n\r\n{text}\r\n--b--\r\n".encode()


CHAT = {"url": "https://api.example.test/v1/chat/completions"}
MULTIPART = {"headers": (("content-type", "multipart/form-data; boundary=b"),)}


@pytest.mark.parametrize(
    ("recorded", "received", "head", "advice"),
    [
        (call(tool("a"), tool("b")), call(tool("b"), tool("a")), CHAT, "--unordered '$.tools'"),
        (
            call(tool("a", "x", "y"), tool("b", about="As of 2026-04-12")),
            call(tool("b", about="As of 2026-05-13"), tool("a", "y", "x")),
            CHAT,
            "--unordered '$.tools' --unordered '$.tools..enum' --unordered '$.tools..required' --mask date",
        ),
        (
            upload("tmpab12cd34.jsonl"),
            upload("tmp_zyxwvut.jsonl"),
            MULTIPART,
            r"""--mask 'filename="(?P<value>tmp[a-z0-9_]{8})\b'""",
        ),
        (
            upload("batch_ab12cd34.jsonl"),
            upload("batch_zyxwvuts.jsonl"),
            MULTIPART,
            r"""--mask 'filename="(?P<value>batch_[a-z0-9_]{8})\b'""",
        ),
        (["see tmp.Ab3dEfGh1j"], ["see tmp.zzYxWv9TsR"], {}, r"--mask 'see tmp\.(?P<value>[A-Za-z0-9]{10})\b'"),
        (call(tool("a"), tool("b")), call(tool("b"), tool("a", about="Undoes it")), CHAT, None),
        (call(said="ab"), call(said="ba"), CHAT, None),
        ({"documents": ["a", "b"]}, {"documents": ["b", "a"]}, {}, None),
        (upload("tmpab12cd34.jsonl"), upload("tmp_zyxwvut.jsonl", "[]"), MULTIPART, None),
        (upload("tmp_results.csv"), upload("tmp_outputs.csv"), MULTIPART, None),
        (upload("report_20260412.csv"), upload("report_20260413.csv"), MULTIPART, None),
    ],
)
def test_a_miss_names_the_rules_that_mend_it_and_none_for_a_real_change(store, recorded, received, head, advice):
    miss = outcome(store, recorded, received, **head)
    assert (miss.remedy.partition(": add ")[2][:-1] or None) == advice
    rules = tuple(rule for rules in miss.suggestions for rule in rules)
    assert (outcome(store, recorded, received, rules, **head) == b"yes") == bool(advice)


def test_the_name_of_an_upload_is_echoed(store):
    run = write_run(store, "r", [(upload("tmpabcdefgh.jsonl"), ["tmpabcdefgh.jsonl"])], **MULTIPART)
    [rules] = ask(player_of(run), today := upload("tmp12345678.jsonl"), **MULTIPART).suggestions
    assert json.loads(ask(player_of(run, rules=rules), today, **MULTIPART)) == ["tmp12345678.jsonl"]


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("_=1700000000123", "_=1700000099456", "_"),
        ("_=1700000000123", "", "_"),
        ("x=0.123456789012345", "x=0.98765432109876", "x"),
        ("nonce=a", "nonce=b", "nonce"),
        ("request_id=a1b2c3d4", "request_id=9f8e7d6c", "request_id"),
        ("since=1700000000", "since=1700000099", None),
        ("end_timestamp=1700000000", "end_timestamp=1700000099", None),
        ("t=movie", "t=series", None),
        ("id=a1b2c3d4", "id=9f8e7d6c", None),
    ],
)
def test_a_miss_names_a_parameter_that_changes_by_itself(store, old, new, name):
    miss = ask(player_of(write_run(store, "r", [(b"", b"")], url=f"{URL}?{old}")), b"", url=f"{URL}?{new}")
    assert miss.suggestions == ((Rule(RuleKind.IGNORE_QUERY, name),) if name else (),)
