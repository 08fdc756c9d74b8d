"""JSON-RPC 2.0: telling its messages apart, writing them, and finding their ids.

A client makes up the id of each call, so two runs of one program differ in them. Matching disregards those ids
(`blank_ids`). Replay notes which of today's stands for which recorded one (`pair_ids`), and gives the client its own
back (`id_edits`). MCP's progress tokens and subscriptions are made up in the same way, and are treated alike.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import orjson

from wiretape_protocols.patterns import regex
from wiretape_protocols.wire import mcp
from wiretape_protocols.wire.framing import Framing, frames
from wiretape_protocols.wire.json_spans import shallow_values

MARK = b'"jsonrpc"'
"""Every message holds this, so bytes that do not need no closer look."""

INTERNAL_ERROR = -32603

type Ids = dict[tuple[str, bytes], bytes]
"""From the kind of an id and its recorded JSON to today's."""

_CALL, _PROGRESS = "id", "progress"
_ID, _METHOD = ("id",), ("method",)
_MADE_BY_CLIENT = {_ID: _CALL, mcp.OFFERED_TOKEN: _PROGRESS, mcp.CANCELLED_ID: _CALL}
_ECHOED = {_ID: _CALL, mcp.REPORTED_TOKEN: _PROGRESS, mcp.SUBSCRIPTION_ID: _CALL, mcp.ENDED_SUBSCRIPTION_ID: _CALL}
_DEEPEST_ID = max(map(len, _ECHOED))

# Members may come in any order and be of any length, so only a search of a whole body shows that it has no MARK. That
# is too dear for each request of a long conversation. These are the members that requests to models begin with, and an
# object that begins with one is by definition no call, here and in `calls_in` alike.
_NEVER_FIRST = frozenset(
    {"model", "messages", "input", "contents", "prompt", "system", "instructions", "tools", "stream", "include"}
    | {"max_tokens", "temperature", "anthropic_version", "generationConfig", "systemInstruction", "inferenceConfig"}
)
_OPENING = regex(rb'\s*+(?:\Z|\[|\{\s*+(?:"(\w++)")?)')


def may_be_call(start: bytes) -> bool:
    """From any number of a body's first bytes. False is certain, and spares reading the rest."""
    opening = _OPENING.match(start)
    return opening is not None and (opening[1] or b"").decode() not in _NEVER_FIRST


def is_call(body: bytes) -> bool:
    """Whether a body is a request, a notification or a batch that holds one."""
    return may_be_call(body) and MARK in body and bool(calls_in(_parsed(body)))


def calls_in(document: Any) -> list[dict[str, Any]]:
    """The requests and notifications. A client's response is not among them: it carries the server's id."""
    messages = document if isinstance(document, list) else [document]
    return [
        message
        for message in messages
        if is_message(message) and "method" in message and next(iter(message)) not in _NEVER_FIRST
    ]


def is_message(value: Any) -> bool:
    return isinstance(value, dict) and "jsonrpc" in value


def is_response(message: Mapping[str, Any]) -> bool:
    """For what is known to be a message. Some servers leave `jsonrpc` out."""
    return "result" in message or "error" in message


def id_of(body: bytes) -> str | int | None:
    """The id that an answer to this body must carry, if it is a request."""
    message = _parsed(body) if may_be_call(body) and MARK in body else None
    found = message.get("id") if isinstance(message, dict) else None
    return found if isinstance(found, str | int) else None


def replies_to(body: bytes) -> bytes | None:
    """The id, as JSON, of the request that this answers."""
    message = _parsed(body)
    is_reply = isinstance(message, dict) and "id" in message and "method" not in message
    return orjson.dumps(message["id"]) if is_reply else None


def questions_in(stream: bytes) -> set[bytes]:
    """The ids, as JSON, of the requests that a server makes in an event stream."""
    return {found for found, is_request in _ids_in(stream) if is_request}


def has_result(stream: bytes) -> bool:
    """Whether an event stream holds the answer to a call."""
    return any(not is_request for _, is_request in _ids_in(stream))


def result_response(request_id: object, result: object) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": request_id, "result": result}


def error_response(request_id: object, error: Mapping[str, object]) -> dict[str, Any]:
    """`error` has at least a `code` and a `message`."""
    return {"jsonrpc": "2.0", "id": request_id, "error": error}


def without_id(value: Any) -> Any:
    """A message with its own id blanked, for comparing answers. Anything else is returned as it is."""
    return value | {"id": None} if is_message(value) and "id" in value else value


def blank_ids(document: Any) -> None:
    """Blanks, in place, every id that the client made up."""
    for call in calls_in(document):
        for holder, path in _made_up(call):
            holder[path[-1]] = None


def with_ids_of(recorded: bytes, received: bytes) -> bytes:
    """Today's calls under the ids of the recorded ones, which the recorded answers carry."""
    document, is_changed = _parsed(received), False
    for old, new in zip(calls_in(_parsed(recorded)), calls_in(document), strict=False):
        ids = {path: holder[path[-1]] for holder, path in _made_up(old)}
        for holder, path in _made_up(new):
            if holder[path[-1]] != ids.get(path, holder[path[-1]]):
                holder[path[-1]], is_changed = ids[path], True
    return orjson.dumps(document) if is_changed else received


def pair_ids(recorded: bytes, received: bytes) -> Ids:
    """The ids that two matching bodies bring in. A cancellation brings in none: it names an earlier call's."""
    ids: Ids = {}
    for old, new in zip(calls_in(_parsed(recorded)), calls_in(_parsed(received)), strict=False):
        for (ours, path), (theirs, _) in zip(_made_up(old), _made_up(new), strict=False):
            if path != mcp.CANCELLED_ID:
                ids[_MADE_BY_CLIENT[path], orjson.dumps(ours[path[-1]])] = orjson.dumps(theirs[path[-1]])
    return ids


def id_edits(data: bytes, framing: Framing, ids: Mapping[tuple[str, bytes], bytes]) -> list[tuple[int, int, bytes]]:
    """Where each recorded id in an answer starts and ends, and the one to put there."""
    edits = []
    offset = 0
    for frame in frames(data, framing):
        for values in shallow_values(frame, _DEEPEST_ID) if MARK in frame else ():
            for path, (start, end) in values.items():
                # A request of the server's own has an id of the server's own.
                if path in _ECHOED and not (path == _ID and _METHOD in values):
                    old = frame[start:end]
                    new = ids.get((_ECHOED[path], _respelled(old)), old)
                    if new != old:
                        edits.append((offset + start, offset + end, new))
        offset += len(frame)
    return sorted(edits)


def _made_up(call: dict[str, Any]) -> Iterator[tuple[dict[str, Any], tuple[str, ...]]]:
    """The path of each id that the client made up, after the object that holds it."""
    for path in _MADE_BY_CLIENT:
        holder: Any = call
        for parent in path[:-1]:
            holder = holder.get(parent) if isinstance(holder, dict) else None
        applies = path != mcp.CANCELLED_ID or call["method"] == mcp.CANCELLED
        if applies and isinstance(holder, dict) and path[-1] in holder:
            yield holder, path


def _ids_in(stream: bytes) -> Iterator[tuple[bytes, bool]]:
    """Of each message that has an id: that id as JSON, and whether the message is a request."""
    for event in frames(stream, Framing.EVENTS):
        for values in shallow_values(event, 1):
            if span := values.get(_ID):
                yield _respelled(event[span.start : span.end]), _METHOD in values


def _respelled(value: bytes) -> bytes:
    return orjson.dumps(_parsed(value))


def _parsed(data: bytes) -> Any:
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        return None
