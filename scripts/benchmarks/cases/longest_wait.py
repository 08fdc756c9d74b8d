"""Whether any one request of a replay waits for work that belongs to the whole run."""

from statistics import mean

from benchmarks.bench import Bench
from benchmarks.figures import Figure
from benchmarks.recording import providing
from benchmarks.servers import WIRETAPE_LATER
from benchmarks.workloads.agent import Agent


def measure(bench: Bench) -> list[Figure]:
    return [_figure(bench, 200, bench.rounds), _figure(bench, 2000, rounds=1)]


def _figure(bench: Bench, steps: int, rounds: int) -> Figure:
    agent = Agent(bench.folder, steps=steps)
    with providing(bench) as recordings:
        recordings.write("run", agent.calls())

        def turn(later: Agent) -> list[float]:
            with recordings.replaying(WIRETAPE_LATER) as process:
                waits = process.ask(later.calls())
            return [max(waits) * 1000, mean(waits) * 1000]

        [[longest, average]] = bench.medians([agent.a_day_later(bench.checkout)], turn, rounds)
    return Figure(f"ms of the longest wait, {steps:,} steps", longest, "the mean", average, at_most=25)
