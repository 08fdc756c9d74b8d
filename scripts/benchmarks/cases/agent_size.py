"""What a coding agent's run takes on disk."""

from benchmarks.bench import Bench
from benchmarks.figures import Figure
from benchmarks.recording import recorded
from benchmarks.servers import MITMDUMP, WIRETAPE
from benchmarks.workloads.agent import Agent
from benchmarks.workloads.forms import Anthropic


def measure(bench: Bench) -> list[Figure]:
    calls = list(Agent(bench.folder, Anthropic, steps=40).calls())
    bodies = sum(len(call.body) + len(call.answer) for call in calls) / 1000
    with recorded(bench, [WIRETAPE, MITMDUMP], calls) as recordings:
        ours, peer = recordings.kilobytes(WIRETAPE), recordings.kilobytes(MITMDUMP)
    return [
        Figure("KB in blocks", ours[1], MITMDUMP.name, peer[1], at_most=0.1),
        Figure("KB apparent", ours[0], MITMDUMP.name, peer[0]),
        Figure("KB apparent", ours[0], "all bodies", bodies),
    ]
