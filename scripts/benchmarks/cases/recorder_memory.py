"""Whether a recorder's memory stays flat over 1,000 turns that each send screenshots."""

from itertools import islice

from benchmarks.bench import Bench
from benchmarks.figures import Figure
from benchmarks.recording import providing
from benchmarks.running import running
from benchmarks.servers import WIRETAPE_TLS
from benchmarks.workloads.agent import Agent
from benchmarks.workloads.forms import Anthropic

_TURNS, _SETTLED = 1000, 200


def measure(bench: Bench) -> list[Figure]:
    agent = Agent(bench.folder, Anthropic, steps=_TURNS, screenshots=True)
    with providing(bench) as recordings:
        with running(bench, WIRETAPE_TLS, WIRETAPE_TLS.record, recordings.upstream) as process:
            calls = recordings.expecting(agent.calls())
            process.ask(islice(calls, _SETTLED))
            early = process.megabytes(peak=True)
            process.ask(calls)
            late = process.megabytes(peak=True)
        # Memory would also be flat in a recorder that had stopped writing.
        with recordings.replaying(WIRETAPE_TLS) as process:
            process.ask(agent.calls())
    return [Figure(f"MB at most in {_TURNS:,} turns", late, f"in the first {_SETTLED}", early, at_most=1.15)]
