"""Version 2 of the built-in rules: what they find, what they leave, and what still counts in matching."""

import hashlib
import json
import random
from pathlib import Path
from string import ascii_letters, digits

import pytest

from support.provider import sse
from support.runs import JSON, as_bytes
from support.secrets import KEY
from wiretape_store.redaction import Level, Policy, Redactor, placeholders
from wiretape_store.redaction.body_filter import BodyFilter
from wiretape_store.redaction.rules.rulebook import Verdict
from wiretape_store.redaction.rules.second.cards import verdict_on_card
from wiretape_store.step import Chunk

SCRIPTS = Path(__file__).parents[2] / "scripts"
POLICY = Policy(salt="s")
ONE, OTHER = ("".join(random.Random(seed).choices(ascii_letters + digits, k=32)) for seed in (1, 2))
GOOGLES = "AIza" + ONE + "abc"


def body(value, policy=POLICY):
    return Redactor(policy).body(as_bytes(value), JSON)


def compared(data):
    return placeholders.for_matching(data if isinstance(data, bytes) else data.encode())


@pytest.fixture(scope="module")
def study():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(SCRIPTS)
        from redaction_study import cases, found

        return cases.read_cases(SCRIPTS / "redaction_study" / "seen.yaml", 0), found.is_found


def test_the_labelled_secrets_are_found(study):
    cases, is_found = study
    assert [case.id for case in cases if not is_found(case)] == []


def test_what_is_found_in_a_whole_answer_is_found_in_a_slow_stream(study):
    def left_of(case, size):
        passing = BodyFilter(Redactor(POLICY), (("content-type", "text/event-stream"),), response=True)
        written = b""
        for at in range(0, len(case.text), size):
            passing.feed(event := sse({"delta": {"text": case.text[at : at + size]}}))
            passing.mark(Chunk(len(event), at))
            written += passing.take(final=at + size >= len(case.text))[0]
        text = "".join(json.loads(line[5:])["delta"]["text"] for line in written.splitlines() if line)
        return [secret for secret in case.secrets if secret[:8] in text or secret[-8:] in text]

    cases = [case for case in study[0] if case.via == "tool result" and "\n" in case.text.strip()]
    assert [case.id for case in cases if left_of(case, 9) != left_of(case, len(case.text))] == []


@pytest.mark.parametrize(
    "value",
    [
        {"args": ["-y", "server", "--api-key", "velvet-walnut-9", "--port", "8080"]},
        {"text": '[[index]]\nname = "own"\npassword = "velvet-walnut-9"\nport = "8080"\n'},
    ],
)
def test_a_secret_is_found_after_its_option_in_a_list_and_in_toml_that_begins_like_json(value):
    assert (b"velvet" in body(value), b"8080" in body(value)) == (False, True)


def test_compressed_data_is_left_alone_and_a_key_within_it_is_not():
    noise = b"\0" + hashlib.shake_128(b"noise").digest(12_000_000)
    assert Redactor(POLICY).body(noise + KEY.encode().join([b"\0"] * 2), ()) == noise + b"\0%b\0" % (b"*" * len(KEY))


def test_redacting_again_changes_nothing_and_an_old_run_can_take_the_new_rules(study):
    texts, rng = [case.text for case in study[0]], random.Random(0)
    first, both = Policy(salt="s", rules=(1,)), Policy(salt="s", rules=(1, 2))
    for text in texts + ["\n".join(rng.sample(texts, 3)) for _ in range(100)]:
        sent = {"text": text}
        assert body(body(sent)) == body(sent)
        assert compared(body(body(sent, first), both)) == compared(body(sent, both))


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("TOKEN=§", ONE),
        ("OPENAI_API_KEY_2=§", ONE),
        ("DB_PASSWORD=§", "$ecret9"),
        ("DB_PASSWORD=§", "a&b'c#d"),
        ("DB_PASS=§", "marigold"),
        ('LDAP_PASSWORD="§"', "Maple Otter 4471!"),
        ("create user app identified by '§';", "nutmeg44"),
        ("DB_PASSWORD=§", "test1234"),
        ("DISCORD_TOKEN=§", "aaa111.bbb222.ccc333"),
        ("postgres://app:§@db/x", "secret"),
        ("https://h.example/?api_key=§", "opensesameplease"),
        ('{"token": "§"}', "opaque-login-4711-value"),
        ("db:\n  password: §\n", "velvet-walnut"),
        ('password   = "§"', "nutmeg"),
        ('{"password": "§"}', "Correct horse battery staple"),
        ("Driver={x};UID=sa;PWD={§};", ONE),
        ("kind: Secret\ndata:\n  url: §\n", ONE),
        ('variable "db_password" {\n  type = string\n  default = "§"\n}', ONE),
        ("jwt.sign(payload, '§')", ONE),
        ("Authorization: token §", ONE),
        ("[(b'x-api-key', b'§')]", ONE),
        ('{"headers": {"Cookie": "theme=dark; sid=§"}}', ONE),
        ("Location: https://h.example/cb?code=§&state=a", ONE),
        ("https://mcp.h.example/§/sse", ONE),
        ("docker login -u ci -p § h.example", ONE),
        ("machine h.example login ann password §", "thistle"),
        ("log in with the password for staging: §.", "falcon42"),
        ("\x1b[1mDB_PASSWORD\x1b[0m=§", ONE),
        ('api_key = """§"""', ONE),
        ('<input type="password" name="p" value="§">', "nutmeg44"),
        ("password: §", "bnV0bWVnNDQ="),
        ("password: §", "badger42pass"),
        ('name,password,note\r\nann,§,\r\nbob,"§",new', "nutmeg44"),
        (" id | password \n----+----------\n  1 | §\n(1 row)", "nutmeg44"),
        ("auth:\n  user: ann\n  pass: §\n", "thistle"),
        ("Parameter:\n  Type: SecureString\n  Value: §\n", "thistle"),
        ("the key is sl.§", ONE * 4 + "abcd"),
        ("auth: {\n  user: 'ann',\n  pass: '§'\n}", "wxyz qrst lmno hijk"),
        ("==== Data ====\nKey     Value\n---     -----\nhost    db.internal\nconn    §\n", "nutmeg44"),
        ("apify_api_§ e2b_§ acme_live_§", ONE),
    ],
)
def test_a_secret_goes_from_text(text, secret):
    stored = json.loads(body({"content": text.replace("§", secret)}))["content"]
    assert placeholders.ANY.sub("§".encode(), stored.encode()).count("§".encode()) == text.count("§")
    assert secret.encode() not in placeholders.ANY.sub(b"", stored.encode())


@pytest.mark.parametrize(
    "value",
    [
        "y = x@self.weight + weights@inputs.data + self.w@batch.features + q@k.mT",
        "apiKey: base64Key, token = self.oauth2Token, password: string;\npassword = value\nsecret=sha256Hex(x)",
        "{'password': 'This field is required.'}",
        {"password": ["This field is required."], "api_key": "${API_KEY}", "apiKey": "YOUR_API_KEY"},
        {"en": {"password": "Password"}, "de": {"newPassword": "Neues Passwort"}, "ja": {"password": "パスワード"}},
        'api_key: "${API_KEY}"\npassword: "{{ vault_password }}"\nTOKEN=$(cat t)\nDB_PASSWORD=$DB_PASS\nPWD=/srv/app',
        'password = input("Password: ").strip() + "x"\npassword = "changeme"\nAPI_KEY=your-key-here',
        "POSTGRES_USER=shop\nuser: airflow\npassword: airflow\npostgres://user:password@host/db",
        "MAX_TOKEN=10000000 git switch sk-1234-fix-login-redirect; hf_hub_download_with_progress",
        "mkdir -p build/out; docker run -p 8080:80 -u 1000:1000 x; ls -a folder; Pass *None* to skip",
        {"secret": "prod/db/primary", "key": "PLATFORM-10231", "token": "ETH", "pass": "true"},
        {"nextPageToken": ONE, "idempotency_key": ONE, "prompt_cache_key": ONE, "public_key": ONE, "id": ONE},
        {"signature": ONE * 9, "thoughtSignature": ONE * 9, "encrypted_content": "gAAAAAB" + ONE * 9},
        {"logprobs": [{"token": " internationalization"}, {"token": "_HTTPXMLRequest"}], "token": "0x" + "1f" * 20},
        {"audio": "EAAAAP//AAABAAAA" * 4, "item": "fc_" + "0a1b" * 12, "refund": "re_" + ONE[:24]},
        f"commit {'3f2a9c1b' * 5}\nhttps://github.com/a/mcp/commit/{'3f2a9c1b' * 5}\nCookie: theme=dark",
    ],
    ids=range(16),
)
def test_what_is_no_secret_stays(value):
    assert json.loads(body({"content": value})) == {"content": value}


@pytest.mark.parametrize(
    "line",
    [
        "address: fdfe:9042:c53d:0:250:56ff:fea2:5143",
        'a property identified by "alternative"',
        "Buffer.from(password, 'base64')",
        ".password:hover{color:red}",
        '{"pbkdf2-password": "1.2.1", "generate-password": "^1.7.0"}',
        "| name | password |\n| kind | oauth2 |\n",
        "connect(host,password,\n        port2,timeout2,\n)",
        'password: "WrongPassword@123"',
        'password: "yyyy"',
        "https://foo001:bar002@foo.bar/files",
        "password: cGFzc3dvcmQ=",
        "Authorization: Basic Zm9vOmJhcg==",
        "password_label: UmVzZXQgUGFzc3dvcmQ=",
        "postgresql://scott:tiger@localhost/test",
        '"Postman-Token": "60d4d786-60bf-4ba5-bcde-5a00ac688041"',
    ],
)
def test_a_line_that_only_resembles_a_login_stays(line):
    assert json.loads(body({"content": line})) == {"content": line}


@pytest.mark.parametrize(
    ("template", "one", "other"),
    [
        ("?key=§", "PLATFORM-10231", "PLATFORM-10232"),
        ("?key=§", "users/alice/notes", "users/bob/notes"),
        ("?has_password=§", "true", "false"),
        ("?show_api_key=§", "1", "0"),
        ("?secret=§", "prod", "staging"),
        *((template, ONE, OTHER) for template in ("?key=§", "?token=§", "?code=§", "?signature=§", "/mcp/§")),
    ],
)
def test_a_guess_in_a_url_counts(template, one, other):
    urls = [Redactor(POLICY).url("https://h.example/x" + template.replace("§", each)) for each in (one, other)]
    assert compared(urls[0]) != compared(urls[1])
    assert ONE not in urls[0]


@pytest.mark.parametrize("name", ["x-project-key", "x-tenant-key", "x-document-key", "x-resume-token"])
@pytest.mark.parametrize("pair", [("PLATFORM", "BILLING"), (ONE, OTHER)])
def test_a_guess_in_a_header_counts(name, pair):
    one, other = (Redactor(POLICY).headers(((name, value),))[0][1] for value in pair)
    assert "redacted" in one
    assert compared(one) != compared(other)


@pytest.mark.parametrize("template", ['{"token": "§"}', '{"project_key": "§"}', '["SIGNING=1 AZURE_OPENAI_KEY=§"]'])
def test_a_guess_in_a_body_counts(template):
    one, other = (body(template.replace("§", each).encode()) for each in (ONE, OTHER))
    assert ONE.encode() not in one
    assert compared(one) != compared(other)


@pytest.mark.parametrize("dummy", ["dummy", "x", "sk-test", "REDACTED", OTHER])
def test_any_dummy_stands_for_what_is_plainly_a_credential(dummy):
    def request(key, google):
        redactor = Redactor(POLICY)
        names = ("authorization", "x-api-key", "x-goog-api-key", "x-figma-token", "ocp-apim-subscription-key")
        urls = (
            f"https://generativelanguage.googleapis.com/v1/x?key={google}",
            f"https://h.example/?api_key={key}",
            f"https://hooks.slack.com/services/T1/B1/{key}",
        )
        parts = [
            *(value for _, value in redactor.headers(tuple((name, key) for name in names))),
            *map(redactor.url, urls),
        ]
        return [*map(compared, parts), compared(redactor.body(as_bytes({"api_key": key}), JSON))]

    assert request(KEY, GOOGLES) == request(dummy, dummy)


def test_a_cookie_is_hunted_only_if_it_is_a_sessions_and_a_plain_one_stays():
    redactor = Redactor(POLICY)
    cookies = ("last_page=/products/blue-widget", "currency=EUR", f"cart={ONE}", f"sessionid={OTHER}")
    stored = [value for _, value in redactor.headers(tuple(("set-cookie", cookie) for cookie in cookies))]
    assert stored == [*cookies[:2], "cart=[redacted:credential]", "sessionid=[redacted:credential:2]"]
    page = redactor.text(f"/products/blue-widget /carts/{ONE} {OTHER}")
    assert page == f"/products/blue-widget /carts/{ONE} [redacted:credential:2]"


def test_a_likely_secret_from_an_answer_has_its_placeholder_where_the_agent_passes_it_on():
    redactor = Redactor(POLICY)
    served = json.loads(redactor.body(as_bytes({"token": ONE}), JSON, response=True))["token"]
    assert compared(redactor.url(f"https://h.example/jobs/{ONE}/log")) == compared(
        f"https://h.example/jobs/{served}/log"
    )
    assert json.loads(redactor.body(as_bytes({"source": ONE}), JSON)) == {"source": served}


def test_secrets_between_and_after_media_are_found():
    image = ONE * 1000
    stored = body([KEY, image, f"TOKEN={OTHER}", image, f"{image} {GOOGLES}"])
    assert json.loads(placeholders.ANY.sub(b"_", stored)) == ["_", image, "TOKEN=_", image, f"{image} _"]


@pytest.mark.parametrize("between", [",", "\t2026-01-01\t", '", "'])
def test_the_secret_key_goes_with_the_id_of_awss_that_it_follows(between):
    stored = body({"content": f"AKIA{ONE[:16].upper()}{between}{OTHER}/{ONE[:7]}\n"})
    assert json.loads(placeholders.ANY.sub(b"_", stored)) == {"content": f"_{between}_\n"}


def test_a_vaults_json_still_parses():
    answer = json.loads(body({"SecretString": json.dumps({"stripe": "a b", "port": 5432})}))
    assert json.loads(answer["SecretString"]) == {"stripe": "[redacted:credential]", "port": 5432}


def test_paths_and_commands_are_cleaned_at_every_level():
    redactor = Redactor(Policy(Level.OFF, salt="s"))
    assert ONE not in redactor.url(f"https://discord.com/api/webhooks/1/{ONE}?wait=true")
    assert redactor.command(("sshpass", "-p", "tr0ub4dor", "ssh", "-p", "22")) == (
        *("sshpass", "-p", "[redacted:credential:2]", "ssh", "-p", "22"),
    )


def test_only_a_published_test_card_gets_a_whole_tag():
    published = (b"4242 4242 4242 4242", b"4000000000009995", b"6011981111111113", b"378282246310005")
    assert {verdict_on_card(number) for number in published} == {Verdict.PRIVATE}
    assert verdict_on_card(b"4716 3820 5917 2648") is Verdict.GUESSABLE
