"""Searching a run by its text rather than its bytes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from wiretape_calls.call import ModelCall, Part, PartKind
from wiretape_calls.events import MAX_BODY, read_events
from wiretape_calls.history import History
from wiretape_calls.loose import as_json
from wiretape_calls.reading import read_call
from wiretape_store.run import Run

_AROUND = 60


@dataclass(frozen=True, slots=True)
class Found:
    run: str
    step: int | None
    where: str
    text: str


def search(run: Run, pattern: Any) -> Iterator[Found]:
    """`pattern` is RE2 over bytes. What a prompt resends is searched only where it was new."""
    for step, where, text in _texts(run):
        if match := pattern.search(data := text.encode(errors="replace")):
            around = data[max(0, match.start() - _AROUND) : min(match.end(), match.start() + 200) + _AROUND]
            yield Found(run.name, step, where, " ".join(around.decode(errors="ignore").split()))


def _words(part: Part) -> str:
    return "" if part.kind is PartKind.MEDIA else f"{part.name} {part.text}".lstrip()


def _texts(run: Run) -> Iterator[tuple[int | None, str, str]]:
    history, said = History(), set[str]()
    for step in run.steps:
        yield step.number, "url", step.request.url
        if isinstance(call := read_call(step), ModelCall):
            about = [f"{tool.name} {tool.description} {as_json(tool.schema)}" for tool in call.prompt.tools]
            about += [call.prompt.model, as_json(call.prompt.parameters)]
            yield from ((step.number, "request", text) for text in about if text not in said)
            for message in call.prompt.messages[history.add(step.number, call.prompt).old :]:
                yield from ((step.number, message.role, t) for t in map(_words, message.parts) if t and t not in said)
            answer = [*map(_words, call.completion.parts), call.completion.error]
            yield from ((step.number, "answer", text) for text in answer if text)
            said.update(about, answer)
            continue
        for where, side in (("request", step.request), ("response", step.response)):
            if side and 0 < side.body.size <= MAX_BODY:
                events = read_events(data := side.body.read(), side.headers)[0]
                yield step.number, where, "\n".join(as_json(e) for _, e in events) or data.decode(errors="replace")
    yield from ((None, "mark", as_json(note.get("data"))) for note in run.notes_of("mark"))
