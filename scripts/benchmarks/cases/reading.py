"""Whether `diff`, `grep` and an HTML export keep in step with a conversation's length, and not with its square."""

from dataclasses import replace

from benchmarks.bench import Bench
from benchmarks.commands import wiretape
from benchmarks.figures import Figure
from benchmarks.recording import providing
from benchmarks.workloads.agent import Agent

_STEPS = (50, 500)


def measure(bench: Bench) -> list[Figure]:
    with providing(bench) as recordings:
        for steps in _STEPS:
            agent = Agent(bench.folder, steps=steps)
            recordings.write(f"run-{steps}", agent.calls())
            recordings.write(f"changed-{steps}", replace(agent, manner="hurried").calls())

    def turn(steps: int) -> list[float]:
        run = f"run-{steps}"
        return [
            wiretape(bench, "diff", run, f"changed-{steps}", exit_status=1, prints="hurried").seconds,
            wiretape(bench, "grep", "1 test failed", run, prints="1 test failed").seconds,
            wiretape(bench, "export", run, "-o", "run.html").seconds,
        ]

    turn(_STEPS[0])  # Compiles the bytecode.
    few, many = bench.medians(_STEPS, turn)
    names = ("`diff` after a changed system prompt", "`grep`", "an HTML export")
    return [
        Figure(f"s for {name}, 500 steps", ours, "50 steps", theirs, at_most=10)
        for name, ours, theirs in zip(names, many, few, strict=True)
    ]
