"""A run in the order that things happened."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

from wiretape_calls.failures import tells_of_failure
from wiretape_calls.mcp import is_named_for
from wiretape_calls.mcp_streams import StreamedReplies
from wiretape_calls.prices import cost
from wiretape_calls.reading import Answer, fault_of, mcp_request, read_answer, read_mcp
from wiretape_calls.tool_runs import ToolRun, tool_runs
from wiretape_protocols.providers.call import Part, PartKind, Usage
from wiretape_protocols.wire.loose import as_json
from wiretape_store.format.run import Run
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
    """What a model said or called, a tool's result, an MCP call's arguments, or a mark's data."""
    duration: int | None = None
    first_token: int | None = None
    usage: Usage | None = None
    cost: float | None = None
    origin: Origin | None = None
    error: str = ""
    status: int | None = None
    arguments: str = ""
    result: str = ""
    """With `arguments`, for a tool and for an MCP call."""
    called_in: int | None = None
    """For a tool, the step in which the model called it."""
    meanwhile: tuple[int, ...] = ()
    """For a tool, the steps that began while it ran. They may be its own traffic, which is replayed."""


@dataclass(frozen=True, slots=True)
class Totals:
    models: tuple[str, ...]
    input_tokens: int
    output_tokens: int
    cost: float | None
    """Of the calls whose price is known."""
    model_calls: int = 0
    unpriced_calls: int = 0
    """Those that used tokens at a price that is not known."""


def timeline(run: Run, *, tools: bool = True) -> tuple[Entry, ...]:
    """Only `tools` needs the requests of model calls, and it reads just their ends."""
    answers, streamed = [(step, read_answer(step)) for step in run.steps], StreamedReplies(run)
    entries = [_entry(run, step, answer, streamed) for step, answer in answers]
    if tools:
        entries += list(_local_tools(tool_runs((step, answer) for step, answer in answers if answer), entries))
    entries += [Entry(Kind.MARK, mark.at, text=as_json(mark.data)) for mark in run.marks]
    # An imported run may have no times.
    return tuple(sorted(entries, key=lambda entry: (entry.started, entry.step or entry.called_in or 0)))


def is_timed(run: Run) -> bool:
    """A cassette or a text may have no times. Its chunks are then a microsecond apart, which only keeps their order."""
    if not run.steps or any(step.origin is Origin.LIVE for step in run.steps):
        return True
    chunks = [len(step.response.body.chunks) if step.response else 0 for step in run.steps]
    waits = (step.last_seen - step.started - own for step, own in zip(run.steps, chunks, strict=True))
    return max(waits) >= 1000 or run.duration - sum(chunks) >= 100_000


def totals(run: Run) -> Totals:
    streamed = StreamedReplies(run)
    return totals_of(_entry(run, step, answer, streamed) for step in run.steps if (answer := read_answer(step)))


def totals_of(entries: Iterable[Entry]) -> Totals:
    calls = [entry for entry in entries if entry.kind is Kind.MODEL]
    used, costs = [call.usage for call in calls if call.usage], [call.cost for call in calls if call.cost is not None]
    return Totals(
        tuple(dict.fromkeys(call.name for call in calls if call.name)),
        sum(usage.input for usage in used),
        sum(usage.output for usage in used),
        sum(costs) if costs else None,
        len(calls),
        len(used) - len(costs),
    )


def _entry(run: Run, step: Step, answer: Answer | None, streamed: StreamedReplies) -> Entry:
    entry = partial(
        Entry,
        started=step.started,
        step=step.number,
        duration=None if step.ended is None else step.ended - step.started,
        origin=step.origin,
        status=step.response.status if step.response else None,
    )
    if answer:
        said = answer.completion
        calls = ", ".join(part.name for part in said.parts if part.kind is PartKind.TOOL_CALL and not part.by_provider)
        return entry(
            Kind.MODEL,
            name=said.model,
            text=f"calls {calls}" if calls else "".join(part.text for part in said.parts if part.kind is PartKind.TEXT),
            first_token=answer.first_token,
            usage=said.usage,
            cost=cost(step.request.url, said.model, said.usage, run.header.started),
            error=said.error,
        )
    if not (request := mcp_request(step)):
        return entry(Kind.HTTP, error=fault_of(step))
    call = read_mcp(step, request, streamed)
    name, result = call.tool or call.method, _words(call.result)
    failed = call.failed or (call.tool and tells_of_failure(result))
    error = (result or fault_of(step) or "failed") if failed else ""
    return entry(Kind.MCP, name=name, text=call.arguments, arguments=call.arguments, result=result, error=error)


def _words(parts: Iterable[Part]) -> str:
    return "\n".join(f"[{part.name}]" if part.kind is PartKind.MEDIA else part.text for part in parts).strip()


def _local_tools(ran: Iterable[ToolRun], steps: list[Entry]) -> Iterator[Entry]:
    numbers, served = [entry.step or 0 for entry in steps], set[int | None]()
    local = []
    for tool in ran:
        between = steps[bisect_left(numbers, tool.asked.number + 1) : bisect_left(numbers, tool.told.number)]
        unserved = (entry for entry in between if entry.kind is Kind.MCP and entry.step not in served)
        if twin := next((entry for entry in unserved if is_named_for(tool.call.name, entry.name)), None):
            served.add(twin.step)
        else:
            local.append((tool, between))
    for (asked, call, told, result), between in local:
        since, said = min(asked.last_seen, told.started), _words([result, *result.attached])
        yield Entry(
            Kind.TOOL,
            since,
            name=call.name,
            text=said,
            duration=told.started - since,
            error=(said or "failed") if result.failed or tells_of_failure(said) else "",
            arguments=call.text,
            result=said,
            called_in=asked.number,
            meanwhile=tuple(e.step for e in between if e.step and e.step not in served and e.started >= since),
        )
