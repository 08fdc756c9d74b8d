"""JSON-RPC, as MCP speaks it: the ids that a client makes up do not count, and it gets its own back."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import orjson

from wiretape_protocols.patterns import regex
from wiretape_protocols.wire.framing import Framing, frames

MARK = b'"jsonrpc"'

type Ids = dict[tuple[str, bytes], bytes]
"""From the kind of an id and its recorded JSON to today's."""

_END = 2048
_CALL, _PROGRESS = "id", "progress"
_SUBSCRIPTION = "io.modelcontextprotocol/subscriptionId"
_MADE_BY_CLIENT = {("id",): _CALL, ("params", "_meta", "progressToken"): _PROGRESS, ("params", "requestId"): _CALL}
_ECHOED = {
    ("id",): _CALL,
    ("params", "progressToken"): _PROGRESS,
    ("params", "_meta", _SUBSCRIPTION): _CALL,
    ("result", "_meta", _SUBSCRIPTION): _CALL,
}
_TOKEN = regex(rb'("(?:[^"\\]++|\\.)*+")(\s*+:)?|[{}]|-?\d[\d.eE+-]*+', re.DOTALL)


def calls_in(document: Any) -> list[dict[str, Any]]:
    """The requests and notifications. A client's response carries the server's id, which does count."""
    messages = document if isinstance(document, list) else [document]
    return [
        message for message in messages if isinstance(message, dict) and "jsonrpc" in message and "method" in message
    ]


def is_call(body: bytes) -> bool:
    """Of a message's few fields only one is long, so the mark is near an end. In a batch it may be anywhere."""
    marked = MARK in body[:_END] or MARK in body[-_END:] or (b"[" in body[:64].partition(b"{")[0] and MARK in body)
    return marked and bool(calls_in(_parsed(body)))


def questions_in(events: bytes) -> set[bytes]:
    """The ids, as JSON, of the requests that a server makes in an event stream."""
    found = (values for frame in frames(events, Framing.EVENTS) for values in _messages(frame))
    return {orjson.dumps(_parsed(values["id",][0])) for values in found if ("id",) in values and ("method",) in values}


def has_result(events: bytes) -> bool:
    """Whether an event stream holds the answer to a call."""
    found = (values for frame in frames(events, Framing.EVENTS) for values in _messages(frame))
    return any(("id",) in values and ("method",) not in values for values in found)


def replies_to(body: bytes) -> bytes | None:
    """The id, as JSON, of the request that this answers."""
    message = _parsed(body)
    is_reply = isinstance(message, dict) and "id" in message and "method" not in message
    return orjson.dumps(message["id"]) if is_reply else None


def blank_ids(document: Any) -> None:
    for call in calls_in(document):
        for holder, key, _ in _made_up(call):
            holder[key] = None


def pair_ids(recorded: bytes, received: bytes) -> Ids:
    """For two bodies that match."""
    ids: Ids = {}
    for old, new in zip(calls_in(_parsed(recorded)), calls_in(_parsed(received)), strict=False):
        for (ours, key, kind), (theirs, _, _) in zip(_made_up(old), _made_up(new), strict=False):
            if key != "requestId":
                ids[kind, orjson.dumps(ours[key])] = orjson.dumps(theirs[key])
    return ids


def id_edits(data: bytes, framing: Framing, ids: Mapping[tuple[str, bytes], bytes]) -> list[tuple[int, int, bytes]]:
    """Where each recorded id starts and ends, and the one to put there."""
    edits = []
    offset = 0
    for frame in frames(data, framing):
        for values in _messages(frame) if MARK in frame else ():
            for path, token in values.items():
                # A request of the server's own has an id of the server's own.
                if path in _ECHOED and not (path == ("id",) and ("method",) in values):
                    new = ids.get((_ECHOED[path], orjson.dumps(_parsed(token[0]))), token[0])
                    if new != token[0]:
                        edits.append((offset + token.start(), offset + token.end(), new))
        offset += len(frame)
    return sorted(edits)


def _made_up(call: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str, str]]:
    for (*parents, key), kind in _MADE_BY_CLIENT.items():
        holder: Any = call
        for parent in parents:
            holder = holder.get(parent) if isinstance(holder, dict) else None
        if (
            isinstance(holder, dict)
            and key in holder
            and (key != "requestId" or call["method"] == "notifications/cancelled")
        ):
            yield holder, key, kind


def _messages(frame: bytes) -> Iterator[dict[tuple[str, ...], re.Match[bytes]]]:
    """For each outermost object, where its shallow values stand. Only their bytes are to change."""
    path: list[str] = []
    values: dict[tuple[str, ...], re.Match[bytes]] = {}
    for token in _TOKEN.finditer(frame, max(0, frame.find(b"{"))):
        if token[0] == b"{":
            path.append("")
        elif token[0] == b"}":
            del path[-1:]
            if not path:
                yield values
                values = {}
        elif path and token[2]:
            path[-1] = str(_parsed(token[1]))
        elif 0 < len(path) <= 3:
            values[tuple(path)] = token


def _parsed(data: bytes) -> Any:
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        return None
