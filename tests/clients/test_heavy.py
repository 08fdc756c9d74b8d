"""The clients that are slow or need installing. `scripts/test --clients` runs them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.installing import from_conda, installed, npm_packages
from wiretape.doctor.probes import PROBES

pytestmark = [
    pytest.mark.skipif(not os.environ.get("WIRETAPE_TEST_CLIENTS"), reason="run by scripts/test --clients"),
    pytest.mark.timeout(900),
]

NPM = ("openai@6", "@anthropic-ai/sdk", "ai@6", "@ai-sdk/openai@3", "axios", "node-fetch@2", "undici@6")
NPM_AGENTS = ("agentkeepalive@4", "https-proxy-agent@7")
DEBIAN_CRATES = Path("/usr/share/cargo/registry")

RUST = """fn main() {
    for url in std::env::args().skip(1) {
        println!("{}", reqwest::blocking::get(url).unwrap().text().unwrap());
    }
}"""
CARGO = """[package]
name = "agent"
version = "0.1.0"
edition = "2021"
[dependencies]
reqwest = { version = "0.11", features = ["blocking"] }
"""


def probe(sh, client):
    found = next(probe for probe in PROBES if probe.client == client)
    (sh.folder / found.file).write_text(found.source)
    return found.file


def test_python_sdks(captured, programs):
    clients = ["openai", "anthropic", "httpx2-transport", "httpx", "httpx-transport", "requests", "urllib3", "aiohttp"]
    assert captured(sys.executable, programs / "python_clients.py", clients=clients) == clients


def test_python_3_8_with_urllib3_1(captured, programs):
    python = from_conda("python", "python=3.8", "aiohttp", "urllib3=1.26")
    clients = ["urllib", "http.client", "urllib3", "aiohttp"]
    assert captured(python, programs / "python_clients.py", clients=clients) == clients


@pytest.mark.parametrize("version", ["on-path", "24", "24-with-env-proxy"])
def test_node_packages(captured, programs, provider, version):
    node = "node" if version == "on-path" else from_conda("node", "nodejs=24")
    env = {"NODE_PATH": str(npm_packages(*NPM, *NPM_AGENTS))} | (
        {"NODE_USE_ENV_PROXY": "1"} if "proxy" in version else {}
    )
    clients = [
        *("openai", "anthropic", "vercel", "axios", "node-fetch", "undici", "undici-proxy", "agentkeepalive"),
        *("proxy-agent", "fetch", "upload", "https", "kept-alive", "own-socket", "late-agent", "worker"),
    ]
    assert captured(node, programs / "node_clients.cjs", clients=clients, env=env) == clients


def test_deno(sh, round_trip, provider):
    words = (from_conda("deno", "deno"), "run", "--allow-net", probe(sh, "Deno fetch"), f"{provider.https}/deno")
    assert [url.path for url in round_trip(*words, env={"DENO_NO_UPDATE_CHECK": "1"})[1]] == ["/deno"]


@pytest.fixture
def go(sh):
    sh.env |= {"GOTOOLCHAIN": "local", "GOPROXY": "off", "CGO_ENABLED": "0"}
    sh.env["GOCACHE"] = str(installed("echo", "go cache"))
    return Path(shutil.which("go") or from_conda("go", "go-nocgo"))


def test_go(sh, round_trip, provider, go):
    sh.run(go, "build", "-o", "agent", probe(sh, "net/http")).ok()
    aliases = [f"{scheme}://loopback.test:{provider.port}/go" for scheme in ("https", "http")]
    _, urls = round_trip("sh", "-c", './agent "$0" && ./agent "$1"', *aliases)
    assert [(url.scheme, url.path) for url in urls] == [("https", "/go"), ("http", "/go")]


@pytest.mark.skipif(not shutil.which("javac"), reason="needs a JDK")
class TestJava:
    @pytest.mark.parametrize("client", ["HttpClient", "HttpURLConnection"])
    def test_is_captured(self, sh, round_trip, provider, client):
        (folder := sh.folder / "it's a folder").mkdir()
        sh.run("javac", probe(sh, client)).ok()
        both = [f"{provider.https}/java", f"{provider.http}/java"]
        _, urls = round_trip("sh", "-c", 'java Probe "$0" && java Probe "$1"', *both, env={"TMPDIR": str(folder)})
        assert list(map(str, urls)) == both

    @pytest.mark.parametrize("kind", ["JKS", "PKCS12"])
    def test_keeps_the_users_trust_store(self, sh, provider, kind):
        store = ("-keystore", "own", "-storetype", kind, "-storepass", "dummy-password")
        sh.run("keytool", "-importcert", "-noprompt", "-file", sh.provider_ca, *store).ok()
        del sh.env["WIRETAPE_UPSTREAM_CA"]
        env = {"JAVA_TOOL_OPTIONS": "-Djavax.net.ssl.trustStore=own -Djavax.net.ssl.trustStorePassword=dummy-password"}
        sh("record", "r", "--pass", "localhost", "--", "java", probe(sh, "HttpClient"), provider.https, env=env).ok()
        assert (len(provider.calls), len(sh.store.open("r").steps)) == (1, 0)


@pytest.mark.skipif(
    not (shutil.which("cargo") and any(DEBIAN_CRATES.glob("reqwest-0.11*")) and any(DEBIAN_CRATES.glob("hyper-tls-*"))),
    reason="needs cargo, and Debian's librust-reqwest-dev, librust-hyper-tls-dev and librust-tokio-native-tls-dev",
)
def test_rust_reqwest(sh, round_trip, provider):
    (sh.folder / "src").mkdir()
    (sh.folder / "src/main.rs").write_text(RUST)
    (sh.folder / "Cargo.toml").write_text(CARGO)
    target = installed("echo", "cargo target")
    sources = ('source.crates-io.replace-with="debian"', f'source.debian.directory="{DEBIAN_CRATES}"')
    build = ["cargo", "build", "-q", "--offline", "--target-dir", target, *(f"--config={line}" for line in sources)]
    subprocess.run(build, cwd=sh.folder, check=True)
    both = [f"{provider.https}/rust", f"{provider.http}/rust"]
    assert list(map(str, round_trip(target / "debug/agent", *both)[1])) == both


def test_the_doctor_finds_only_the_known_limits(sh, go):
    path = os.pathsep.join([str(Path(sys.executable).parent), str(go.parent), os.environ["PATH"]])
    clients = sh("doctor", "--json", env={"PATH": path}).ok().json()["clients"]
    others = {row["client"]: row["result"] for row in clients if row["result"] not in ("captured", "absent")}
    known = {"net/http to localhost": "bypasses", "Net::HTTP to localhost": "bypasses", "wget": "fails"}
    assert ("net/http to localhost", "bypasses") in others.items() <= known.items()
