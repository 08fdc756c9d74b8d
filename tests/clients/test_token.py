"""A tap with a token captures what one without does."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from support.shell import WIRETAPE
from wiretape.launch.environment.address import TapAddress
from wiretape.launch.environment.base_urls import base_urls

TOKEN = "let-me-in"

JAVA = """import java.net.*;
import java.net.http.*;

public class Agent {
    public static void main(String[] words) throws Exception {
        char[] token = URI.create(System.getenv("HTTPS_PROXY")).getUserInfo().split(":")[1].toCharArray();
        Authenticator withToken = new Authenticator() {
            protected PasswordAuthentication getPasswordAuthentication() {
                return getRequestorType() == RequestorType.PROXY ? new PasswordAuthentication("wiretape", token) : null;
            }
        };
        ask(HttpClient.newBuilder(), words[0].replace("https", "http") + "/refused");
        String base = System.getenv("WIRETAPE_URL") + "/" + words[0].replace("://", "/");
        ask(HttpClient.newBuilder().proxy(HttpClient.Builder.NO_PROXY), base + "/base");
        ask(HttpClient.newBuilder().authenticator(withToken), words[0] + "/client");
        Authenticator.setDefault(withToken);
        System.out.println(((HttpURLConnection) new URL(words[0] + "/connection").openConnection()).getResponseCode());
    }

    static void ask(HttpClient.Builder client, String url) throws Exception {
        HttpRequest request = HttpRequest.newBuilder(URI.create(url)).version(HttpClient.Version.HTTP_1_1).build();
        System.out.println(client.build().send(request, HttpResponse.BodyHandlers.discarding()).statusCode());
    }
}"""


@pytest.fixture(autouse=True)
def _token(sh):
    sh.env["WIRETAPE_TOKEN"] = TOKEN


def test_the_python_preload(sh, captured, programs, provider):
    clients = ["urllib", "http.client", "httpx-transport", "urllib3", "aiohttp"]
    assert captured(sys.executable, programs / "python_clients.py", clients=clients) == clients
    assert TOKEN not in f"{sh.stored_bytes()}{provider.calls}"
    assert not any(call.header("proxy-authorization") for call in provider.calls)


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_the_node_preload(sh, captured, programs, provider):
    assert captured("node", programs / "node_clients.cjs", clients=["fetch", "https"]) == ["fetch", "https"]
    assert TOKEN not in f"{sh.stored_bytes()}{provider.calls}"


@pytest.mark.skipif(not os.environ.get("WIRETAPE_TEST_CLIENTS"), reason="run by scripts/test --clients")
@pytest.mark.skipif(not shutil.which("javac"), reason="needs a JDK")
def test_java_is_refused_until_it_gives_the_token(sh, provider):
    (sh.folder / "Agent.java").write_text(JAVA)
    done = sh("record", "r", "--", "java", "Agent.java", provider.https).ok()
    assert done.out.split() == ["407", "200", "200", "200"]
    paths = [step.request.url.rpartition("/")[2] for step in sh.store.open("r").steps]
    assert (paths, len(provider.calls)) == (["base", "client", "connection"], 3)
    assert TOKEN not in done.err


def test_env_finds_the_token_however_the_tap_is_named(sh, provider):
    with sh.tap("record", "r") as tap:
        del sh.env["WIRETAPE_TOKEN"]
        base, port = tap.env["WIRETAPE_URL"], str(tap.address[1])
        for words, env in [
            (["--ready-file", "ready-1.json"], {}),
            ([tap.url], {}),
            ([], {"WIRETAPE_URL": base}),
            ([port], {"WIRETAPE_TOKEN": TOKEN}),
            ([port], {"WIRETAPE_URL": base}),
            (["--listen", port, "--token", TOKEN], {}),
        ]:
            found = sh("env", "--json", "--base-urls", *words, env=env | {"OPENAI_BASE_URL": provider.https}).json()
            assert (found["HTTPS_PROXY"], found["WIRETAPE_URL"]) == (tap.url, base)
        sh.run("curl", "-fsS", found["OPENAI_BASE_URL"] + "/0", provider.https + "/1", env=found).ok()
    assert [step.request.url for step in sh.store.open("r").steps] == [f"{provider.https}/{n}" for n in range(2)]


def test_base_urls_drop_an_earlier_taps_token():
    earlier = base_urls(TapAddress("127.0.0.1", 1, TOKEN).base, {})
    assert base_urls("http://127.0.0.1:2", earlier) == base_urls("http://127.0.0.1:2", {})


def test_mcp_records_and_replays_and_hides_the_tap_from_the_server(sh):
    shim = [*WIRETAPE, "mcp", "--", sys.executable, Path(__file__).parents[1] / "support/mcp_lines.py"]
    call = b'{"jsonrpc": "2.0", "id": 1, "method": "environment"}\n'
    live = sh("record", "r", "--pin", "--", *shim, input=call).ok()
    environment = json.loads(live.out.splitlines()[-1])["result"]
    assert not {"WIRETAPE_URL", "WIRETAPE_PINS", "HTTPS_PROXY", "all_proxy"} & environment.keys()
    (sh.folder / "server.log").unlink()
    assert '"result"' in sh("replay", "r", "--", *shim, input=call).ok().out
    assert not (sh.folder / "server.log").exists()


@pytest.mark.parametrize("words", [("env",), ("mcp", "--", "true")])
@pytest.mark.parametrize("url", [f"http://localhost/token/{TOKEN}", f"http://wiretape:{TOKEN}@localhost"])
def test_an_error_does_not_show_the_token(sh, words, url):
    done = sh(*words, env={"WIRETAPE_URL": url}, input=b"")
    assert (done.status, "a tap's address" in done.err, TOKEN in done.err) == (2, True, False)
