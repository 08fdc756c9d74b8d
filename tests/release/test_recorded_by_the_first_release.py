"""Runs that the first release records, with its own code and its own redaction, replay today."""

import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from support.corpus import read_corpus
from support.provider import Provider
from support.secrets import CARD, EMAIL, JWT, KEY, PEM
from support.shell import Shell

RELEASE = "dc3f183"
ROOT = Path(__file__).parents[2]
CORPUS = os.environ.get("WIRETAPE_CORPUS")
SITE = "https://shop.example.test"

# Each is redacted in another way today than it was then.
TEXTS = [
    f"OPENAI_API_KEY={KEY}\nOTHER_API_KEY={KEY}2\nDB_PASS=hunter2&hunter2\n{PEM}",
    f"{EMAIL} paid with {CARD}, and Authorization: token 0123456789abcdef0123",
    "y = weights@inputs.data + x@self.weight; MAX_TOKEN=10000000; git switch sk-1234-fix-login-redirect-loop",
    "{'password': 'This field is required.'} apiKey: base64Key",
    json.dumps({"secret": "prod/db/primary", "token": "f00dfeed" * 4, "access_token": JWT}),
    "machine h.test login ann password tr0ub4dor and curl -u bob:s3cr3tpw https://h.test/?sig=Zm9vYmFyYmF6cXV4MTIz",
]
QUERIES = [
    "key=PLATFORM-10231",
    "key=users/alice/notes",
    "has_password=true",
    "code=Zm9vYmFyYmF6cXV4",
    f"api_key={KEY}",
]
HEADERS = [{"x-project-key": "PLATFORM"}, {"auth-token-bin": "Zm9vYmFy"}, {"cookie": "last_page=/products/blue-widget"}]
REQUESTS = [
    *((f"{SITE}/text", json.dumps({"text": text}).encode(), {"content-type": "application/json"}) for text in TEXTS),
    *((f"{SITE}/plain", text.encode(), {"content-type": "text/plain"}) for text in TEXTS),
    *((f"{SITE}/query?{query}", None, {}) for query in QUERIES),
    *((f"{SITE}/header/{number}", None, headers) for number, headers in enumerate(HEADERS)),
]


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """A shell whose `wiretape` is the first release."""
    source = tmp_path_factory.mktemp("release")
    with subprocess.Popen(["git", "archive", RELEASE], cwd=ROOT, stdout=subprocess.PIPE) as git:
        if not git.stdout.peek(1):
            pytest.skip(f"this checkout does not have commit {RELEASE}")
        with tarfile.open(fileobj=git.stdout, mode="r|") as archive:
            archive.extractall(source, filter="data")
    shell = Shell(tmp_path_factory.mktemp("first"), cold=True)
    parts = [source, *(package.parent for package in source.glob("*/wiretape_*"))]
    shell.env["PYTHONPATH"] = os.pathsep.join(map(str, parts))
    assert shell.run(sys.executable, "-c", "import wiretape_store as it; print(it.__file__)").out.startswith(
        str(source)
    )
    return shell


def answers(shell, requests, *words, provider=None):
    env = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), provider.http) if provider else {}
    with shell.tap(*words, env=env) as tap, tap.keeping_connections():
        got = [tap.ask(*request) for request in requests]
    tap.done.ok()
    return [(each.status, each.body) for each in got]


def corpus_requests():
    exchanges = read_corpus(Path(CORPUS)) if CORPUS else []
    return [
        (each.url, each.request.body or None, dict(each.request.headers), each.method) for each in exchanges
    ], exchanges


def test_its_run_gets_the_answers_that_it_gave_itself_even_after_it_is_redacted_again(first, sh):
    requests, exchanges = corpus_requests()
    bodies = [each.response.body for each in exchanges] + [body or b"{}" for _, body, _ in REQUESTS]
    requests, provider = requests + REQUESTS, Provider()
    provider.answer = lambda call: call.reply(bodies[len(provider.calls) - 1])
    try:
        answers(first, requests, "record", "r", "--store", sh.store.root, provider=provider)
    finally:
        provider.stop()
    assert sh.store.open("r").header.redaction.rules == (1,)
    then = answers(first, requests, "replay", "r", "--store", sh.store.root)
    assert answers(sh, requests, "replay", "r", "--require-all") == then

    sh("redact", "r").ok()
    assert sh.store.open("r").header.redaction.rules == (1, 2)
    assert {status for status, _ in answers(sh, requests, "replay", "r", "--require-all")} == {200}
    refused = first("replay", "r", "--store", sh.store.root, "--", "true")
    assert (refused.status, "Upgrade wiretape" in refused.err) == (2, True)
