"""Anthropic's Messages, also as Vertex and Bedrock serve them."""

from base64 import b64encode
from collections.abc import Iterator

from wiretape_protocols.providers.call import Part
from wiretape_protocols.providers.writing.answer import Answer, arguments, is_call, pieces
from wiretape_protocols.providers.writing.wire import Event, Wire, aws_events, document, encoded, named_events

_USAGE = {"input_tokens": 0, "output_tokens": 0}


def write(answer: Answer) -> Wire:
    message = {
        "id": f"msg_{answer.token}",
        "type": "message",
        "role": "assistant",
        "model": answer.prompt.model,
        "content": [_block(part) for part in answer.parts],
        "stop_reason": "tool_use" if answer.calls else "end_turn",
        "stop_sequence": None,
        "usage": _USAGE,
    }
    if answer.url.path.endswith("/invoke-with-response-stream"):
        return aws_events(("chunk", {"bytes": b64encode(encoded(event)).decode()}) for event in _events(message))
    return named_events(_events(message)) if answer.prompt.streamed else document(message)


def _block(part: Part) -> Event:
    if is_call(part):
        return {"type": "tool_use", "id": part.id, "name": part.name, "input": arguments(part)}
    return {"type": "text", "text": part.text}


def _events(message: Event) -> Iterator[Event]:
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty = block | {"text": ""}
            deltas = [{"type": "text_delta", "text": piece} for piece in pieces(block["text"])]
        else:
            empty = block | {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": encoded(block["input"]).decode()}]
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": _USAGE}
    yield {"type": "message_stop"}
