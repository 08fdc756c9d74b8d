"""How many requests one core replays."""

import base64
import json
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from benchmarks import parse_only
from benchmarks.bench import Bench
from benchmarks.calls import Call
from benchmarks.figures import Figure
from benchmarks.load import load
from benchmarks.peers import install_wiremock
from benchmarks.recording import recorded
from benchmarks.servers import MITMDUMP, MITMDUMP_TLS, PARSE_ONLY, WIREMOCKS, WIRETAPE, WIRETAPE_TLS, Server
from benchmarks.workloads.chat import a_day_later, distinct_requests, respelled

_JVM_WARM_UP = 20


def measure(bench: Bench) -> list[Figure]:
    install_wiremock()
    calls = distinct_requests()
    masking = replace(WIRETAPE, replay=f"{WIRETAPE.replay} --mask date")
    work = {
        "plain": (WIRETAPE, calls),
        "mitmdump": (MITMDUMP, calls),
        "limit": (PARSE_ONLY, [replace(call, chunks=(parse_only.ANSWER,)) for call in calls]),
        "TLS": (WIRETAPE_TLS, calls),
        "mitmdump TLS": (MITMDUMP_TLS, calls),
        "respelled": (WIRETAPE, list(map(respelled, calls))),
        "masked": (masking, list(map(a_day_later, calls))),
    }
    with recorded(bench, [WIRETAPE, MITMDUMP, WIRETAPE_TLS, MITMDUMP_TLS], calls) as recordings, ExitStack() as stack:
        warm = {}
        for server in WIREMOCKS:
            _write_stubs(bench, server, calls)
            warm[server.name] = stack.enter_context(recordings.replaying(server))
            load(warm[server.name], calls, _JVM_WARM_UP)

        def turn(name: str) -> tuple[float, float, float]:
            if name in warm:
                return *load(warm[name], calls, bench.seconds), 0
            server, asked = work[name]
            with recordings.replaying(server) as process:
                first = load(process, asked, None)[0]
                load(process, asked, None)  # The first reuse of an answer is slower than the rest.
                return *load(process, asked, bench.seconds), first

        names = [*work, *warm]
        rates, cpu, first = (
            dict(zip(names, column, strict=True)) for column in zip(*bench.medians(names, turn), strict=True)
        )
    best = max(warm, key=rates.__getitem__)
    return [
        Figure("requests/s", rates["plain"], "mitmdump", rates["mitmdump"], at_least=25),
        Figure("requests/s", rates["plain"], f"WireMock, `{best}`", rates[best], at_least=10),
        Figure("requests/s", rates["plain"], PARSE_ONLY.name, rates["limit"]),
        Figure("CPU µs/request", cpu["plain"], PARSE_ONLY.name, cpu["limit"]),
        Figure("requests/s, CONNECT and TLS", rates["TLS"], "mitmdump", rates["mitmdump TLS"], at_least=15),
        Figure("requests/s, JSON respelled", rates["respelled"], "mitmdump", rates["mitmdump"], at_least=5),
        Figure("requests/s, a masked date", rates["masked"], "mitmdump", rates["mitmdump"], at_least=5),
        Figure("requests/s, first pass", first["plain"], "mitmdump", first["mitmdump"]),
        Figure("requests/s, first pass, respelled", first["respelled"], "mitmdump", first["mitmdump"]),
        Figure("requests/s, first pass, masked", first["masked"], "mitmdump", first["mitmdump"]),
    ]


def _write_stubs(bench: Bench, server: Server, calls: Sequence[Call]) -> None:
    stubs = []
    for call in calls:
        body = call.body.decode() if server.name == "equalTo" else base64.b64encode(call.body).decode()
        request = {"method": "POST", "url": call.path, "bodyPatterns": [{server.name: body}]}
        stubs.append(
            {"request": request, "response": {"body": call.answer.decode(), "headers": dict(call.answer_headers)}}
        )
    (folder := bench.folder / server.name / "mappings").mkdir(parents=True)
    (folder / "stubs.json").write_text(json.dumps({"mappings": stubs}))
