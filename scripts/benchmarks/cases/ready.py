"""How long it takes from starting a replay to holding its first answer."""

import time
from dataclasses import replace

from benchmarks.bench import Bench
from benchmarks.figures import Figure
from benchmarks.recording import recorded
from benchmarks.servers import MITMDUMP, WIRETAPE, Server
from benchmarks.workloads.chat import distinct_requests, short_calls


def measure(bench: Bench) -> list[Figure]:
    long = replace(WIRETAPE, record=f"{WIRETAPE.record} --store long", replay=f"{WIRETAPE.replay} --store long")
    few, many = distinct_requests(), short_calls(10_000)
    with recorded(bench, [WIRETAPE, MITMDUMP], few) as recordings:
        recordings.record(long, many)

        def turn(server: Server) -> list[float]:
            with recordings.replaying(server) as process:
                process.ask((many if server is long else few)[-1:])
                return [(time.perf_counter() - process.started) * 1000]

        [ours], [ours_long], [peer] = bench.medians([WIRETAPE, long, MITMDUMP], turn)
    return [
        Figure("ms to the first answer, 200 steps", ours, MITMDUMP.name, peer, at_most=0.35),
        Figure("ms to the first answer, 10,000 steps", ours_long, f"{MITMDUMP.name}, 200 steps", peer, at_most=0.35),
    ]
