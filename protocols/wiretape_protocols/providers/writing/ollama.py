"""Ollama's chat and generate."""

from wiretape_protocols.errors import UsageError
from wiretape_protocols.providers.call import Part
from wiretape_protocols.providers.writing.answer import Answer, arguments, pieces
from wiretape_protocols.providers.writing.wire import Event, Wire, document, json_lines

_DONE = {"done": True, "done_reason": "stop", "total_duration": 0, "prompt_eval_count": 0, "eval_count": 0}


def write(answer: Answer) -> Wire:
    if not answer.prompt.streamed:
        return document(_line(answer, answer.text, answer.calls) | _DONE)
    lines = [_line(answer, piece, []) for piece in pieces(answer.text) if piece]
    lines += [_line(answer, "", answer.calls)] if answer.calls else []
    return json_lines([*lines, _line(answer, "", []) | _DONE])


def _line(answer: Answer, text: str, calls: list[Part]) -> Event:
    line: Event = {"model": answer.prompt.model, "created_at": "1970-01-01T00:00:01Z", "done": False}
    if answer.url.path.rstrip("/").endswith("/generate"):
        if calls:
            raise UsageError("Ollama's /api/generate has no tool calls, so its answer can only be text")
        return line | {"response": text}
    message: Event = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = [
            {"id": call.id, "function": {"index": index, "name": call.name, "arguments": arguments(call)}}
            for index, call in enumerate(calls)
        ]
    return line | {"message": message}
