"""How long a miss among 10,000 steps takes to explain, and what that costs another client."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

from benchmarks.bench import Bench, BenchError
from benchmarks.calls import Call
from benchmarks.figures import Figure
from benchmarks.recording import recorded
from benchmarks.running import Running
from benchmarks.servers import WIRETAPE
from benchmarks.workloads.chat import short_calls

_ALLOWED = 100
_CHANGED = 7000


def measure(bench: Bench) -> list[Figure]:
    calls = short_calls(10_000)
    changed = replace(calls[_CHANGED], body=calls[_CHANGED].body.replace(b'"model":"m"', b'"model":"n"'))
    with recorded(bench, [WIRETAPE], calls) as recordings:

        def turn(after_a_pause: bool) -> tuple[float, float]:
            with recordings.replaying(WIRETAPE, exit_status=3) as process, ThreadPoolExecutor(1) as pool:
                process.ask(calls[-1:])  # The port is open before the tap is ready.
                if after_a_pause:
                    process.wait_until_quiet()
                miss, longest = pool.submit(_miss, process, changed), 0.0
                for call in calls[:_CHANGED]:
                    longest = max(longest, *process.ask([call]))
                    if miss.done():
                        break
                    time.sleep(0.005)
                return miss.result() * 1000, longest * 1000

        paused, at_once = bench.medians([True, False], turn)
    return [
        Figure("ms to explain, once the tap has been idle", paused[0], "allowed", _ALLOWED, at_most=1),
        Figure("ms to explain, straight after the start", at_once[0], "allowed", _ALLOWED, at_most=1),
        Figure("ms that another client waits at most", max(paused[1], at_once[1]), "allowed", _ALLOWED, at_most=1),
    ]


def _miss(process: Running, call: Call) -> float:
    with closing(process.connect()) as connection:
        began = time.perf_counter()
        connection.request("POST", process.prefix + call.path, call.body, dict(call.headers))
        message = json.load(connection.getresponse())["message"]
        took = time.perf_counter() - began
    if f"nearest is step {_CHANGED + 1}, which differs at $.model" not in message:
        raise BenchError(f"the miss was explained wrongly: {message}")
    return took
