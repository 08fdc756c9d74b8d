"""Bedrock's Converse."""

from collections.abc import Iterator

from wiretape_protocols.providers.call import Part
from wiretape_protocols.providers.writing.answer import Answer, arguments, is_call, pieces
from wiretape_protocols.providers.writing.wire import Event, Wire, aws_events, document, encoded

_METADATA = {"usage": {"inputTokens": 0, "outputTokens": 0, "totalTokens": 0}, "metrics": {"latencyMs": 0}}


def write(answer: Answer) -> Wire:
    reason = "tool_use" if answer.calls else "end_turn"
    if answer.prompt.streamed:
        return aws_events(_events(answer, reason))
    message = {"role": "assistant", "content": [_block(part) for part in answer.parts]}
    return document({"output": {"message": message}, "stopReason": reason} | _METADATA)


def _block(part: Part) -> Event:
    if is_call(part):
        return {"toolUse": {"toolUseId": part.id, "name": part.name, "input": arguments(part)}}
    return {"text": part.text}


def _events(answer: Answer, reason: str) -> Iterator[tuple[str, Event]]:
    yield "messageStart", {"role": "assistant"}
    for index, part in enumerate(answer.parts):
        place: Event = {"contentBlockIndex": index}
        if is_call(part):
            yield "contentBlockStart", place | {"start": {"toolUse": {"toolUseId": part.id, "name": part.name}}}
            yield "contentBlockDelta", place | {"delta": {"toolUse": {"input": encoded(arguments(part)).decode()}}}
        else:
            yield from (("contentBlockDelta", place | {"delta": {"text": piece}}) for piece in pieces(part.text))
        yield "contentBlockStop", place
    yield "messageStop", {"stopReason": reason}
    yield "metadata", _METADATA
