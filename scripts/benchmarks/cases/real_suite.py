"""What a library's own pytest suite costs under wiretape, the tap included, and under vcrpy."""

import os
import resource
import time

from benchmarks.bench import Bench, BenchError
from benchmarks.figures import Figure
from clients.python.real_suite import UNDER_VCRPY, UNDER_WIRETAPE, RealSuite


def measure(bench: Bench) -> list[Figure]:
    own_cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {bench.server_core, *own_cores})
    try:
        suite = RealSuite(bench.folder)
        expected = suite.passed(*UNDER_VCRPY)
        suite.move_over()

        def turn(words: tuple[str, ...]) -> tuple[float, float]:
            cpu, started = _cpu_of_children(), time.perf_counter()
            if lost := expected - suite.passed(*words):
                raise BenchError(f"under pytest {' '.join(words)}, {min(lost)} fails")
            return _cpu_of_children() - cpu, time.perf_counter() - started

        ours, theirs = bench.medians([UNDER_WIRETAPE, UNDER_VCRPY], turn)
    finally:
        os.sched_setaffinity(0, own_cores)
    return [
        Figure(f"s of CPU, {len(expected)} tests that pass", ours[0], "vcrpy", theirs[0], at_most=1),
        Figure("s from start to end", ours[1], "vcrpy", theirs[1]),
    ]


def _cpu_of_children() -> float:
    """The plugin waits for its tap, so the tap's time is in pytest's."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
