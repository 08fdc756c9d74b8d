"""When two steps are the same: to tell an edited one, and to leave out of a diff what every recording changes."""

import hashlib
import re
from dataclasses import replace

import orjson

from wiretape_protocols.wire.headers import Headers
from wiretape_store.step import Body, Step

_VOLATILE = re.compile(
    r"(?i)date|age|expires|set-cookie|cf-ray|server-timing|traceparent|tracestate|sentry-trace|idempotency-key"
    r"|x-amz-(?:date|id-2|cf-id|content-sha256)|amz-sdk-invocation-id|x-envoy-upstream-service-time"
    r"|etag|last-modified|x-runtime|x-timer|x-served-by|report-to"
    r"|.*(?:request-?id|trace-id|correlation-id|generation-id|response-time|request-start|rate-?limit-.*|processing-ms|latency)"
)


def check_of(step: Step) -> str:
    """Stands for what was sent and answered, whenever and in whatever chunks."""
    request, response = step.request, step.response
    answer = response and [response.status, response.reason, response.headers, response.trailers]
    bodies = [
        [hashlib.sha256(body.read()).hexdigest(), [[chunk.size, chunk.frame] for chunk in body.chunks if chunk.frame]]
        for body in step.bodies
    ]
    parts = [request.method, request.url, request.headers, answer, bodies, step.ending]
    return hashlib.sha256(orjson.dumps(parts)).hexdigest()[:12]


def steadied(step: Step) -> Step:
    request, response = step.request, step.response
    request = replace(request, headers=_steady(request.headers, request.body))
    response = response and replace(response, headers=_steady(response.headers, response.body))
    return replace(step, request=request, response=response)


def _steady(headers: Headers, body: Body) -> Headers:
    """The length on the wire of a compressed or redacted body would be a second changed line."""
    restate = body.decoded or body.redacted
    return tuple(
        (name, str(body.size) if restate and name.lower() == "content-length" else value)
        for name, value in headers
        if not _VOLATILE.fullmatch(name)
    )
