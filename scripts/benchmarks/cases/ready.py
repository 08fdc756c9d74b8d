"""How long it takes from starting a replay to holding its first answer."""

import time

from benchmarks.bench import Bench
from benchmarks.figures import Figure
from benchmarks.recording import recorded
from benchmarks.servers import MITMDUMP, WIRETAPE, Server
from benchmarks.workloads.chat import distinct_requests


def measure(bench: Bench) -> list[Figure]:
    calls = distinct_requests()
    with recorded(bench, [WIRETAPE, MITMDUMP], calls) as recordings:

        def turn(server: Server) -> tuple[float, float]:
            with recordings.replaying(server) as process:
                process.ask(calls[-1:])
                return (time.perf_counter() - process.started) * 1000, process.cpu_seconds() * 1000

        ours, peer = bench.medians([WIRETAPE, MITMDUMP], turn)
    return [
        Figure("ms to the first answer", ours[0], MITMDUMP.name, peer[0], at_most=0.35),
        Figure("CPU ms", ours[1], MITMDUMP.name, peer[1]),
    ]
