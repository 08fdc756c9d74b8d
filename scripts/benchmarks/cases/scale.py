"""Whether time and memory keep in step with the work, at ten times the steps and ten times the runs."""

import shutil
import time
from collections.abc import Iterable
from dataclasses import astuple, replace

from benchmarks.bench import Bench
from benchmarks.calls import Call
from benchmarks.commands import wiretape
from benchmarks.figures import Figure
from benchmarks.running import running
from benchmarks.servers import WIRETAPE
from benchmarks.workloads.chat import growing_conversation, short_calls
from support.runs import write_run
from wiretape_store.store import Store

_UPSTREAM = "provider.test"


def measure(bench: Bench) -> list[Figure]:
    figures = []
    for kind, workload, steps in (("short", short_calls, 1000), ("growing", growing_conversation, 200)):
        few, many = (_replay(bench, lambda: workload(count)) for count in (steps, 10 * steps))  # noqa: B023
        name, beside = f"{10 * steps:,} {kind} steps", f"{steps:,} steps"
        growth = round(many[0] / few[0], 1)
        figures += [
            Figure(f"s to write, {name}", many[1], beside, few[1], at_most=growth),
            Figure(f"s to start and replay, {name}", many[2], beside, few[2], at_most=growth),
            Figure(f"MB in replay, {name}", many[3], beside, few[3], at_most=growth),
        ]
    figures.append(Figure(f"MB in replay, {name}", many[3], "allowed", 200, at_most=1))
    few, many = (_store_of(bench, runs) for runs in (500, 5000))
    for verb in few:
        for unit, ours, theirs in zip(("s", "MB"), many[verb], few[verb], strict=True):
            figures.append(Figure(f"{unit} for `{verb}`, 5,000 runs", ours, "500 runs", theirs, at_most=10))
    return figures


def _replay(bench: Bench, workload) -> tuple[float, float, float, float]:
    """The bytes handled, the seconds to write the run and to replay it, and the peak memory of the replay."""
    began = time.process_time()
    run = _write(bench, "run", workload())
    written = time.process_time() - began
    with running(bench, WIRETAPE, WIRETAPE.replay, _UPSTREAM) as process:
        process.ask(workload())
        took, peak = time.perf_counter() - process.started, process.megabytes(peak=True)
    return sum(body.size for step in run.steps for body in step.bodies), written, took, peak


def _store_of(bench: Bench, runs: int) -> dict[str, tuple[float, float]]:
    bench = replace(bench, folder=bench.folder / str(runs))
    store = Store(bench.folder / "recordings")
    _write(bench, "run", short_calls(5))
    for number in range(1, runs):
        shutil.copy(store.path("run"), store.path(f"run-{number}"))
    verbs = ("ls", "verify", "gc", "record new -- true", "show run")
    return {verb: astuple(wiretape(bench, *verb.split())) for verb in verbs}


def _write(bench: Bench, name: str, calls: Iterable[Call]):
    exchanges = ((call.body, call.answer, {"url": f"http://{_UPSTREAM}{call.path}"}) for call in calls)
    return write_run(Store(bench.folder / "recordings"), name, exchanges)
