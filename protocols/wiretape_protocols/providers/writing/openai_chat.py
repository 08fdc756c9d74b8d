"""OpenAI's Chat Completions."""

from collections.abc import Iterator

from wiretape_protocols.providers.call import Part
from wiretape_protocols.providers.writing.answer import Answer, pieces
from wiretape_protocols.providers.writing.gemini import NO_SIGNATURE
from wiretape_protocols.providers.writing.wire import Event, Wire, data_events, document

_USAGE = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}


def write(answer: Answer) -> Wire:
    head = {"id": f"chatcmpl-{answer.token}", "object": "chat.completion", "created": 1, "model": answer.prompt.model}
    reason = "tool_calls" if answer.calls else "stop"
    if not answer.prompt.streamed:
        message: Event = {"role": "assistant", "content": answer.text, "refusal": None}
        if answer.calls:
            message |= {"content": answer.text or None, "tool_calls": [_call(answer, call) for call in answer.calls]}
        return document(head | {"choices": [_choice("message", message, reason)], "usage": _USAGE})
    head["object"] = "chat.completion.chunk"
    choices = [*(_choice("delta", delta, None) for delta in _deltas(answer)), _choice("delta", {}, reason)]
    events: list[Event] = [head | {"choices": [choice]} for choice in choices]
    options = answer.prompt.parameters.get("stream_options")
    if isinstance(options, dict) and options.get("include_usage"):
        events.append(head | {"choices": [], "usage": _USAGE})
    return data_events(events, b"data: [DONE]\n\n")


def _choice(key: str, content: Event, reason: str | None) -> Event:
    return {"index": 0, key: content, "logprobs": None, "finish_reason": reason}


def _deltas(answer: Answer) -> Iterator[Event]:
    yield {"role": "assistant", "content": None if answer.calls and not answer.text else ""}
    yield from ({"content": piece} for piece in pieces(answer.text) if piece)
    for index, call in enumerate(answer.calls):
        yield {"tool_calls": [{"index": index} | _call(answer, call)]}


def _call(answer: Answer, call: Part) -> Event:
    written = {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.text or "{}"}}
    if answer.url.host.endswith(".googleapis.com"):
        return written | {"extra_content": {"google": {"thought_signature": NO_SIGNATURE}}}
    return written
