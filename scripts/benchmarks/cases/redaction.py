"""How fast bodies are scanned under the default rules."""

import re
import time

from benchmarks.bench import Bench, BenchError
from benchmarks.calls import JSON, as_json
from benchmarks.figures import Figure
from benchmarks.workloads.coding_agent import coding_agent
from benchmarks.workloads.text import source
from wiretape_store.redaction import Level, Policy, Redactor
from wiretape_store.redaction.shapes import SHAPES

_PLANTED = "someone@example.com"


def measure(bench: Bench) -> list[Figure]:
    code, calls = source(), coding_agent()
    messages = [{"role": "user", "content": code.read(4000)} for _ in range(500)]
    messages[250]["content"] += f" {_PLANTED} "
    works = {
        "new text": [(as_json({"messages": messages}), JSON, False)],
        "a resent conversation": [(as_json({"messages": messages[:n]}), JSON, False) for n in range(200, 300)],
        "token streams": [(call.answer, call.answer_headers, True) for call in calls],
    }
    if _PLANTED.encode() in Redactor(Policy(salt="s")).body(works["new text"][0][0], JSON):
        raise BenchError("the planted address was not found")
    # The usual way to do it: each pattern in turn, with `re`, over every body.
    patterns = [re.compile(shape.pattern.encode()) for shape in SHAPES if shape.level <= Level.STANDARD]
    figures = []
    for name, bodies in works.items():

        def turn(ours: bool, bodies=bodies) -> tuple[float]:
            redactor, sample = Redactor(Policy(salt="s")), bodies if ours else bodies[:5]
            started = time.process_time()
            for body, headers, response in sample:
                if ours:
                    redactor.body(body, headers, response=response)
                else:
                    [pattern.findall(body) for pattern in patterns]
            return (sum(len(body) for body, *_ in sample) / 1e6 / (time.process_time() - started),)

        ours, plain = bench.medians([True, False], turn)
        figures.append(Figure(f"MB/s, {name}", ours[0], "the same patterns with `re`", plain[0]))
    return figures
