"""How long it takes to start and replay an agent's run a day later, beside mitmdump on the recorded bytes."""

import time
from datetime import UTC, datetime, timedelta

from benchmarks.bench import Bench
from benchmarks.figures import Figure
from benchmarks.recording import providing
from benchmarks.servers import MITMDUMP_TLS, WIRETAPE_LATER, WIRETAPE_TOLERANT, Server
from benchmarks.workloads.agent import Agent
from benchmarks.workloads.forms import Anthropic


def openai(bench: Bench) -> list[Figure]:
    return _figures(bench, Agent(bench.folder), "200 steps")


def anthropic(bench: Bench) -> list[Figure]:
    return _figures(bench, Agent(bench.folder, Anthropic), "200 streamed steps")


def noise(bench: Bench) -> list[Figure]:
    agent = Agent(bench.folder, noisy=True, date=str((datetime.now(UTC) - timedelta(hours=12)).date()))
    return _figures(bench, agent, "200 steps with noise in every result", WIRETAPE_TOLERANT, at_most=0.5)


def threads(bench: Bench) -> list[Figure]:
    """Nine short threads send far less than one long one, so the second run has as many bytes as `openai`."""
    return [
        figure
        for steps in (200, 540)
        for figure in _figures(bench, Agent(bench.folder, steps=steps, threads=9), f"{steps} steps in nine threads")
    ]


def _figures(
    bench: Bench, agent: Agent, work: str, ours: Server = WIRETAPE_LATER, at_most: float = 0.35
) -> list[Figure]:
    first, later = list(agent.calls()), list(agent.a_day_later(bench.checkout).calls())
    asked = {ours: later, MITMDUMP_TLS: first}
    with providing(bench, first) as recordings:

        def turn(server: Server) -> list[float]:
            with recordings.replaying(server) as process:
                process.ask(asked[server])
                return [(time.perf_counter() - process.started) * 1000, process.cpu_seconds() * 1000]

        for server, calls in asked.items():
            recordings.record(server, first, again=calls)
        own, peer = bench.medians(list(asked), turn)
    sent = sum(len(call.body) for call in first) / 1e6
    return [
        Figure(f"ms to start and replay {work}, {sent:.0f} MB", own[0], "mitmdump", peer[0], at_most=at_most),
        Figure("ms of CPU for that", own[1], "mitmdump", peer[1]),
    ]
