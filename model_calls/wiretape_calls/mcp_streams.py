"""MCP's older SSE transport, where a POST is only acknowledged and its answer comes on a GET stream."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

from wiretape_calls.events import MAX_BODY, arrival
from wiretape_protocols.wire import json_rpc, mcp
from wiretape_protocols.wire.events import read_events
from wiretape_protocols.wire.framing import Framing, framing_of
from wiretape_protocols.wire.loose import Json, as_json
from wiretape_store.format.run import Run
from wiretape_store.step import Response, Step


class StreamedReplies:
    """The answers on all of a run's GET streams. Ask `to` for the one to a call; the streams are read on first use."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def to(self, step: Step, request: Json) -> Json | None:
        """Clients number their calls anew on each connection, so an answer that came before the call is another's."""
        if "id" not in request or not step.response or step.response.status >= 300:
            return None
        replies = self._replies.get((unquote(step.request.url), as_json(request["id"])), ())
        return next((reply for at, reply in replies if at is None or at >= step.started), None)

    @cached_property
    def _replies(self) -> dict[tuple[str, str], list[tuple[int | None, Json]]]:
        found: dict[tuple[str, str], list[tuple[int | None, Json]]] = {}
        for _, response, url in sessions_in(self._run):
            for end, event in read_events(response.body.read(), response.headers)[0]:
                if json_rpc.is_response(event):
                    timed = arrival(response.body, end), event
                    found.setdefault((url, as_json(event.get("id"))), []).append(timed)
        return found


class McpSession(NamedTuple):
    """A GET stream, and the URL to which its client posted calls, unquoted."""

    step: Step
    response: Response
    endpoint: str


def sessions_in(run: Run) -> Iterator[McpSession]:
    """In the order in which they connected. Raises Damage."""
    for step in run.steps:
        response = step.response
        if step.request.method != "GET" or not response or response.body.size > MAX_BODY:
            continue
        data = response.body.read() if framing_of(response.headers) is Framing.EVENTS else b""
        if url := mcp.endpoint_in(data, step.request.url):
            yield McpSession(step, response, url)
