"""A suite that was written for pytest-recording, whose cassettes that plugin has made."""

import pytest

pytestmark = pytest.mark.timeout(600)

SUITE = """
import asyncio, json, os, ssl, uuid, httpx, pytest
pytestmark = pytest.mark.vcr
URL = os.environ["URL"]
UNDER_VCRPY = "WIRETAPE_URL" not in os.environ
SHARED = httpx.AsyncClient(limits=httpx.Limits(max_keepalive_connections=0 if UNDER_VCRPY else 5))

@pytest.fixture(scope="module")
def vcr_config():
    return {"filter_headers": ["authorization", "anthropic-version"]}

@pytest.mark.parametrize("text", ["a/b", "c: d?"])
def test_asks(text, vcr):
    headers = {"authorization": "Bearer dummy", "anthropic-version": "2023-06-01"}
    assert httpx.post(URL, json={"text": text}, headers=headers).json()["path"] == "/"
    assert [json.loads(request.body) for request in vcr.requests] == [{"text": text}]

class TestMore:
    @pytest.mark.default_cassette("chosen.yaml")
    def test_named(self):
        for _ in range(2):  # Each time in another event loop.
            assert asyncio.run(SHARED.get(URL + "/named")).json()["path"] == "/named"

@pytest.mark.vcr(match_on=["method", "uri"])
def test_random():
    assert httpx.post(URL, json={"name": uuid.uuid4().hex}).json()["path"] == "/"

@pytest.mark.vcr(ignore_hosts=["other.example.test"])
def test_ignores_another_host():
    context = httpx.create_ssl_context()
    assert httpx.get(URL, verify=context).json()["path"] == "/"
    assert UNDER_VCRPY or context.cert_store_stats()["x509"] == 1
    context.wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO(), server_hostname="other.example.test")
    assert UNDER_VCRPY or context.cert_store_stats()["x509"] > 1

def test_quiet():
    pass
"""
NEW = """
def test_new():
    httpx.get(URL)

@pytest.fixture
def logged_in():
    httpx.get(URL).raise_for_status()

@pytest.mark.wiretape(nonsense=True)
def test_whose_run_cannot_be_opened(logged_in):
    pass
"""


@pytest.mark.slow
def test_one_command_moves_it_over(sh, provider, project):
    project.write("tests/test_a.py", SUITE)
    project.write("pytest.ini", "[pytest]\n")
    assert project.pytest("--record-mode=once", SSL_CERT_FILE=str(sh.provider_ca))[0] == "6 passed"
    cassettes = {path: path.read_bytes() for path in sh.folder.glob("tests/cassettes/test_a/*")}
    connections = provider.connections

    project.write("pytest.ini", "[pytest]\nwiretape_vcr = true\naddopts = --record-mode=all\n")
    result, said = project.pytest()
    assert (result, "there is a cassette but no run for 5 tests" in said) == ("5 failed, 1 passed", True)
    result, said = project.pytest("--wiretape=import")
    assert (result, "imported 5 runs" in said, len(sh.store.names())) == ("6 passed", True, 5)
    assert "test_random: left out of match_on (1)" in said
    assert {path: path.read_bytes() for path in sh.folder.glob("tests/cassettes/test_a/*")} == cassettes

    for path in cassettes:
        path.unlink()
    project.write("tests/test_a.py", SUITE + NEW)
    result, said = project.pytest("-p", "no:recording", "-o", "addopts=")
    assert (result, "there is no run for 1 test" in said) == ("1 failed, 6 passed, 1 error", True)
    assert "'nonsense' is not an option" in said
    assert provider.connections == connections
