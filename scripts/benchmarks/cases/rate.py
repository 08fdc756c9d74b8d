"""How fast one core answers requests that have nothing in common, each asked once."""

from dataclasses import replace

from benchmarks.bench import Bench
from benchmarks.figures import Figure
from benchmarks.load import load
from benchmarks.recording import providing
from benchmarks.servers import MITMDUMP, WIRETAPE, Server
from benchmarks.workloads.chat import a_day_later, distinct_requests


def measure(bench: Bench) -> list[Figure]:
    calls = distinct_requests()
    masking = replace(WIRETAPE, replay=f"{WIRETAPE.replay} --mask date")
    asked = {masking: list(map(a_day_later, calls)), WIRETAPE: calls, MITMDUMP: calls}
    with providing(bench, calls) as recordings:
        for server in (masking, MITMDUMP):
            recordings.record(server, calls, again=asked[server])

        def turn(server: Server) -> list[float]:
            with recordings.replaying(server) as process:
                process.wait_until_ready()
                return [load(process, asked[server])]

        [masked], [same], [peer] = bench.medians(list(asked), turn)
    return [
        Figure("requests/s, a masked date", masked, MITMDUMP.name, peer, at_least=2),
        Figure("requests/s, the recorded bytes", same, MITMDUMP.name, peer),
    ]
