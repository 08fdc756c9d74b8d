"""The verbs that read a store, each timed in a process of its own."""

import subprocess
import sys
from dataclasses import dataclass

from benchmarks.bench import Bench, BenchError

# A process inherits its parent's peak memory, and the benchmark's is large, so a small one stands between.
_METER = """
import resource, subprocess, sys, time
began = time.perf_counter()
status = subprocess.call(sys.argv[1:])
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
sys.exit(status)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    """Peak resident memory."""


def wiretape(bench: Bench, *words: str, exit_status: int = 0, prints: str = "") -> Cost:
    """Run a verb, and check how it ends and that it prints what it should."""
    line = [sys.executable, "-I", "-c", _METER, f"{sys.prefix}/bin/wiretape", *words]
    environment = bench.environment | {"WIRETAPE_STORE": "recordings"}
    done = subprocess.run(line, cwd=bench.folder, env=environment, capture_output=True, text=True)
    if done.returncode != exit_status or prints not in done.stdout:
        said = f"{done.stdout[:1000]}{done.stderr[-2000:]}"
        raise BenchError(f"wiretape {' '.join(words)} exited with {done.returncode}, and said: {said}")
    seconds, kibibytes = done.stderr.split()[-2:]
    return Cost(float(seconds), int(kibibytes) * 1024 / 1e6)
