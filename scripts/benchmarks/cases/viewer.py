"""How long the viewer takes to show a long run and a large store, in Chromium.

Each turn has a new server and a new page. The clock runs from when the server prints its address, which is when
the page is asked for, to the frame after the one in which the first row is drawn.
"""

import json
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from typing import Any

from benchmarks.bench import Bench, BenchError
from benchmarks.figures import Figure
from benchmarks.workloads.text import prose
from support.browser import CHROMIUM, chromium
from support.runs import add_step
from wiretape_protocols.wire.loose import without
from wiretape_store.format.chain import Chain
from wiretape_store.format.run_header import RunHeader
from wiretape_store.store import Store
from wiretape_store.writing.writer import RunWriter

_STEPS, _RUNS = 2000, 5000
_URL = "https://api.openai.com/v1/chat/completions"
_PAINTED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"

type _Exchange = tuple[dict[str, Any], dict[str, Any]]


def measure(bench: Bench) -> list[Figure]:
    if not CHROMIUM or not find_spec("playwright"):
        raise BenchError("this needs Chromium and playwright, which scripts/test installs")
    long, large = Store(bench.folder / "long"), Store(bench.folder / "large")
    _write(long, "short", _calls(_STEPS, growing=False))
    _write(long, "growing", _calls(_STEPS, growing=True))
    _write_many(large)
    # Each has its store, its run, and what is there once everything has been read.
    views = {
        "2,000 short calls": (long, ["short"], ".content"),
        "2,000 calls of one conversation": (long, ["growing"], ".content"),
        "5,000 runs": (large, [], ".row .status .icon"),
    }
    with chromium() as browser:
        times = bench.medians(list(views.values()), lambda view: _turn(bench, browser, *view))
    return [
        figure
        for name, (first, detail) in zip(views, times, strict=True)
        for figure in (
            Figure(f"ms to open {name}", first, "one second", 1000, at_most=1),
            Figure(
                f"ms until {'its step is' if 'calls' in name else 'their totals are'} shown", detail, "one second", 1000
            ),
        )
    ]


def _turn(bench: Bench, browser: Any, store: Store, names: list[str], detail: str) -> list[float]:
    words = [sys.executable, "-m", "wiretape", "ui", *names, "--no-open", "--store", str(store.root)]
    pinned = ["taskset", "-c", str(bench.server_core), *words]
    with (
        browser.new_page() as page,
        subprocess.Popen(pinned, cwd=bench.folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as ui,
    ):
        try:
            if not (url := ui.stdout.readline().strip()):
                raise BenchError("wiretape ui did not start")
            began, times = time.perf_counter(), []
            page.goto(url, wait_until="commit")
            for selector in (".row", detail):
                page.wait_for_function("(selector) => document.querySelector(selector)", arg=selector)
                page.evaluate(_PAINTED)
                times.append((time.perf_counter() - began) * 1000)
            return times
        finally:
            ui.terminate()


def _calls(count: int, *, growing: bool) -> Iterator[_Exchange]:
    """An agent that calls a tool in each turn. Grown, its last request has 4,000 messages and 0.8 MB."""
    words, messages = prose(), []
    for number in range(count):
        messages = messages if growing and messages else [{"role": "user", "content": words.read(200)}]
        function = {"name": "search", "arguments": json.dumps({"page": number})}
        said = {"role": "assistant", "tool_calls": [{"id": f"call_{number}", "type": "function", "function": function}]}
        usage = {"prompt_tokens": 50 * len(messages), "completion_tokens": 20}
        choice = {"index": 0, "message": said, "finish_reason": "tool_calls"}
        yield {"model": "gpt-4.1", "messages": messages}, {"model": "gpt-4.1", "choices": [choice], "usage": usage}
        messages = [*messages, said, {"role": "tool", "tool_call_id": f"call_{number}", "content": words.read(160)}]


def _write(store: Store, name: str, exchanges: Iterable[_Exchange]) -> None:
    writer = RunWriter(store, name, RunHeader())
    for request, answer in exchanges:
        add_step(writer, request, answer, _URL)
    writer.close(writer.steps * 1_000_000, 0)


def _write_many(store: Store) -> None:
    """Copies of one run of five calls, each with a header of its own. Recording them would take minutes."""
    _write(store, "run-0", _calls(5, growing=True))
    header, *lines = (without(json.loads(line), "chain") for line in store.path("run-0").read_bytes().splitlines())
    for number in range(1, _RUNS):
        own, chain = header | RunHeader().to_line(), Chain()
        store.path(f"run-{number}").write_bytes(b"".join(map(chain.seal, [own, *lines])))
