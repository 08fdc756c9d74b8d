"""How alike two bodies are. This only chooses the step that a miss is explained by; it never picks an answer."""

from collections.abc import Iterable, Mapping

from wiretape_protocols.overlap import common_prefix, common_suffix, find_matches, longest_beginning
from wiretape_replay.matching.canonical import CanonicalBody

_LENGTHS_TRIED = 3


def most_alike(recorded: Mapping[int, CanonicalBody], received: CanonicalBody) -> list[int]:
    """A few of the steps that have most parts in common with a request, by a measure that is quick for thousands."""
    wanted = len(received.parts)
    lengths = sorted({len(body.parts) for body in recorded.values()}, key=lambda n: abs(n - wanted))[:_LENGTHS_TRIED]
    near = {number: body for number, body in recorded.items() if len(body.parts) in lengths}
    shared = {number: sum([part.key in received.keys for part in body.parts]) for number, body in near.items()}
    if not shared:
        return []
    most = max(shared.values())
    best = sorted(number for number, count in shared.items() if count == most)
    # Among those, the ones whose text goes on longest from either end, in the parts that differ.
    unshared = [at for at, part in enumerate(received.parts) if part.key not in near[best[0]].keys and part.text]
    found: list[int | None] = [best[0], *[number for number in shared if shared[number] == most - 1][:2]]
    for at in sorted(unshared, key=lambda at: -len(received.parts[at].text or b""))[:2]:
        text = received.parts[at].text or b""
        texts = [(number, near[number].parts[at].text or b"") for number in best if at < len(near[number].parts)]
        found += [longest_beginning(text, texts)[0], _longest_ending(text, texts)]
    return [number for number in found if number is not None]


def _longest_ending(data: bytes, candidates: Iterable[tuple[int, bytes]]) -> int | None:
    best, longer = None, b""
    for number, text in candidates:
        if text.endswith(longer):
            size = common_suffix(data, text, len(data), len(text), len(data))
            best, longer = number, data[max(0, len(data) - size - 1) :]
    return best


def distance(recorded: bytes, received: bytes) -> int:
    """About how many bytes one has that the other lacks."""
    front = common_prefix(recorded, received)
    shorter = min(len(recorded), len(received))
    back = common_suffix(recorded, received, len(recorded), len(received), shorter - front)
    old, new = recorded[front : len(recorded) - back], received[front : len(received) - back]
    shared = min(len(old), sum(match.size for match in find_matches(new, {0: old})))
    return len(old) + len(new) - 2 * shared
