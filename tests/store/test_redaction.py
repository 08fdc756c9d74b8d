"""What redaction takes out, and what it leaves."""

import base64
import json
import random
import tempfile
import zlib
from dataclasses import replace
from urllib.parse import quote, urlencode

import pytest
from botocore.eventstream import EventStreamBuffer
from hypothesis import given
from hypothesis import strategies as st

from support.provider import anthropic_events, openai_events, sse
from support.runs import JSON, URL, as_bytes, write_run
from support.secrets import CARD, EMAIL, JWT, KEY, PEM, aws_event
from wiretape_protocols.errors import UsageError
from wiretape_store.redaction import Level, Policy, Redactor, detector, placeholders
from wiretape_store.redaction.body_filter import BodyFilter
from wiretape_store.step import Chunk
from wiretape_store.store import Store

STANDARD = Policy(salt="s")
STRICT = Policy(Level.STRICT, salt="s")
EVENTS = (("content-type", "text/event-stream"),)
AWS = (("content-type", "application/vnd.amazon.eventstream"),)
FORM = (("content-type", "application/x-www-form-urlencoded"),)


def untagged(data):
    return placeholders.ANY.sub(rb"<\1>", data)


def redact(value, policy=STANDARD, headers=JSON):
    once = Redactor(policy).body(as_bytes(value), headers)
    assert Redactor(policy).body(once, headers) == once
    return untagged(once) if isinstance(value, bytes) else json.loads(untagged(once))


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        (f"use {KEY}.", "use <api_key>."),
        ("AIza" + "Ab3-" * 9, "<api_key>"),
        ("id AKIA" + "A1" * 8, "id <api_key>"),
        ("ghp_" + "a1" * 18, "<api_key>"),
        (f"t={JWT};", "t=<jwt>;"),
        ("Authorization: Bearer 0123456789abcdef!", "Authorization: Bearer <bearer_token>!"),
        (f"a\n{PEM}\nb", "a\n<private_key>\nb"),
        ("postgres://ann:hunter2@db.example.com/x", "postgres://ann:<credential>@db.example.com/x"),
        ("A=1\nDB_PASSWORD=hunter22\n", "A=1\nDB_PASSWORD=<credential>\n"),
        ('it said {"password": "a \\"b"} to me', 'it said {"password": "<likely_secret>"} to me'),
        (f"To:\n{EMAIL}.", "To:\n<email>."),
        (f"'{EMAIL}', josé.o'neil+a@example.co.uk", "'<email>', <email>"),
        (f"https://h/?to=x%20{quote(EMAIL)}", "https://h/?to=x%20<email>"),
        (f"{CARD}, 4111-1111-1111-1111 or 378282246310005.", "<credit_card>, <credit_card> or <credit_card>."),
        ("<SecretAccessKey>aB3/dEf9xQ</SecretAccessKey>", "<SecretAccessKey><credential></SecretAccessKey>"),
        (f"\x1b[32m{KEY}\x1b[0m \x1b[1m{EMAIL}", "\x1b[32m<api_key>\x1b[0m \x1b[1m<email>"),
        ("".join(f"  {n}\t{line}\n" for n, line in enumerate(PEM.split("\n"))), "  0\t<private_key>\n"),
        ("  3\tDB_PASSWORD=Sup3r$ecret # prod", "  3\tDB_PASSWORD=<credential> # prod"),
        (
            "aws_secret_access_key = ab1/cdefgh; password: yaml12345x",
            "aws_secret_access_key = <credential>; password: <credential>",
        ),
        ("postgres://u:p@ss0rd@db.example.com/x", "postgres://u:<credential>@db.example.com/x"),
        (
            f"/a/rather/long/path/that/goes/on/and/on/for/quite/some/time/{KEY}",
            "/a/rather/long/path/that/goes/on/and/on/for/quite/some/time/<api_key>",
        ),
        (f"2024 {CARD} 123", "2024 <credit_card> 123"),
    ],
)
def test_what_is_taken_out_of_text(text, clean):
    assert redact({"content": text}) == {"content": clean}
    assert redact(f"note: {text}".encode() if "\n" in text else text.encode(), headers=()).endswith(clean.encode())


@pytest.mark.parametrize(
    "value",
    [
        "react@18.2.0 @scope/pkg@1.0.0-beta.rc logo@2x.png git@github.com:a/b.git",
        "+@pytest.mark.slow\n@app.route x = a@b.dot(c)",
        "task-0123456789abcdefghijklmn sk-learn-pipeline-tutorial-notebook Bearer YOUR_ACCESS_TOKEN_HERE",
        "call_4242424242424242 0.4242424242424242 4242424242424241 1700000000000 1234567812345670",
        "2026-04-12T10:00:00.123+02:00 v1.2.3.4 127.0.0.1 a[1::2] std::fee 12:34:56 Chrome/120.0.0.0 +0.12345678",
        "API_KEY=os.environ['A']\npassword = input()\nhttps://ann:$PASSWORD@db/",
        "y = W@x.data; q@k.mT; a/b@main.yml; CSRF_TOKEN=settings.csrf_token; Bearer authentication/authorization",
        "f(password=password, api_key=args.api_key); api_key: SecretStr; max_tokens=40960000; password = getpass2()",
        {"id": "4242424242424242", "amount": 4242424242424242, "max_tokens": 5, "has_password": "yes"},
        {"logprobs": [{"token": "Hello there"}], "next_page_token": "CiAKGjBpNDd2Nmp2Zml2cXRwYjBpOXA"},
        {"properties": {"password": {"type": "string", "description": "The password"}}, "required": ["password"]},
        {"assertion": "the sky is blue", "password": "", "api_key": None},
        {"signature": base64.urlsafe_b64encode(random.Random(1).randbytes(600)).decode() + "-" + KEY},
        {"data": base64.b64encode(random.Random(2).randbytes(3_000_000)).decode()},
        {"embedding": [random.Random(3).random() * n for n in range(3000)]},
    ],
    ids=range(15),
)
def test_no_collateral_damage(value):
    assert redact({"content": value}, STRICT) == {"content": value}


def test_each_level_adds_to_the_one_before():
    text = [KEY, EMAIL, CARD, "+1 (415) 555-0132", "415-555-0132", "203.0.113.9", "2001:db8::8a2e:7334"]
    gone = ["<api_key>", "<email>", "<credit_card>", "<phone>", "<phone>", "<ip_address>", "<ip_address>"]
    for level, count in zip(Level, (0, 1, 3, 7), strict=True):
        assert redact(text, Policy(level, salt="s")) == gone[:count] + text[count:]


def test_credential_fields_go_whole_and_keep_their_types():
    document = {"accessToken": "a b", "db_password": 1234, "client_secret": {"value": "x", "expires_at": 5}, EMAIL: 1}
    clean = {
        "accessToken": "<credential>",
        "db_password": 0,
        "client_secret": {"value": "<credential>", "expires_at": 5},
    }
    assert redact(document) == clean | {"<email>": 1}
    assert json.loads(redact([json.dumps(document)])[0]) == clean | {"<email>": 1}
    form = urlencode({"grant_type": "x y", "assertion": JWT, "password": "a&b", "note": f"pay {CARD}"}).encode()
    assert redact(form, headers=FORM) == b"grant_type=x+y&assertion=<jwt>&password=<credential>&note=pay+<credit_card>"


def test_only_text_parts_of_a_multipart_body_change_in_length():
    def body(*parts):
        head = b'--b\r\nContent-Disposition: form-data; name="%b"\r\n\r\n%b\r\n'
        return b"".join(head % part for part in zip((b"to", b"password", b"file"), parts, strict=True)) + b"--b--\r\n"

    headers = (("content-type", "multipart/form-data; boundary=b"),)
    clean = body(b"<email>", b"<credential>", b"\0 " + b"*" * len(KEY) + b" a@b.cd")
    assert redact(body(EMAIL.encode(), b"pw", f"\0 {KEY} a@b.cd".encode()), headers=headers) == clean


def test_users_add_patterns_keys_paths_and_a_keep_list():
    patterns = (r"staff (?P<employee>E\d+)", r"^ACME.*", r"(?P<secret>pin-\d+)")
    policy = Policy(Level.STANDARD, patterns, ("Tenant",), ("$.user.*",), ("*@EXAMPLE.org", "$.from"), "s")
    document = {"a": "staff E17, pin-1", "b": 'ACME "x"', "n": 1, "tenant": "t", "user": {"name": "Ann", "age": 3}}
    clean = {"a": "staff <employee>, <secret>", "b": "<pattern>", "n": 1, "tenant": "<credential>"}
    kept = {"to": "help@example.org", "from": [EMAIL]}
    assert redact(document | kept, policy) == clean | {"user": {"name": "<path>", "age": 0}} | kept
    assert Redactor(policy).headers((("Tenant", "t"),)) == (("Tenant", "[redacted:credential]"),)
    for wrong in (Policy(patterns=("(?<=a)b",)), Policy(paths=("user.name",))):
        with pytest.raises(UsageError):
            Redactor(wrong)


def test_a_tag_tells_people_apart_and_depends_on_the_salt_and_the_key(monkeypatch):
    def tags(policy):
        return json.loads(Redactor(policy).body(as_bytes([EMAIL, "bo@example.com", EMAIL]), JSON))

    one, other, again = tags(STANDARD)
    assert one == again != other
    assert len(one) == len("[redacted:email:]") + 16
    monkeypatch.setenv("WIRETAPE_TAG_KEY", "k")
    assert tags(STANDARD)[0] == one
    assert len({one, tags(replace(STANDARD, salt="t"))[0], tags(STANDARD.salted("s"))[0]}) == 3


def through_filter(chunks, headers, policy=STANDARD):
    """As the recorder does it at its most hurried: writing after every chunk."""
    passing, written = BodyFilter(Redactor(policy), headers, response=True), []
    for number, chunk in enumerate([*chunks, b""]):
        passing.feed(chunk)
        passing.mark(Chunk(len(chunk), number))
        data, marks, _ = passing.take(final=not chunk)
        assert sum(mark.size for mark in marks) == len(data)
        written.append(data)
    return written


def tool_call_events(parts):
    return [sse({"choices": [{"delta": {"tool_calls": [{"index": 0, "function": {"arguments": p}}]}}]}) for p in parts]


def responses_events(parts):
    deltas = [{"type": "response.output_text.delta", "item_id": "i", "delta": part} for part in parts]
    return [sse(event) for event in [*deltas, {"type": "response.output_text.done", "text": "".join(parts)}]]


def converse_events(parts):
    return [aws_event(as_bytes({"contentBlockIndex": 0, "delta": {"text": part}})) for part in parts]


def invoke_events(parts):
    inner = [as_bytes({"type": "content_block_delta", "delta": {"text": part}}) for part in parts]
    return [aws_event(as_bytes({"bytes": base64.b64encode(event).decode()})) for event in inner]


def ollama_events(parts):
    return [as_bytes({"message": {"content": part}, "done": False}) + b"\n" for part in parts]


def a2a_events(parts):
    return [sse({"jsonrpc": "2.0", "result": {"append": True, "artifact": {"parts": [{"text": p}]}}}) for p in parts]


def gemini_list(parts):
    items = [as_bytes({"candidates": [{"content": {"parts": [{"text": part}]}}]}) for part in parts]
    return [b"[" + b",".join(items) + b"]"]


STREAMS = [
    (a2a_events, EVENTS, "text"),
    (gemini_list, JSON, "text"),
    (openai_events, EVENTS, "content"),
    (anthropic_events, EVENTS, "text"),
    (tool_call_events, EVENTS, "arguments"),
    (responses_events, EVENTS, "delta"),
    (converse_events, AWS, "text"),
    (invoke_events, AWS, "text"),
    (ollama_events, (("content-type", "application/x-ndjson"),), "content"),
    (ollama_events, JSON, "content"),
]


def text_of(stream, headers, key):
    """Read as a client would; botocore checks the checksums."""
    if headers == AWS:
        buffer = EventStreamBuffer()
        buffer.add_data(stream)
        payloads = [json.loads(message.payload) for message in buffer]
        lines = [base64.b64decode(event["bytes"]) if "bytes" in event else as_bytes(event) for event in payloads]
    else:
        lines = [line.removeprefix(b"data: ") for line in stream.split(b"\n") if b"{" in line]
    found = []
    for line in lines:
        json.loads(line, object_hook=lambda event: found.append(event.get(key)))
    return "".join(part for part in found if isinstance(part, str))


def cut_up(data, rng, most):
    while data:
        size = rng.randint(1, most)
        yield data[:size]
        data = data[size:]


PLANTS = [KEY, EMAIL, CARD, JWT, JWT.replace(".", "Ab0" * 300 + ".", 1), PEM, "Bearer 0123456789abcdefXYZ"]
FILLER = ["word", "é€😀", 'a "quote"', "line\nbreak", "back\\ slash", "many words here " * 30]
texts = st.lists(st.sampled_from(PLANTS + FILLER), min_size=1, max_size=6).map(" ; ".join)


@given(texts, st.sampled_from(STREAMS), st.integers(), st.booleans())
def test_a_stream_is_redacted_as_its_whole_text_would_be_however_it_is_split(text, stream, seed, as_json):
    events, headers, key = stream
    rng = random.Random(seed)
    text = json.dumps({"note": text, "password": "a b c d e f g h i j k"}) if as_json else text
    wire = b"".join(events(list(cut_up(text, rng, rng.choice([2, 9, 60])))))
    stored = b"".join(through_filter(list(cut_up(wire, rng, 400)), headers))
    assert text_of(stored, headers, key) == json.loads(Redactor(STANDARD).body(as_bytes([text]), JSON))[0]


def test_a_long_stream_is_written_as_it_goes():
    written = through_filter(openai_events([f" word{n}" for n in range(100)]), EVENTS)
    assert sum(map(bool, written)) > 80


def test_interleaved_texts_are_not_mixed():
    parts = [(0, "ann@exa"), (1, "bo@exa"), (0, "mple.com"), (1, "mple.org")]
    events = [sse({"choices": [{"index": index, "delta": {"content": text}}]}) for index, text in parts]
    assert text_of(untagged(b"".join(through_filter(events, EVENTS))), EVENTS, "content") == "<email><email>"


def spell(text, how):
    """A body that holds the text, and its headers."""
    if how == "escaped":
        return ('["' + "".join(f"\\u{ord(char):04x}" if char < "€" else char for char in text) + '"]').encode(), JSON
    if how == "slashes":
        return as_bytes({"a": text}).replace(b"/", b"\\/"), JSON
    if how == "nested":
        return as_bytes({"arguments": json.dumps({"inner": json.dumps([text])})}), JSON
    if how == "quoted":
        return as_bytes({"output": "It said " + json.dumps({"a": text})}), JSON
    if how == "large":
        return as_bytes({"a": "filler text " * 2000 + text}), JSON
    if how == "form":
        return urlencode({"a": text}).encode(), FORM
    if how == "gzip":
        return zlib.compress(text.encode(), wbits=31), (("content-encoding", "gzip"),)
    part = b'--b\r\nContent-Disposition: form-data; name="a"\r\n\r\n%b\r\n--b--\r\n' % text.encode()
    return (part, (("content-type", "multipart/form-data; boundary=b"),)) if how == "multipart" else (text.encode(), ())


spellings = st.sampled_from(["escaped", "slashes", "nested", "quoted", "large", "form", "gzip", "multipart", "plain"])
OPAQUE = "Zq9/opaque+value/0123456789=="
TELLTALES = [KEY[-16:], EMAIL.partition("@")[0], CARD[:4], JWT[-16:], PEM.split("\n")[1][:16], "abcdefXYZ", "opaque"]


@given(texts, spellings, spellings, st.integers())
def test_no_planted_secret_is_in_any_stored_byte(text, asked_as, answered_as, seed):
    text += " " + OPAQUE
    (request, headers), (response, response_headers) = spell(text, asked_as), spell(text, answered_as)
    first = {
        "headers": (*headers, ("x-note", text.encode().decode("latin-1"))),
        "response_headers": response_headers,
        "url": f"{URL}/{quote(text)}?{urlencode({'q': text})}",
    }
    chunks = tuple(cut_up(response, random.Random(seed), 5000))
    with tempfile.TemporaryDirectory() as folder:
        store = Store(folder)
        later = {"headers": (("authorization", f"Bearer {OPAQUE}"),)}
        run = write_run(store, "r", [(request, chunks, first), (b"", b"", later)], policy=STANDARD)
        seen = [path.read_bytes() for path in store.root.rglob("*.jsonl")] + [*map(store.objects.get, store.objects)]
        assert len(seen) + 1 == sum(path.is_file() for path in store.root.rglob("*"))
        seen += [
            body.read().decode("unicode_escape").encode()
            for body in run.steps[0].bodies
            if answered_as == "escaped" == asked_as
        ]
    assert [tale for tale in TELLTALES if tale != CARD[:4] and tale.encode() in b"".join(seen)] == []
    assert not any(CARD.replace(" ", gap).encode() in b"".join(seen) for gap in (" ", "+", "%20"))


@given(st.integers(), spellings.filter(lambda how: how != "gzip"))
def test_a_body_that_comes_in_parts_is_redacted_as_it_would_be_whole(seed, how):
    rng = random.Random(seed)
    words = rng.choices([*PLANTS, *FILLER, "QUJD" * 9000], k=rng.choice([3, 40]))
    data, headers = spell(" ; ".join(words), how)
    parts = list(cut_up(data, rng, max(50, len(data) // 5)))
    # Past a cut in a long string, a key is seen with its escapes on, and so gets another number.
    whole = Redactor(STANDARD).body(data, headers, response=True)
    assert untagged(b"".join(through_filter(parts, headers))) == untagged(whole)


@given(st.integers())
def test_a_resent_conversation_is_redacted_as_a_new_one_would_be(seed):
    rng, redactor = random.Random(seed), Redactor(STANDARD)
    messages = [{"content": "filler " * 5000}]
    for _ in range(8):
        message = rng.choice([{"content": rng.choice(PLANTS + FILLER)}, {"password": "p"}, {"n": "cold " * 600}])
        messages.insert(rng.choice([len(messages), rng.randrange(len(messages))]), message)
        body = as_bytes({"messages": messages, "user": rng.choice(["u", EMAIL])})
        assert redactor.body_edits(body, JSON) == Redactor(STANDARD, made=redactor.placeholders).body_edits(body, JSON)


def test_a_resent_conversation_is_not_scanned_from_its_start(monkeypatch):
    scanned, search = [], detector._span

    def counting(pattern, data, start, limit=None):
        found = search(pattern, data, start, limit)
        scanned.append((len(data) if found[1] < 0 else found[1]) - start)
        return found

    monkeypatch.setattr(detector, "_span", counting)
    redactor, messages = Redactor(STANDARD), [{"content": "filler " * 6000}]
    for turn in range(100):
        messages.append({"content": "words " * 500 + EMAIL * (turn % 9 == 0)})
        redactor.body(body := as_bytes({"messages": messages}), JSON)
    assert sum(scanned) < 4 * len(body)


@given(
    st.lists(
        st.sampled_from(
            [
                b'"',
                b"\\",
                b"{",
                b"[",
                b"}",
                b"]",
                b":",
                b",",
                b"\n\n",
                b'"password"',
                b"1",
                b"%",
                b"data: ",
                b'"text":',
                b"\r\n--b",
                b"\r\n\r\n",
                EMAIL.encode(),
            ]
        )
        | st.binary(max_size=5).filter(bool)
    ),
    st.sampled_from([JSON, EVENTS, AWS, FORM, (), (("content-type", "application/grpc"),), spell("", "multipart")[1]]),
)
def test_any_bytes_pass_through_and_change_only_where_something_is_found(parts, headers):
    whole, stored = b"".join(parts), b"".join(through_filter(parts, headers))
    assert stored == whole or b"@" in whole or b"password" in whole


@pytest.mark.parametrize(
    ("body", "media"),
    [
        ("code=Zk81mQ0pW7&state=kept&grant_type=authorization_code", "application/x-www-form-urlencoded"),
        ('{"grant_type": "authorization_code", "state": "kept", "code": "Zk81mQ0pW7"}', "application/json"),
        (
            '[{"name": "Cookie", "value": "a=1; sid=Zk81mQ0pW7"}, {"name": "Accept", "value": "kept"}]',
            "application/json",
        ),
        ('[{"Name": "DB_PASSWORD", "Type": "kept", "Value": "Zk81mQ0pW7"}]', "application/json"),
        (json.dumps({"har": '{"key": "x-api-key", "value": "Zk81mQ0pW7"}', "value": "kept"}), "application/json"),
        ('[{"name": "cookie"}, {"value": "kept"}, {"code": "kept"}, {"password": "Zk81mQ0pW7"}]', "application/json"),
    ],
)
def test_a_credential_is_known_by_the_field_beside_it(store, body, media):
    run = write_run(store, "r", [(body.encode(), b"")], headers=[("content-type", media)])
    stored = run.step(1).request.body.read().decode()
    assert ("Zk81mQ0pW7" in stored, stored.count("kept")) == (False, body.count("kept"))
