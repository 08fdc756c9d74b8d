"""Spans as the SDK's values. No tracer makes them, so no sampler or limit can drop or cut one."""

import hashlib
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from opentelemetry.context import Context
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import Event, ReadableSpan
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import Link, SpanContext, SpanKind, Status, StatusCode, TraceFlags, get_current_span
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from wiretape_sharing.formats.otlp.spans import ROOT, TraceSpan, spans_of
from wiretape_store.format.run import Run

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SAMPLED = TraceFlags(TraceFlags.SAMPLED)
_INT64 = 2**63


def readable_spans(runs: Iterable[Run], *, prompts: bool, version: str) -> Iterator[ReadableSpan]:
    resource = Resource({"service.name": "wiretape"}).merge(OTELResourceDetector().detect())
    scope = InstrumentationScope("wiretape", version)
    for run in runs:
        root = SpanContext(_id(run, "trace", 16), _id(run, ROOT, 8), False, _SAMPLED)
        for span in spans_of(run, prompts=prompts):
            yield _readable(run, span, root, resource, scope)


def _readable(
    run: Run, span: TraceSpan, root: SpanContext, resource: Resource, scope: InstrumentationScope
) -> ReadableSpan:
    sent = get_current_span(TraceContextTextMapPropagator().extract(span.sent_context, Context())).get_span_context()
    parent = sent if sent.is_valid else root
    common = {"error.type": span.error_type, "wiretape.run": run.name, "wiretape.run_id": run.header.id}
    return ReadableSpan(
        _encodable(span.name),
        SpanContext(parent.trace_id, _id(run, span.key, 8), False, _SAMPLED, parent.trace_state),
        None if span.key == ROOT else parent,
        resource,
        _present(span.attributes | common),
        [Event("wiretape.mark", _present({"wiretape.mark.data": data}), _time(run, at)) for at, data in span.marks],
        [Link(root)] if sent.is_valid else [],
        SpanKind.CLIENT if span.client else SpanKind.INTERNAL,
        status=Status(StatusCode.ERROR, _encodable(span.error) or None) if span.error_type else Status(),
        start_time=_time(run, span.started),
        end_time=_time(run, max(span.started, span.ended)),
        instrumentation_scope=scope,
    )


def _id(run: Run, key: str, size: int) -> int:
    return int.from_bytes(hashlib.sha256(f"{run.header.id} {key}".encode()).digest()[:size]) or 1


def _time(run: Run, at: int) -> int:
    """In nanoseconds. An imported run may have dates that the protocol cannot hold."""
    microseconds = (run.header.started - _EPOCH) // timedelta(microseconds=1) + at
    return min(max(microseconds * 1000, 0), _INT64 - 1)


def _present(attributes: dict[str, Any]) -> dict[str, Any]:
    return {name: _encodable(value) for name, value in attributes.items() if value not in (None, "")}


def _encodable(value: Any) -> Any:
    """The SDK leaves out an attribute that protobuf refuses."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    return str(value) if isinstance(value, int) and abs(value) >= _INT64 else value
