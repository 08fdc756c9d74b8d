import base64
import copy
import gzip
import json
from datetime import UTC, datetime

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from support.cassettes import ANSWER, ASKED, VCRPY, go, har, imported, ruby, vcrpy
from support.playing import ask, player_of
from wiretape_protocols.limits import Limits
from wiretape_protocols.wire.urls import parse_url
from wiretape_replay.matching.miss import Cause, Miss
from wiretape_sharing.formats import placeholders, plain_yaml
from wiretape_sharing.formats.errors import Unreadable
from wiretape_sharing.formats.reading import read
from wiretape_sharing.formats.steps import steps_of
from wiretape_store.step import Origin

OLD_HTTPX = vcrpy()
OLD_HTTPX["interactions"][0]["response"] = {"status_code": 200, "content": ANSWER, "headers": {}}
FORMS = {
    "vcrpy": VCRPY,
    "vcrpy JSON": json.dumps(vcrpy()),
    "vcrpy for httpx": yaml.safe_dump(OLD_HTTPX),
    "Ruby": yaml.safe_dump(ruby()),
    "Go": yaml.safe_dump(go()),
    "HAR": json.dumps(har(), indent=1, ensure_ascii=False),
}


def pairs(**headers):
    return [{"name": name.replace("_", "-"), "value": value} for name, value in headers.items()]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("form", FORMS)
def test_each_format_replays_however_it_was_saved(store, form, encoding):
    run = imported(store, FORMS[form].replace("\n", "\r\n").encode(encoding))
    assert run.step(1).origin is Origin.IMPORTED
    assert ask(player_of(run), {"q": "café"}) == ANSWER.encode()


def test_an_unquoted_header_keeps_its_spelling(store):
    assert imported(store, VCRPY).step(1).response.headers == (("X-Version", "1.10"),)


def test_times_are_the_files_own_or_else_sequential(store):
    document = har(({}, {}), ({}, {"status": 201}))
    document["log"]["entries"][0]["startedDateTime"] = "2025-03-04T09:00:02Z"
    run = imported(store, document)
    assert run.header.started == datetime(2025, 3, 4, 9, tzinfo=UTC)
    assert [(step.response.status, step.started, step.ended) for step in run.steps] == [
        (201, 0, 30_000),
        (200, 2_000_000, 2_030_000),
    ]
    first, second = imported(store, vcrpy(({}, {}), ({}, {})), "v").steps
    assert first.ended < second.started
    assert imported(store, go(), "g").step(1).response.started == 62_500_000


def test_headers_are_made_to_agree_with_the_bytes(store):
    stale = pairs(content_encoding="br", content_length="3", x_amz_crc32="1", connection="x-hop", x_hop="1", via="a\nb")
    run = imported(store, har(({"headers": [{"name": ":path", "value": "/"}]}, {"headers": stale})))
    assert run.step(1).request.headers == (("content-type", "application/json"),)
    assert run.step(1).response.headers == (("content-length", "15"), ("via", "a"), ("via", "b"))


def test_a_gzipped_stream_is_decoded_and_cut_into_its_events(store):
    events = [b"data: 1\n\n", b"data: 22\r\n\r\n", b"data: [DONE]\n\n"]
    packed = gzip.compress(b"".join(events))
    chunks = json.dumps([base64.b64encode(part).decode() for part in (packed[:7], packed[7:])])
    content = {"mimeType": "text/event-stream", "encoding": "base64", "text": chunks}
    run = imported(store, har(({}, {"content": content, "headers": pairs(content_encoding="gzip")})))
    assert [data for _, data in run.step(1).response.body.by_chunk()] == events


@pytest.mark.parametrize(("cut", "why"), [(None, "over the limit"), (20, "cannot be decoded")])
def test_a_body_that_cannot_be_decoded_is_neither_kept_nor_served(store, cut, why):
    response = {"body": {"string": gzip.compress(b"a" * 9999)[:cut]}, "headers": {"Content-Encoding": ["gzip"]}}
    step = imported(store, yaml.safe_dump(vcrpy(({}, response))), limits=Limits(body=9000)).step(1)
    assert why in step.unreplayable
    assert step.response.body.size == 0


@pytest.mark.parametrize(
    "document",
    [
        vcrpy(({"body": None}, {})),
        vcrpy(({"body": "", "headers": {"Content-Length": ["12"]}}, {})),
        vcrpy(({"body": "", "headers": {"Transfer-Encoding": ["chunked"]}}, {})),
        vcrpy(({"body": {"field": "value"}, "headers": {"Content-Type": ["multipart/form-data"]}}, {})),
        vcrpy(({"body": ""}, {"body": {"string": None}})),
        {"http_interactions": vcrpy(({"body": ""}, {"body": {"encoding": "UTF-8"}}))["interactions"]},
        har(({"postData": {"mimeType": "application/json"}}, {})),
        go(body="", content_length=12),
        har(({"postData": {}, "bodySize": 12}, {})),
        har(({"postData": {"mimeType": "multipart/form-data", "params": pairs(file="")}}, {})),
        har(({"postData": {}}, {"content": {"size": 40}})),
        har(({"postData": {}}, {"status": 0})),
    ],
)
def test_what_was_never_kept_answers_no_request(store, document):
    player = player_of(imported(store, document))
    assert isinstance(ask(player, ASKED.encode()), Miss)
    assert ask(player, b"", headers=()).cause is Cause.UNREPLAYABLE


def test_placeholders_are_filled_or_named(store):
    document = vcrpy(({"uri": "https://x.<REGION>.test/a"}, {}), ({"uri": "<API_BASE>/chat"}, {}))
    run = imported(store, document, fill={"<REGION>": "north"})
    assert [step.request.url for step in run.steps] == ["https://x.north.test/a", "http://api-base.invalid/chat"]


@pytest.mark.parametrize(
    "base", ["<API BASE>", "<%= ENV['BASE'] %>", "{{base}}", "${BASE}", "%3CBASE%3E", "https://{{host}}"]
)
def test_any_kind_of_placeholder_may_begin_a_url(store, base):
    document = vcrpy(({"uri": f"{base}/chat"}, {}))
    assert imported(store, document).step(1).request.url.endswith("/chat")
    assert placeholders.left_in(f"{base}/chat") == [base.removeprefix("https://")]
    assert (
        imported(store, document, fill={base: "https://x.test"}, overwrite=True).step(1).request.url
        == "https://x.test/chat"
    )


@pytest.mark.parametrize("url", ["API_BASE/chat", "[BASE]/chat", "https://x.test:<PORT>/chat"])
def test_a_url_that_is_refused_comes_with_a_word_of_fill(store, url):
    with pytest.raises(Unreadable, match="--fill"):
        imported(store, vcrpy(({"uri": url}, {})))


FORM = "application/x-www-form-urlencoded"
VALUE = {"model": "1.10", "n": 1, "top_p": 0.5, "stream": False, "stop": None, "messages": [{"content": "no, café"}]}


@pytest.mark.parametrize("dump", [yaml.safe_dump, json.dumps])
@pytest.mark.parametrize(
    ("value", "stated", "sent", "kind"),
    [
        (VALUE, "", json.dumps(VALUE), "application/json"),
        (VALUE, "application/json", json.dumps(VALUE), "application/json"),
        ([{"a": 1}], "", '[{"a":1}]', "application/json"),
        ([1, 2], "", "[1,2]", "application/json"),
        ({}, "", "{}", "application/json"),
        ({"q": "a b", "n": 1}, FORM, "q=a+b&n=1", FORM),
        ({"grant_type": "client_credentials"}, "", "grant_type=client_credentials", FORM),
    ],
)
def test_the_value_that_aiohttp_was_given_is_the_body(store, dump, value, stated, sent, kind):
    document = vcrpy(({"body": value, "headers": {"Content-Type": [stated]} if stated else {}}, {}))
    player = player_of(imported(store, dump(document)))
    assert ask(player, sent.encode(), headers=(("content-type", kind),)) == ANSWER.encode()


def test_the_first_releases_of_polly_are_read(store):
    kind, packed = ["application/json"], gzip.compress(ANSWER.encode()).hex()
    request = {"method": "GET", "headers": [{"name": "content-type", "value": kind}], "postData": {"mimeType": kind}}
    headers = [{"name": "x-a", "value": ["1", 2]}, {"name": "content-encoding", "value": ["gzip"]}]
    content = {"mimeType": kind, "size": 9, "text": f'["{packed[:8]}","{packed[8:]}"]'}
    run = imported(store, har((request | {"bodySize": 0}, {"headers": headers, "content": content})))
    assert run.step(1).response.headers[:2] == (("x-a", "1"), ("x-a", "2"))
    assert (run.step(1).unreplayable, run.step(1).response.body.read()) == ("", ANSWER.encode())


def test_an_uploaded_file_is_read_as_its_bytes(store):
    upload = "!!python/object/new:_io.BytesIO {state: !!python/tuple [!!binary AP8=, 0, null]}"
    run = imported(store, VCRPY.replace(f"!!python/unicode '{ASKED}'", upload))
    assert run.step(1).request.body.read() == b"\0\xff"


LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
STAIRS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(300))


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (VCRPY + "x: !!python/object/apply:builtins.len [[]]", "line 15: the tag python/object/apply"),
        (VCRPY + "x: !!python/name:builtins.len", "asks for an object"),
        (VCRPY + LAUGHS, "aliases make it"),
        (VCRPY + STAIRS, "nests deeper"),
        (VCRPY + "x: &x [*x]", "refers to itself"),
        (VCRPY + "x: " + "[" * 100_000, "nests deeper|nesting depth"),
        (VCRPY + "x: " + "[" * 201 + "]" * 201, "nests deeper"),
        ('{"interactions": ' + "[" * 100_000, "nests deeper"),
        (VCRPY * 2, "'interactions' twice"),
        (VCRPY + "---\n" + VCRPY, "2 YAML documents"),
        (VCRPY.replace("code: 200", "code: 7"), r"interactions\[0\].response.status.code is not an HTTP status"),
        (json.dumps(har())[:-9], "not valid JSON"),
        ("// note\n" + FORMS["HAR"], "not valid YAML: line .*comments"),
        (VCRPY.replace("    method", "\tmethod"), "line 6: indent with spaces"),
        (VCRPY.replace("method: ", "method:\xa0"), "no-break space"),
        ("900:4:type;4:http;", "cut short"),
    ],
    ids=lambda text: text[-20:],
)
def test_a_bad_file_is_refused_with_its_cause(text, why):
    with pytest.raises(Unreadable, match=why):
        read(text.encode())


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=6)


@given(VALUES)
def test_json_that_was_stored_parsed_keeps_its_value(value):
    assert repr(plain_yaml.typed(plain_yaml.load(yaml.safe_dump(value, sort_keys=False)))) == repr(value)


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def assert_steps_or_a_refusal(data):
    try:
        steps = list(steps_of(read(data).exchanges, 10**6))
    except Unreadable as refusal:
        assert str(refusal)
        return
    for step in steps:
        assert str(parse_url(step.request.url)) == step.request.url
        assert all(sum(chunk.size for chunk in body.chunks) == body.size for body in step.bodies)


@pytest.mark.parametrize("document", [vcrpy(), ruby(), go(), har()], ids=["vcrpy", "Ruby", "Go", "HAR"])
@given(data=st.data(), value=VALUES)
def test_any_value_in_any_field_gives_steps_or_a_refusal(document, data, value):
    document = copy.deepcopy(document)
    found = list(places(document))
    holder, key = found[data.draw(st.integers(0, len(found) - 1))]
    holder[key] = value
    assert_steps_or_a_refusal(json.dumps(document).encode())


@given(
    st.sampled_from([*FORMS.values(), "38:11:client_conn;0:}4:type;4:http;1:a;0:~}"]),
    st.integers(0, 500),
    st.integers(0, 9),
    st.binary(max_size=4),
)
def test_any_damage_gives_steps_or_a_refusal(text, at, lost, noise):
    data = text.encode()
    at %= len(data)
    assert_steps_or_a_refusal(data[:at] + noise + data[at + lost :])
