"""Load from wrk, with every answer compared to the right one."""

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from benchmarks.bench import Bench, BenchError
from benchmarks.calls import Call
from benchmarks.running import Running

_CONNECTIONS = 16


def load(bench: Bench, process: Running, calls: Sequence[Call]) -> tuple[float, float]:
    """Requests a second, and the server's CPU microseconds for each."""
    if not shutil.which("wrk"):
        raise BenchError("wrk is not installed")
    script, data = Path(__file__).with_suffix(".lua"), bench.folder / "calls"
    parts = [part for call in calls for part in (_request(process, call), call.answer)]
    data.write_bytes(b"".join(b"%d:%b" % (len(part), part) for part in parts))
    options = ["-t1", f"-c{_CONNECTIONS}", f"-d{bench.seconds}s", f"--timeout={bench.seconds + 1}s"]
    before = process.cpu_seconds()
    done = subprocess.run(
        ["wrk", *options, "-s", script, f"http://127.0.0.1:{process.port}", "--", data], capture_output=True, text=True
    )
    cpu = process.cpu_seconds() - before
    _, found, totals = done.stdout.partition("totals:")
    if not found:
        raise BenchError(f"wrk failed:\n{done.stdout}{done.stderr}")
    answers, right, failures, microseconds = map(int, totals.split())
    if failures or not answers or right != answers:
        raise BenchError(f"{process.name} got {right} of {answers} answers right, with {failures} socket errors")
    return answers / microseconds * 1e6, cpu / answers * 1e6


def _request(process: Running, call: Call) -> bytes:
    headers = (("Host", f"127.0.0.1:{process.port}"), *call.headers, ("Content-Length", len(call.body)))
    lines = [f"POST {process.prefix}{call.path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers), "", ""]
    return "\r\n".join(lines).encode() + call.body
