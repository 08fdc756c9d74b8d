"""What a long conversation takes on disk."""

from benchmarks.bench import Bench
from benchmarks.figures import Figure
from benchmarks.recording import recorded
from benchmarks.servers import MITMDUMP, WIRETAPE
from benchmarks.workloads.chat import growing_conversation


def measure(bench: Bench) -> list[Figure]:
    calls = growing_conversation()
    new = (len(calls[-1].body) + sum(len(call.answer) for call in calls)) / 1000
    with recorded(bench, [WIRETAPE, MITMDUMP], calls) as recordings:
        ours, peer = recordings.kilobytes(WIRETAPE), recordings.kilobytes(MITMDUMP)
    return [
        Figure("KB in blocks", ours[1], "last request and all answers", new, at_most=1.5),
        Figure("KB in blocks", ours[1], MITMDUMP.name, peer[1]),
        Figure("KB apparent", ours[0], MITMDUMP.name, peer[0]),
    ]
