"""Runs and steps as plain data: what `--json` prints."""

import base64
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from wiretape_protocols.wire.headers import Headers
from wiretape_store.errors import Damage, NewerFormat, RunNotFound
from wiretape_store.format.run import Run
from wiretape_store.step import Body, Step
from wiretape_store.store import Store

if TYPE_CHECKING:
    from wiretape_calls.threads import Continuation
    from wiretape_protocols.providers.call import ModelCall


def list_runs(store: Store, patterns: Sequence[str] = ()) -> list[dict[str, Any]]:
    """Newest first. A run that cannot be read is listed with the reason."""

    def listed(name: str) -> dict[str, Any] | None:
        try:
            return describe_run(store, store.read(name))
        except (Damage, NewerFormat) as error:
            return {"name": name, "state": "unreadable", "error": str(error)}
        except RunNotFound:  # Deleted or renamed meanwhile.
            return None

    runs = filter(None, store.each(listed, store.matching(patterns) if patterns else store.names()))
    return sorted(runs, key=lambda run: run.get("started", ""), reverse=True)


def with_sizes(store: Store, runs: list[dict[str, Any]]) -> dict[str, Any]:
    from wiretape_store.upkeep.usage import RunSize, sizes

    each, total = sizes(store)
    sized = [(run, each.get(run["name"], RunSize(0, 0))) for run in runs]
    return {
        "runs": [run | {"own_bytes": size.own, "shared_bytes": size.shared} for run, size in sized],
        "total_bytes": total,
    }


def in_units(size: int) -> str:
    power = min(max(size.bit_length() - 1, 0) // 10, 4)
    return f"{size / 1024**power:.1f} {' KMGT'[power]}iB" if power else f"{size} B"


def describe_run(store: Store, run: Run) -> dict[str, Any]:
    header, closing = run.header.to_line(), run.closing
    return {
        "name": run.name,
        "state": "closed" if closing else "recording" if store.is_recording(run.name) else "interrupted",
        "id": run.header.id,
        "digest": run.digest,
        "started": header["started"],
        "duration_us": run.duration,
        "steps": len(run.steps),
        "command": list(run.header.command),
        "folder": run.header.folder,
        "exit_status": closing.exit_status if closing else None,
        "parent": header.get("parent"),
        "forked_from": header.get("forked_from"),
        "redaction": str(run.header.redaction.level),
        "redactions": dict(run.redaction_counts),
        "block": list(run.header.block),
    }


def describe_step(step: Step, *, whole: bool = False) -> dict[str, Any]:
    request, response = step.request, step.response
    described: dict[str, Any] = {
        "step": step.number,
        "method": request.method,
        "url": request.url,
        "status": response.status if response else None,
        "ending": step.ending,
        "error": step.error,
        "origin": step.origin,
        "unreplayable": step.unreplayable,
        "ambiguous": step.ambiguous,
        "accepted": step.accepted,
        "redactions": [entry._asdict() for entry in step.redactions],
        "started_us": step.started,
        "duration_us": None if step.ended is None else step.ended - step.started,
        "request": _body(request.body, whole=whole),
        "response": response and _body(response.body, whole=whole),
    }
    if whole:
        described["request"] |= {"http": request.http, "headers": request.headers}
        if response:
            described["response"] |= {"headers": response.headers, "trailers": response.trailers}
    return described


def describe_timeline(run: Run) -> dict[str, Any]:
    from wiretape_calls.timeline import timeline, totals_of

    units = {"started": "started_us", "duration": "duration_us", "first_token": "first_token_us"}
    entries = timeline(run)
    described = [{units.get(key, key): value for key, value in asdict(entry).items()} for entry in entries]
    return {"timeline": described, "totals": asdict(totals_of(entries))}


def describe_call(run: Run, step: Step, earlier: "Continuation | None" = None) -> dict[str, Any] | None:
    """A step as a call of a model, of MCP or of a recorded tool. Give what it continues if that is known already."""
    from wiretape_calls.reading import call_in
    from wiretape_calls.recorded_tools import read_recorded_call
    from wiretape_calls.threads import continuation_of
    from wiretape_protocols.providers.call import ModelCall

    if ran := read_recorded_call(step):
        return {"kind": "recorded", **asdict(ran)}
    call = call_in(run, step)
    if not isinstance(call, ModelCall):
        return {"kind": "mcp", **asdict(call)} if call else None
    return describe_model_call(run, step, call, earlier or continuation_of(run, step.number))


def describe_model_call(run: Run, step: Step, call: "ModelCall", earlier: "Continuation") -> dict[str, Any]:
    from wiretape_calls.prices import cost_of
    from wiretape_protocols.wire.loose import as_json, parse_exactly, without

    said = call.completion
    cost = cost_of(step.request.url, said, run.header.started)
    # Through JSON, because a schema may nest deeper than can be printed.
    nested = parse_exactly(as_json([[call.prompt]]))
    return {
        "kind": "model",
        "prompt": nested[0][0] if isinstance(nested, list) else None,
        "completion": without(asdict(replace(said, bill=None)), "bill"),
        "first_token_us": call.first_token,
        "cost": cost.dollars,
        "cost_is_stated": cost.is_stated,
        "cost_without": cost.without,
        "continues": earlier.step,
        "old_messages": earlier.old,
        "changed_messages": earlier.changed,
    }


def _body(body: Body, *, whole: bool) -> dict[str, Any]:
    described: dict[str, Any] = {"size": body.size, "sha256": body.sha256}
    if whole:
        described["chunks"] = [{"size": chunk.size, "at_us": chunk.at} for chunk in body.chunks]
        data = body.read()
        try:
            described["text"] = data.decode()
        except UnicodeDecodeError:
            described["base64"] = base64.b64encode(data).decode()
    return described


def readable(headers: Headers) -> list[tuple[str, str]]:
    """Values are kept a byte to a character, and are as a rule UTF-8."""
    return [(name, value.encode("latin-1", "replace").decode(errors="replace")) for name, value in headers]


def first_bytes(body: Body, most: int) -> bytes:
    data = bytearray()
    for block in body.blocks():
        if len(data) >= most:
            break
        data += block
    return bytes(data[:most])
