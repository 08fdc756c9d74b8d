import pytest

from wiretape_store.redaction.credentials import Cleaner
from wiretape_store.redaction.rules import rulebook

GONE = "[redacted:credential]"
IN_URL = "%5Bredacted%3Acredential%5D"


@pytest.fixture(params=[1, 2])
def cleaner(request):
    return Cleaner([rulebook(request.param)])


@pytest.mark.parametrize(
    "name",
    [
        "Authorization",
        "proxy-authorization",
        "X-Api-Key",
        "api-key",
        "x-goog-api-key",
        "xi-api-key",
        "X-Amz-Security-Token",
        "apikey",
        "Ocp-Apim-Subscription-Key",
        "cf-aig-authorization",
        "Helicone-Auth",
        "x-portkey-virtual-key",
        "X-Subscription-Token",
        "PRIVATE-TOKEN",
        "cf-access-client-secret",
        "X-Vault-Token",
        "x-auth-token",
        "DD-APPLICATION-KEY",
        "x-amz-s3session-token",
        "x-amz-server-side-encryption-customer-key",
        "X-Algolia-API-Key",
        "x-bf-vk",
        "X-Weaviate-Api-Key",
    ],
)
def test_a_providers_key_header_is_taken_out(cleaner, name):
    assert cleaner.header(name, "abc") == GONE


@pytest.mark.parametrize(
    "name",
    [
        "Idempotency-Key",
        "x-ratelimit-remaining-tokens",
        "Sec-WebSocket-Key",
        "www-authenticate",
        "x-next-page-token",
        "access-control-allow-credentials",
        "mcp-session-id",
        "x-request-id",
        "x-ms-documentdb-partitionkey",
    ],
)
def test_a_header_that_only_sounds_like_one_stays(cleaner, name):
    assert cleaner.header(name, "abc") == "abc"


@pytest.mark.parametrize(
    ("name", "value", "clean"),
    [
        ("Authorization", "Bearer abc", f"Bearer {GONE}"),
        ("Cookie", "a=1; b=2==; c=", f"a={GONE}; b={GONE}; c="),
        ("Set-Cookie", "id=abc; Path=/; HttpOnly", f"id={GONE}; Path=/; HttpOnly"),
        ("Set-Cookie", "id=; Max-Age=0", "id=; Max-Age=0"),
        ("Location", "https://h/x?a=1&X-Amz-Signature=f0", f"https://h/x?a=1&X-Amz-Signature={IN_URL}"),
        ("Location", "https://h/cb#access_token=abc", f"https://h/cb#access_token={IN_URL}"),
        ("Referer", "https://ann:pw@h/", f"https://ann:{IN_URL}@h/"),
        (
            "Sec-WebSocket-Protocol",
            "realtime, openai-insecure-api-key.abc",
            f"realtime, openai-insecure-api-key.{GONE}",
        ),
    ],
)
def test_only_the_credential_within_a_value_goes(cleaner, name, value, clean):
    assert cleaner.header(name, value) == clean
    assert cleaner.header(name, clean) == clean


@pytest.mark.parametrize("query", ["key=color", "page_token=abcdefghijklmnop12", "pageToken=abcdefghijklmnop1", "q=a"])
def test_an_ordinary_parameter_stays(cleaner, query):
    assert cleaner.url(f"https://h/?{query}") == f"https://h/?{query}"


@pytest.mark.parametrize(
    "command",
    [
        ["curl", "-H", "x-api-key: hunter2"],
        ["curl", "-Hx-api-key:hunter2"],
        ["curl", "--header=Authorization: Bearer hunter2"],
        ["curl", "-u", "ann:hunter2"],
        ["curl", "-b", "id=hunter2"],
        ["curl", "https://ann:hunter2@h/?api_key=hunter2"],
        ["sh", "-c", "curl -H 'Cookie: id=hunter2' -u ann:hunter2 \"https://h/?apikey=hunter2\""],
        ["agent", "--api-key", "hunter2", "--openai-token=hunter2"],
        ["env", "OPENAI_API_KEY=hunter2", "agent"],
    ],
)
def test_a_credential_in_a_command_line_goes(cleaner, command):
    assert "hunter2" not in " ".join(cleaner.command(command))


def test_the_rest_of_a_command_line_stays(cleaner):
    command = ["sh", "-c", 'python -u a.py --max-tokens 5 -H "Authorization: Bearer $KEY"', "--key", "--x", "a=b"]
    assert cleaner.command(command) == command
