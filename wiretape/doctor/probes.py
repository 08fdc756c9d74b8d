"""One row for each client that the doctor tries: a program that fetches the URL in its last argument."""

from dataclasses import dataclass
from enum import StrEnum

NOT_INSTALLED = 77


class Outcome(StrEnum):
    CAPTURED = "captured"
    BYPASSES = "bypasses"
    FAILS = "fails"
    ABSENT = "absent"


@dataclass(frozen=True, slots=True)
class Probe:
    runtime: str
    client: str
    programs: tuple[str, ...]
    """The first of these on PATH is run."""
    advice: str
    words: tuple[str, ...] = ()
    file: str = ""
    source: str = ""
    host: str = "localhost"
    known_limit: Outcome | None = None
    """An outcome that is shown with its advice, but is no fault of this machine's."""


_BASE_URL = "give the client a base URL from `wiretape env --base-urls`"


def _python(module: str, statements: str) -> Probe:
    source = f"import sys\ntry:\n import {module}\nexcept ImportError:\n sys.exit({NOT_INSTALLED})\n"
    advice = f"Run Python without -E, -I or -S, and add to PYTHONPATH rather than replace it; or {_BASE_URL}"
    source += f"url = sys.argv[1]\n{statements}\n"
    return Probe("python", module, ("python3", "python"), advice, file="probe.py", source=source)


def _node(client: str, source: str) -> Probe:
    advice = f"Use Node 20 or later, and add to NODE_OPTIONS rather than replace it; or {_BASE_URL}"
    return Probe("node", client, ("node",), advice, file="probe.cjs", source=source)


def _java(client: str, statement: str) -> Probe:
    source = f"""import java.net.*; import java.net.http.*;
class Probe {{ public static void main(String[] words) throws Exception {{
    URI url = URI.create(words[0]); {statement};
}} }}"""
    advice = (
        "The probe needs a JDK, 11 or later. Remove proxy and trust store properties from _JAVA_OPTIONS and "
        f"JDK_JAVA_OPTIONS, which outrank the tap's; or {_BASE_URL}"
    )
    return Probe("java", client, ("java",), advice, file="Probe.java", source=source)


_AIOHTTP = """import asyncio
async def main():
    async with aiohttp.ClientSession() as session:
        await (await session.get(url)).read()
asyncio.run(main())"""

_GO = """package main
import ("log"; "net/http"; "os")
func main() { if _, err := http.Get(os.Args[1]); err != nil { log.Fatal(err) } }
"""


def _go(client: str, host: str, advice: str, known_limit: Outcome | None = None) -> Probe:
    return Probe("go", client, ("go",), advice, ("run",), "probe.go", _GO, host, known_limit)


PROBES = (
    _python("urllib.request", "urllib.request.urlopen(url).read()"),
    _python("httpx", "httpx.get(url)"),
    _python("requests", "requests.get(url)"),
    _python("urllib3", "urllib3.PoolManager().request('GET', url)"),
    _python("aiohttp", _AIOHTTP),
    _node("fetch", "fetch(process.argv[2]).then((response) => response.text());"),
    _node("https", "const h = require('https'); h.get(process.argv[2], { agent: new h.Agent() }, (r) => r.resume());"),
    Probe("curl", "curl", ("curl",), "Remove proxy, noproxy and cacert from ~/.curlrc", ("--silent", "--show-error")),
    _go("net/http", "loopback.test", f"Where Go takes its roots from the system (macOS, Windows), {_BASE_URL}"),
    _go("net/http to localhost", "localhost", "Go uses no proxy for localhost. Name a local service loopback.test",
        Outcome.BYPASSES),
    _java("HttpClient", "HttpClient.newHttpClient().send(HttpRequest.newBuilder(url).build(), "
          "HttpResponse.BodyHandlers.discarding())"),
    _java("HttpURLConnection", "url.toURL().openStream().readAllBytes()"),
    Probe("deno", "Deno fetch", ("deno",), f"Leave --cert out; or {_BASE_URL}", ("run", "--allow-net"), "probe.js",
          "await (await fetch(Deno.args[0])).text();"),
    Probe("ruby", "Net::HTTP to localhost", ("ruby",), f"Ruby uses no proxy for a local service: {_BASE_URL}",
          ("-rnet/http", "-e", "Net::HTTP.get(URI(ARGV[0]))"), known_limit=Outcome.BYPASSES),
    Probe("wget", "wget", ("wget",), 'Built on GnuTLS, wget needs --ca-certificate="$SSL_CERT_FILE"',
          ("--no-verbose", "--tries=1", "--output-document=-"), known_limit=Outcome.FAILS),
)  # fmt: skip

RUNTIMES = tuple(dict.fromkeys(probe.runtime for probe in PROBES))
