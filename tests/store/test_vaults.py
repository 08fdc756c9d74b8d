"""What secret stores answer is redacted, though no field's name says that it holds a secret."""

import json

import pytest

from support.runs import JSON, as_bytes
from wiretape_store.redaction import Policy, Redactor, placeholders

SECRET = "maple7otter"
IN_A_VAULT = {"request_id": "a1", "lease_duration": 0}
AZURES_ID = "https://shop.vault.azure.net/secrets/db/0a1b"
ANSWERS = {
    "google": {"name": "projects/1/secrets/db/versions/1", "payload": {"data": SECRET}},
    "google, sent": {"payload": {"data": SECRET, "dataCrc32c": "12"}},
    "azure": {"value": SECRET, "contentType": "text/plain", "id": AZURES_ID},
    "azure's cli": {"id": AZURES_ID, "tags": {"value": "another"}, "value": SECRET},
    "ssm": {"Parameters": [{"Value": SECRET, "Type": "SecureString"}, {"Type": "String", "Value": "eu-west-1"}]},
    "kms": {"KeyId": "alias/shop", "Plaintext": SECRET},
    "kubernetes": {"data": {"conn": SECRET, "username": "c2hvcC1hcHA="}, "kind": "Secret"},
    "kubernetes list": {"kind": "SecretList", "items": [{"metadata": {"name": "shop-db"}, "data": {"url": SECRET}}]},
    "kubectl": {"items": [{"data": {"a": SECRET}, "kind": "Secret"}, {"data": {"a": "plain7"}, "kind": "ConfigMap"}]},
    "vault 1": IN_A_VAULT | {"data": {"conn": SECRET, "host": "db.internal", "keys": ["first-one"]}},
    "vault 2": IN_A_VAULT | {"data": {"data": {"conn": SECRET}, "metadata": {"created": "2026-01-01"}}},
    "doppler": {"secrets": {"STRIPE": {"raw": SECRET, "computed": SECRET, "note": "billing"}}},
    "1password": {"fields": [{"type": "CONCEALED", "value": SECRET}, {"type": "STRING", "value": "shop-db"}]},
    "oracle": {"secretBundleContent": {"contentType": "BASE64", "content": SECRET}},
    "terraform": {"conn": {"sensitive": True, "type": "string", "value": SECRET}},
    "nodemailer": {"auth": {"user": "alerts", "pass": SECRET}},
}
WRITTEN = {
    "answer": lambda value: value,
    "result as an object": lambda value: {"contents": [{"functionResponse": {"response": value}}]},
    "result": lambda value: {"content": json.dumps(value, indent=2)},
    "after prose": lambda value: {"content": f"It's done. Output:\n{json.dumps(value)}"},
    "cut short": lambda value: {"content": json.dumps(value).rstrip("}]")},
    "by python": lambda value: {"content": str(value)},
    "quoted in prose": lambda value: {"content": f"Output: {json.dumps(json.dumps(value))}"},
}


def redacted(value, redactor=None):
    return placeholders.ANY.sub(b"_", (redactor or Redactor(Policy())).body(as_bytes(value), JSON))


@pytest.mark.parametrize("written", WRITTEN.values(), ids=WRITTEN)
@pytest.mark.parametrize("answer", ANSWERS.values(), ids=ANSWERS)
def test_the_secret_goes_and_nothing_else(answer, written):
    assert redacted(written(answer)) == as_bytes(written(answer)).replace(SECRET.encode(), b"_")


def test_a_browsers_session_cookie_goes_and_its_preferences_stay():
    values = {"sid": "q8Zk3vX0pL7mT2wR", "layout": "two-columns"}
    cookies = [{"name": name, "value": value, "httpOnly": True} for name, value in values.items()]
    assert [each["value"] for each in json.loads(redacted(cookies))] == ["_", "two-columns"]


@pytest.mark.parametrize(
    "value",
    [
        {"user": "ann", "pass": "monthly"},
        {"name": "order.created", "payload": {"data": SECRET}, "kind": "Secret"},
        {"width": {"raw": "100%-2em", "computed": "968.5px"}},
        {"value": [{"id": AZURES_ID}], "other": {"value": SECRET}},
        {"sensitive": False, "value": SECRET, "computed": 1},
    ],
)
def test_an_object_that_only_resembles_one_stays(value):
    assert redacted(value) == as_bytes(value)


def test_a_long_conversation_that_is_sent_again_is_redacted_as_it_would_be_afresh():
    def conversation(last):
        secret = {"kind": "Secret", "notes": [{"text": "word " * 999}] * 9, "data": {"conn": last}}
        return {"contents": [{"response": secret}]}

    redactor = Redactor(Policy())
    redacted(conversation("first7otter"), redactor)
    assert SECRET.encode() not in redacted(conversation(SECRET), redactor)
