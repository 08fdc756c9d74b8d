"""Searching a run by its text rather than its bytes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from wiretape_calls.events import MAX_BODY, read_events
from wiretape_calls.reading import read_call
from wiretape_protocols.providers.call import ModelCall, Part, PartKind, Role
from wiretape_protocols.wire.loose import Json, as_json, parse
from wiretape_store.format.run import Run
from wiretape_store.step import Request, Response

_AROUND = 60


@dataclass(frozen=True, slots=True)
class Found:
    run: str
    step: int | None
    where: str
    text: str


def search(run: Run, pattern: Any) -> Iterator[Found]:
    """`pattern` is RE2 over bytes. Of the forms that a text is tried in, the first that matches is reported."""
    for step, where, forms in _texts(run):
        for form in forms:
            if match := pattern.search(data := form.encode(errors="replace")):
                around = data[max(0, match.start() - _AROUND) : min(match.end(), match.start() + 200) + _AROUND]
                yield Found(run.name, step, where, " ".join(around.decode(errors="ignore").split()))
                break


def _texts(run: Run) -> Iterator[tuple[int | None, str, Iterable[str]]]:
    seen = set[str]()
    for step in run.steps:
        yield step.number, "url", [step.request.url]
        if isinstance(call := read_call(step), ModelCall):
            yield from ((step.number, where, _forms(text)) for where, text in _new_texts(call, seen))
            continue
        for where, side in (("request", step.request), ("response", step.response)):
            if side and 0 < side.body.size <= MAX_BODY:
                yield step.number, where, _body_forms(side)
    yield from ((None, "mark", _forms(as_json(mark.data))) for mark in run.marks)


def _new_texts(call: ModelCall, seen: set[str]) -> Iterator[tuple[str, str]]:
    """A prompt's text counts where it was first sent. The turns since the model last spoke always count."""
    prompt = call.prompt
    about = [f"{tool.name} {tool.description} {as_json(tool.schema)}" for tool in prompt.tools]
    about += [prompt.model, as_json(prompt.parameters)]
    yield from (("request", text) for text in about if text and text not in seen)
    seen.update(about)
    spoke = max((index for index, each in enumerate(prompt.messages) if each.role is Role.ASSISTANT), default=-1)
    for index, message in enumerate(prompt.messages):
        for text in _words(message.parts):
            if text not in seen or (index > spoke and message.role is not Role.SYSTEM):
                seen.add(text)
                yield message.role, text
    for text in filter(None, [*_words(call.completion.parts), call.completion.error]):
        seen.add(text)
        yield "answer", text


def _words(parts: Iterable[Part]) -> Iterator[str]:
    whole = (each for part in parts for each in (part, *part.attached) if each.kind is not PartKind.MEDIA)
    return (f"{part.name} {part.text}".lstrip() for part in whole if part.name or part.text)


def _forms(text: str) -> Iterator[str]:
    """Arguments and results are often JSON, whose escapes would hide a match."""
    yield text
    if "\\" in text and (start := text.find("{")) >= 0:
        yield "\n".join(string for _, string in _strings(parse(text[start:])))


def _body_forms(side: Request | Response) -> Iterator[str]:
    data = side.body.read()
    events = [event for _, event in read_events(data, side.headers)[0]]
    if events:
        yield _joined(events)
        yield "\n".join(map(as_json, events))
    yield data.decode(errors="replace")


def _joined(events: list[Json]) -> str:
    """Whatever its dialect, a stream spells its text in pieces that stand at the same path in each event."""
    pieces: defaultdict[tuple[Any, ...], list[str]] = defaultdict(list)
    for event in events:
        for path, string in _strings(event):
            pieces[path].append(string)
    return "\n".join("".join(strings) if len(set(strings)) > 1 else strings[0] for strings in pieces.values())


def _strings(value: Any) -> Iterator[tuple[tuple[Any, ...], str]]:
    stack: list[tuple[tuple[Any, ...], Any]] = [((), value)]
    while stack:
        path, held = stack.pop()
        if isinstance(held, str):
            yield path, held
        elif isinstance(held, dict | list):
            inner = held.items() if isinstance(held, dict) else enumerate(held)
            stack += reversed([((*path, key), each) for key, each in inner])
