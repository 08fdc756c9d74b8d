"""How much later a stream's first token arrives for being recorded."""

import http.client
import time
from collections.abc import Callable
from statistics import median

from benchmarks.bench import Bench, BenchError
from benchmarks.calls import Call
from benchmarks.figures import Figure
from benchmarks.recording import providing
from benchmarks.running import TRUSTING, running
from benchmarks.servers import MITMDUMP_TLS, WIRETAPE_TLS, Server
from benchmarks.workloads.chat import distinct_requests
from support.provider import openai_events

_CALLS = 50


def measure(bench: Bench) -> list[Figure]:
    events = tuple(openai_events([f"word{number} " for number in range(20)]))
    stream = (("Content-Type", "text/event-stream"),)
    calls = [Call(call.path, call.body, events, answer_headers=stream) for call in distinct_requests()[:_CALLS]]
    with providing(bench, calls) as recordings:

        def turn(server: Server | None) -> list[float]:
            if server is None:
                return _times(lambda: http.client.HTTPSConnection(recordings.upstream, context=TRUSTING), calls)
            with running(bench, server, server.record, recordings.upstream) as process:
                process.wait_until_quiet()
                return _times(lambda: process.connect(lazily=True), calls)

        direct, ours, peer = bench.medians([None, WIRETAPE_TLS, MITMDUMP_TLS], turn)
    figures = []
    for kind, (words, allowed) in enumerate((("kept-alive", 5), ("new", 15))):
        name, added = f"ms added, {words} connection", ours[kind] - direct[kind]
        figures += [
            Figure(name, added, "allowed", allowed, at_most=1),
            Figure(name, added, "`mitmdump -w`", peer[kind] - direct[kind]),
        ]
    return figures


def _times(connect: Callable[[], http.client.HTTPConnection], calls: list[Call]) -> list[float]:
    kept = connect()
    times = [
        median(_first_token(kept, call) for call in calls),
        median(_first_token(connect(), call) for call in calls),
    ]
    kept.close()
    return times


def _first_token(connection: http.client.HTTPConnection, call: Call) -> float:
    began = time.perf_counter()
    connection.request("POST", call.path, call.body, dict(call.headers))
    response = connection.getresponse()
    first = response.readline()
    took = time.perf_counter() - began
    if first + response.read() != call.answer:
        raise BenchError("a stream did not arrive as it was sent")
    return took * 1000
