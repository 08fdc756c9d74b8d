"""Calls and timeline entries in words, for a terminal."""

from collections.abc import Iterable, Iterator

from wiretape_calls.call import ModelCall, Part, PartKind
from wiretape_calls.history import Continued
from wiretape_calls.timeline import Entry, Kind
from wiretape_store.printable import counted


def entry_text(entry: Entry) -> str:
    words = [entry.name + " (ran inside the agent, not replayed)" * (entry.kind is Kind.TOOL)]
    if entry.first_token is not None:
        words.append(f"first token {entry.first_token / 1000:.0f} ms")
    if entry.usage:
        words.append(f"{entry.usage.input} in, {entry.usage.output} out")
    if entry.cost is not None:
        words.append(f"${entry.cost:.4f}")
    said = " ".join((f"error: {entry.error}" if entry.error else entry.text).split())
    return ", ".join(words) + f": {said[:60]}{'…' * (len(said) > 60)}" * bool(said)


def call_lines(call: ModelCall, continued: Continued) -> Iterator[str]:
    prompt, said = call.prompt, call.completion
    yield f"{prompt.model} ({prompt.dialect})"
    for message in prompt.messages[continued.old :]:
        yield from _turn(message.role, message.parts)
    yield from _turn(f"answer ({said.finish_reason})" if said.finish_reason else "answer", said.parts)
    if said.error:
        yield f"  error: {said.error}"
    if prompt.tools:
        yield f"\ntools: {', '.join(tool.name for tool in prompt.tools)}"
    if continued.old:
        yield f"\nIt also saw {counted(continued.old, 'message')} from step {continued.step}, before these:"
        for message in prompt.messages[: continued.old]:
            yield from _turn(message.role, message.parts)


def _turn(title: str, parts: Iterable[Part]) -> Iterator[str]:
    yield f"\n{title}"
    for part in parts:
        label = "" if part.kind is PartKind.TEXT else f"[{f'{part.kind} {part.name}'.strip()}] "
        text = part.text[:60] if part.kind is PartKind.MEDIA else part.text
        yield from (f"  {line}" for line in (label + text).splitlines())
