"""OpenAI's Responses."""

from collections.abc import Iterator

from wiretape_protocols.providers.call import Part
from wiretape_protocols.providers.writing.answer import Answer, is_call, pieces
from wiretape_protocols.providers.writing.wire import Event, Wire, document, named_events

_USAGE = {
    "input_tokens": 0,
    "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
    "output_tokens": 0,
    "output_tokens_details": {"reasoning_tokens": 0},
    "total_tokens": 0,
}


def write(answer: Answer) -> Wire:
    response = {
        "id": f"resp_{answer.token}",
        "object": "response",
        "created_at": 1,
        "status": "completed",
        "error": None,
        "incomplete_details": None,
        "model": answer.prompt.model,
        "output": [_item(part, f"{answer.token}{index:02x}") for index, part in enumerate(answer.parts)],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": _USAGE,
    }
    if not answer.prompt.streamed:
        return document(response)
    return named_events(event | {"sequence_number": number} for number, event in enumerate(_events(response)))


def _item(part: Part, token: str) -> Event:
    if is_call(part):
        call = {"call_id": part.id, "name": part.name, "arguments": part.text or "{}"}
        return {"id": f"fc_{token}", "type": "function_call", "status": "completed"} | call
    content = [{"type": "output_text", "text": part.text, "annotations": [], "logprobs": []}]
    return {"id": f"msg_{token}", "type": "message", "status": "completed", "role": "assistant", "content": content}


def _events(response: Event) -> Iterator[Event]:
    begun: Event = response | {"status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": begun}
    yield {"type": "response.in_progress", "response": begun}
    for index, item in enumerate(response["output"]):
        empty: Event = {"content": []} if "content" in item else {"arguments": ""}
        filling = _text_events if "content" in item else _call_events
        added = item | {"status": "in_progress"} | empty
        yield {"type": "response.output_item.added", "output_index": index, "item": added}
        yield from (event | {"item_id": item["id"], "output_index": index} for event in filling(item))
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": response}


def _text_events(item: Event) -> Iterator[Event]:
    [part] = item["content"]
    yield {"type": "response.content_part.added", "content_index": 0, "part": part | {"text": ""}}
    for piece in pieces(part["text"]):
        yield {"type": "response.output_text.delta", "content_index": 0, "delta": piece, "logprobs": []}
    yield {"type": "response.output_text.done", "content_index": 0, "text": part["text"], "logprobs": []}
    yield {"type": "response.content_part.done", "content_index": 0, "part": part}


def _call_events(item: Event) -> Iterator[Event]:
    yield {"type": "response.function_call_arguments.delta", "delta": item["arguments"]}
    yield {"type": "response.function_call_arguments.done", "name": item["name"], "arguments": item["arguments"]}
