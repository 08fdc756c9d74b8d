"""Finding a missed call in another session of MCP's older SSE transport.

Requests for a stream are all alike, so the first client to connect is given the first recorded session. A server may
keep state for each session, so one session's answer is never served in another. The miss can only point to it.
"""

from urllib.parse import unquote

from wiretape_protocols.wire import json_rpc
from wiretape_replay.matching.explain import Searched
from wiretape_replay.matching.matcher import Matcher
from wiretape_replay.matching.normaliser import NormalRequest
from wiretape_store.step import Step


def in_another_session(searched: Searched) -> str:
    """What a miss says of it. Empty unless another session of the server has the call unplayed. Raises Damage."""
    for matcher, request in searched:
        if step := _equal_step(matcher, request):
            return (
                f"This very call was recorded in another session, as step {step.number}. On MCP's older SSE transport, "
                "sessions are told apart by the order in which they connect: connect them in the recorded order."
            )
    return ""


def _equal_step(matcher: Matcher, request: NormalRequest) -> Step | None:
    own = matcher.indexes.get(request.target)
    first = own.steps[0] if own and own.steps else None
    # On this transport a call is only acknowledged. That spares every other miss the reading of streams.
    if not (first and first.response and first.response.status == 202):
        return None
    if not json_rpc.is_call(body := request.body.redacted()):
        return None
    from wiretape_calls.mcp_streams import sessions_in

    streams = {each.endpoint: each.step.request.url for each in sessions_in(matcher.run)}
    if not (stream := streams.pop(unquote(first.request.url), None)):
        return None
    key = matcher.normaliser.content(request.head, body).key
    unplayed = (step for step in matcher.steps if step.number not in matcher.played)
    beside = (step for step in unplayed if streams.get(unquote(step.request.url)) == stream)
    return next((step for step in beside if matcher.normaliser.step_content(step).key == key), None)
