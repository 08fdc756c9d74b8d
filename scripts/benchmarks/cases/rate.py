"""How many requests one core replays."""

from dataclasses import replace

from benchmarks import parse_only
from benchmarks.bench import Bench
from benchmarks.figures import Figure
from benchmarks.load import load
from benchmarks.recording import recorded
from benchmarks.servers import MITMDUMP, PARSE_ONLY, WIRETAPE, Server
from benchmarks.workloads.chat import distinct_requests


def measure(bench: Bench) -> list[Figure]:
    calls = distinct_requests()
    fixed = [replace(call, chunks=(parse_only.ANSWER,)) for call in calls]
    with recorded(bench, [WIRETAPE, MITMDUMP], calls) as recordings:

        def turn(server: Server) -> tuple[float, float]:
            expected = fixed if server is PARSE_ONLY else calls
            with recordings.replaying(server) as process:
                process.ask(expected * 2)  # Twice, since the first reuse of an answer is slower than the rest.
                return load(bench, process, expected)

        ours, peer, limit = bench.medians([WIRETAPE, MITMDUMP, PARSE_ONLY], turn)
    return [
        Figure("requests/s", ours[0], MITMDUMP.name, peer[0], at_least=25),
        Figure("requests/s", ours[0], PARSE_ONLY.name, limit[0]),
        Figure("CPU µs/request", ours[1], MITMDUMP.name, peer[1]),
        Figure("CPU µs/request", ours[1], PARSE_ONLY.name, limit[1]),
    ]
