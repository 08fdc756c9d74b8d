"""A chat that needs no rules: what recording adds to a call, how long a replay takes, and what it takes on disk."""

import time
from statistics import mean, median

from benchmarks.bench import Bench
from benchmarks.figures import Figure
from benchmarks.peers import install_timefork
from benchmarks.recording import recorded
from benchmarks.running import running
from benchmarks.servers import MITMDUMP, TIMEFORK, WIRETAPE, Server
from benchmarks.workloads.chat import growing_conversation


def measure(bench: Bench) -> list[Figure]:
    install_timefork()
    calls = list(growing_conversation())
    new = (len(calls[-1].body) + sum(len(call.answer) for call in calls)) / 1000
    with recorded(bench, [WIRETAPE, MITMDUMP, TIMEFORK], calls) as recordings:

        def replay(server: Server) -> list[float]:
            with recordings.replaying(server) as process:
                process.ask(calls)
                return [(time.perf_counter() - process.started) * 1000]

        def record(server: Server) -> list[float]:
            with running(bench, server, server.record, recordings.upstream) as process:
                process.wait_until_quiet()
                latencies = process.ask(calls)
            return [median(latencies) * 1000, mean(latencies) * 1000]

        size, peer_size = recordings.kilobytes(WIRETAPE), recordings.kilobytes(MITMDUMP)
        [took], [mitmdump], [timefork] = bench.medians([WIRETAPE, MITMDUMP, TIMEFORK], replay)
        latency, peer_latency = bench.medians([WIRETAPE, MITMDUMP], record)
    return [
        Figure("ms to start and replay", took, MITMDUMP.name, mitmdump, at_most=0.35),
        Figure("ms to start and replay", took, TIMEFORK.name, timefork, at_most=0.35),
        Figure("ms a call while recording, median", latency[0], "`mitmdump -w`", peer_latency[0], at_most=1.2),
        Figure("ms a call while recording, mean", latency[1], "`mitmdump -w`", peer_latency[1], at_most=1.2),
        Figure("KB in blocks", size[1], "last request and all answers", new, at_most=1.5),
        Figure("KB in blocks", size[1], MITMDUMP.name, peer_size[1]),
    ]
