"""How large an exported page is beside the store that it was made from, and the memory that making it takes."""

from dataclasses import replace

from benchmarks.bench import Bench
from benchmarks.commands import wiretape
from benchmarks.figures import Figure
from benchmarks.recording import providing
from benchmarks.servers import WIRETAPE
from benchmarks.workloads.agent import Agent
from benchmarks.workloads.forms import Anthropic


def measure(bench: Bench) -> list[Figure]:
    agents = {
        "540 steps in nine threads": Agent(bench.folder, steps=540, threads=9),
        "100 turns with screenshots": Agent(bench.folder, Anthropic, steps=100, screenshots=True),
    }
    figures = []
    for work, agent in agents.items():
        own = replace(bench, folder=bench.folder / str(agent.steps))
        own.folder.mkdir()
        with providing(own) as recordings:
            recordings.write("run", agent.calls())
            stored = recordings.kilobytes(WIRETAPE)[0] / 1000
        cost = wiretape(own, "export", "run", "-o", "run.html")
        page = (own.folder / "run.html").stat().st_size / 1e6
        figures += [
            Figure(f"MB of HTML, {work}", page, "the store", stored, at_most=3),
            Figure("MB of memory for that", cost.megabytes, "`show`", wiretape(own, "show", "run").megabytes),
        ]
    return figures
