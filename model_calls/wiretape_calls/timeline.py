"""A run in the order that things happened."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from wiretape_calls.call import PartKind, Usage
from wiretape_calls.history import History
from wiretape_calls.loose import as_json, count
from wiretape_calls.prices import cost
from wiretape_calls.reading import fault_of, mcp_request, prompt_of, read_answer, read_mcp
from wiretape_store.run import Run
from wiretape_store.step import Origin, Step


class Kind(StrEnum):
    MODEL = "model"
    MCP = "mcp"
    HTTP = "http"
    MARK = "mark"
    TOOL = "tool"
    """It ran inside the agent, so it is not replayed. Its time is the gap between two model calls."""


@dataclass(frozen=True, slots=True)
class Entry:
    kind: Kind
    started: int
    step: int | None = None
    name: str = ""
    text: str = ""
    duration: int | None = None
    first_token: int | None = None
    usage: Usage | None = None
    cost: float | None = None
    origin: Origin | None = None
    error: str = ""


@dataclass(frozen=True, slots=True)
class Totals:
    models: tuple[str, ...]
    input_tokens: int
    output_tokens: int
    cost: float | None
    """Of the calls whose price is known."""


def timeline(run: Run, *, tools: bool = True) -> tuple[Entry, ...]:
    """`tools` is the costly part: it parses every prompt."""
    entries = [_entry(run, step) for step in run.steps]
    if tools:
        entries += list(_local_tools(run, entries))
    entries += [Entry(Kind.MARK, count(note, "at"), text=as_json(note.get("data"))) for note in run.notes_of("mark")]
    return tuple(sorted(entries, key=lambda entry: entry.started))


def totals(run: Run) -> Totals:
    calls = [entry for step in run.steps if (entry := _model_entry(run, step))]
    used, costs = [call.usage for call in calls if call.usage], [call.cost for call in calls if call.cost is not None]
    models = tuple(dict.fromkeys(call.name for call in calls if call.name))
    return Totals(models, sum(u.input for u in used), sum(u.output for u in used), sum(costs) if costs else None)


def _plain(step: Step) -> Entry:
    took = None if step.ended is None else step.ended - step.started
    return Entry(Kind.HTTP, step.started, step.number, duration=took, origin=step.origin, error=fault_of(step))


def _model_entry(run: Run, step: Step) -> Entry | None:
    if not (answer := read_answer(step)):
        return None
    said = answer.completion
    calls = ", ".join(part.name for part in said.parts if part.kind is PartKind.TOOL_CALL)
    return replace(
        _plain(step),
        kind=Kind.MODEL,
        name=said.model,
        text=f"calls {calls}" if calls else "".join(part.text for part in said.parts if part.kind is PartKind.TEXT),
        first_token=answer.first_token,
        usage=said.usage,
        cost=cost(step.request.url, said.model, said.usage, run.header.started),
        error=said.error,
    )


def _entry(run: Run, step: Step) -> Entry:
    if entry := _model_entry(run, step):
        return entry
    if not (request := mcp_request(step)):
        return _plain(step)
    call = read_mcp(step, request)
    error = ("".join(part.text for part in call.result) or "failed") if call.failed else ""
    return replace(_plain(step), kind=Kind.MCP, name=call.tool or call.method, text=call.arguments, error=error)


def _local_tools(run: Run, entries: list[Entry]) -> Iterator[Entry]:
    history, steps = History(), {step.number: step for step in run.steps}
    served = [entry for entry in entries if entry.kind is Kind.MCP]
    for step in run.steps:
        if not (prompt := prompt_of(step)):
            continue
        earlier, old = history.add(step.number, prompt)
        if earlier is None:
            continue
        since = min(steps[earlier].last_seen, step.started)
        for part in (part for message in prompt.messages[old:] for part in message.parts):
            if part.kind is not PartKind.TOOL_RESULT or part.by_provider:
                continue
            # Agents put the server's name before an MCP tool's.
            same = (e for e in served if earlier < (e.step or 0) < step.number and part.name.endswith(e.name))
            if twin := next(same, None):
                served.remove(twin)
            else:
                error = part.text * part.failed
                yield Entry(Kind.TOOL, since, None, part.name, part.text, step.started - since, error=error)
