"""What replay costs a pytest suite, beside the same tests against a plain server and under vcrpy."""

import os
import re
import subprocess
import sys
import time

from benchmarks.bench import Bench, BenchError
from benchmarks.figures import Figure
from support.provider import Provider

_TESTS = 500

_SUITE = f"""
import os, httpx, pytest
pytestmark = [pytest.mark.wiretape] if os.environ["WAY"] == "wiretape" else []

@pytest.fixture(scope="session")
def client():
    with httpx.Client() as client:
        yield client

@pytest.fixture
def cassette(number):
    if os.environ["WAY"] != "vcrpy":
        yield
        return
    import vcr
    with vcr.use_cassette(f"cassettes/{{number}}.yaml", record_mode=os.environ["MODE"], match_on=["uri", "body"]):
        yield

@pytest.mark.parametrize("number", range({_TESTS}))
def test_call(client, cassette, number):
    question = {{"model": "m", "messages": [{{"role": "user", "content": f"Question {{number}}. " * 50}}]}}
    assert client.post(os.environ["URL"], json=question).json()["echo"] == question
"""


def measure(bench: Bench) -> list[Figure]:
    (bench.folder / "test_calls.py").write_text(_SUITE)
    (bench.folder / "pytest.ini").touch()
    provider = Provider()
    provider.answer = lambda call: call.reply({"echo": call.json()})

    def turn(way: str, *, record: bool = False) -> tuple[float]:
        environment = {"PATH": os.environ["PATH"], "HOME": str(bench.folder), "URL": provider.http, "WAY": way}
        environment |= {"MODE": "once" if record else "none", "PYTHONPYCACHEPREFIX": str(bench.bytecode)}
        environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        plugin = ["-p", "wiretape.pytest_plugin", *["--wiretape=once"] * record] if way == "wiretape" else []
        words = [sys.executable, "-m", "pytest", "-q", *plugin]
        calls, started = len(provider.calls), time.perf_counter()
        both = {bench.server_core, *os.sched_getaffinity(0)}
        done = subprocess.run(
            ["taskset", "-c", ",".join(map(str, both)), *words], cwd=bench.folder, env=environment, capture_output=True
        )
        took = time.perf_counter() - started
        live = _TESTS if record or way == "plain" else 0
        if not re.search(rb"^%d passed" % _TESTS, done.stdout, re.MULTILINE) or len(provider.calls) - calls != live:
            raise BenchError(f"the suite went wrong under {way}:\n{done.stdout[-2000:].decode()}")
        return (took * 1000 / _TESTS,)

    try:
        for way in ("wiretape", "vcrpy"):
            turn(way, record=True)
        (ours,), (plain,), (vcrpy,) = bench.medians(["wiretape", "plain", "vcrpy"], turn)
    finally:
        provider.stop()
    return [
        Figure("ms a test", ours, "a plain server", plain),
        Figure("ms a test", ours, "vcrpy", vcrpy),
        Figure("ms a test more than a plain server", ours - plain, "the allowance", 5, at_most=1),
    ]
