"""Whether a call costs more CPU for being one of 800 that are open at once, and not one of 80."""

import http.client
import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing
from itertools import batched
from random import Random

from benchmarks.bench import Bench, BenchError
from benchmarks.calls import Call
from benchmarks.figures import Figure
from benchmarks.recording import providing
from benchmarks.running import Running, running
from benchmarks.servers import WIRETAPE
from benchmarks.workloads.chat import short_calls

_FEW, _MANY = 80, 800


def measure(bench: Bench) -> list[Figure]:
    """The calls are short and need no rule, or the work on their bodies would hide what overlapping adds."""
    calls = short_calls(_MANY)

    def turn(width: int) -> list[float]:
        with providing(bench, calls) as recordings:
            answer, all_open = recordings.provider.answer, threading.Barrier(width, timeout=120)

            def answer_together(request) -> None:
                all_open.wait()
                answer(request)

            recordings.provider.answer = answer_together
            with running(bench, WIRETAPE, WIRETAPE.record, recordings.upstream) as process:
                recording = _cpu_for_each(process, calls, width)
            with recordings.replaying(WIRETAPE) as process:
                return [recording, _cpu_for_each(process, calls, width)]

    few, many = bench.medians([_FEW, _MANY], turn, rounds=1)
    return [
        Figure(f"ms of CPU a call in {mode}, {_MANY} at once", ours, f"{_FEW} at once", theirs, at_most=2)
        for mode, ours, theirs in zip(("recording", "replay"), many, few, strict=True)
    ]


def _cpu_for_each(process: Running, calls: Sequence[Call], width: int) -> float:
    """Send the calls in waves of `width`, each on a connection of its own, and in another order in every process."""
    random, used = Random(process.pid), 0.0
    for wave in batched(calls, width):
        with ExitStack() as stack:
            sent = [(stack.enter_context(closing(process.connect())), call) for call in random.sample(wave, width)]
            before = process.cpu_seconds()
            try:
                for connection, call in sent:
                    connection.request("POST", process.prefix + call.path, call.body, dict(call.headers))
                if any(connection.getresponse().read() != call.answer for connection, call in sent):
                    raise BenchError(f"{process.name} gave a wrong answer among {width} calls")
            except (OSError, http.client.HTTPException) as error:
                raise BenchError(f"{process.name} did not answer {width} calls at once: {error!r}") from None
            process.wait_until_quiet(0.1)
            used += process.cpu_seconds() - before
    return used / len(calls) * 1000
