"""Which call each event on an MCP server's endless stream belongs to.

On the older SSE transport one stream carries the answers to all calls, and an answer names its call. Any other event,
such as the news that a list has changed, names none. It is put down to the last call before it that could have caused
it. So an agent that makes its calls in another order, or leaves one out, still gets the events of the calls it makes.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote

from wiretape_protocols.limits import IN_MEMORY
from wiretape_protocols.wire import json_rpc, mcp, sse
from wiretape_protocols.wire.framing import Framing, frames
from wiretape_protocols.wire.loose import Json, get, parse
from wiretape_protocols.wire.urls import parse_url
from wiretape_store.step import Chunk, Step


class Call(NamedTuple):
    """A step to the stream's server. `message` is empty unless it sent one JSON-RPC message."""

    step: Step
    message: Json

    @property
    def may_cause_events(self) -> bool:
        return not (mcp.only_reads(self.message) or json_rpc.is_response(self.message))


class Cue(NamedTuple):
    """One event, and what it waits for."""

    place: int
    at: int
    data: bytes
    cause: Call | None
    """The event is sent only once this call has come."""
    is_answer: bool
    """It is part of that call's answer."""
    since: int
    """The steps from here to `at` came before it, and are waited for a little."""
    reads: Sequence[Step] = ()
    """Those among them that only read from the server, after the cause."""
    replies: Sequence[Step] = ()
    """The client's replies to what the server had asked in this answer."""


def cues_of(stream: Step, endpoint: str, chunks: Iterable[tuple[Chunk, bytes]], others: Iterable[Step]) -> list[Cue]:
    """`chunks` end with whole events, and one that is empty stands for the stream's end. Raises Damage."""
    calls = sorted(_calls_to_server(stream, endpoint, others), key=lambda call: call.step.started)
    events = [(chunk.at, data) for chunk, whole in chunks for data in list(frames(whole, Framing.EVENTS)) or [b""]]
    messages = [_message_in(data) for _, data in events]
    answered = {_id(message) for message in messages if json_rpc.is_response(message)}
    session = _Session(endpoint, answered)
    starts, cues = [call.step.started for call in calls], []
    seen, since, acting = 0, stream.started, None
    for place, ((at, data), message) in enumerate(zip(events, messages, strict=True)):
        before = bisect_left(starts, at)
        for call in calls[seen:before]:
            session.called(call)
            acting = call if call.may_cause_events else acting
        seen = before
        if owner := session.owner_of(message):
            cues.append(Cue(place, at, data, owner, True, owner.step.started, replies=session.take_replies(owner)))
        else:
            reads = calls[bisect_left(starts, max(since, acting.step.started + 1 if acting else 0)) : before]
            cues.append(Cue(place, at, data, acting, False, since, [call.step for call in reads]))
            since = at
    return cues


class _Session:
    """The calls that wait for their answers on the stream, as its events are gone through in order."""

    def __init__(self, endpoint: str, answered: set[str]) -> None:
        self._endpoint = endpoint
        self._answered = answered
        self._waiting: dict[str, Call] = {}
        self._asked_by: dict[str, int] = {}
        """From the id of a question of the server's to the step in whose answer it came."""
        self._replies: dict[int, list[Step]] = {}

    def called(self, call: Call) -> None:
        if "id" not in call.message or unquote(call.step.request.url) != self._endpoint:
            return
        if "method" not in call.message:
            self._replies.setdefault(self._asked_by.get(_id(call.message), 0), []).append(call.step)
        elif _id(call.message) in self._answered:
            self._waiting[_id(call.message)] = call

    def owner_of(self, message: Json) -> Call | None:
        """A log line or a question names no call, and goes to the newest."""
        if json_rpc.is_response(message):
            return self._waiting.pop(_id(message), None)
        newest_first = list(reversed(self._waiting.values()))
        token = get(message, *mcp.REPORTED_TOKEN)
        offered = (
            call for call in newest_first if token is not None and get(call.message, *mcp.OFFERED_TOKEN) == token
        )
        owner = next(offered, None) or next(iter(newest_first), None)
        if owner and "id" in message:
            self._asked_by[_id(message)] = owner.step.number
        return owner

    def take_replies(self, call: Call) -> list[Step]:
        return self._replies.pop(call.step.number, [])


def _calls_to_server(stream: Step, endpoint: str, others: Iterable[Step]) -> Iterator[Call]:
    """Any request to the server's host may make it speak, except the calls to another MCP server there."""
    own = parse_url(endpoint or stream.request.url)
    for step in others:
        url, body = parse_url(step.request.url), step.request.body
        if url.authority == own.authority:
            message = _as_message(parse(body.read()) if body.size <= IN_MEMORY else None)
            if unquote(url.path) == unquote(own.path) or not (message or mcp.in_session(step.request.headers)):
                yield Call(step, message)


def _message_in(event: bytes) -> Json:
    return _as_message(parse(b"".join(each.data for each in sse.read_events(event))))


def _as_message(value: Any) -> Json:
    return value if json_rpc.is_message(value) else {}


def _id(message: Json) -> str:
    return repr(message.get("id"))
