"""Gemini's generateContent."""

from collections.abc import Iterator
from urllib.parse import parse_qsl

from wiretape_protocols.providers.writing.answer import Answer, arguments, is_call, pieces
from wiretape_protocols.providers.writing.wire import Event, Wire, data_events, document, encoded, stream

NO_SIGNATURE = "skip_thought_signature_validator"
"""Gemini 3 refuses a history with an unsigned function call. This is Google's word for a call that it did not make."""

_USAGE = {"promptTokenCount": 0, "candidatesTokenCount": 0, "totalTokenCount": 0}


def write(answer: Answer) -> Wire:
    if not answer.prompt.streamed:
        return document(_response(answer, list(_parts(answer)), last=True))
    *early, last = list(_parts(answer)) or [{"text": ""}]
    events = [*(_response(answer, [part], last=False) for part in early), _response(answer, [last], last=True)]
    if ("alt", "sse") in parse_qsl(answer.url.query[1:].replace("$", "").replace("%24", "")):
        return data_events(events)
    items = [(b",\r\n" if index else b"[") + encoded(event) for index, event in enumerate(events)]
    return stream("application/json", [*items, b"]"])


def _parts(answer: Answer) -> Iterator[Event]:
    for part in answer.parts:
        if is_call(part):
            call = {"id": part.id, "name": part.name, "args": arguments(part)}
            yield {"functionCall": call, "thoughtSignature": NO_SIGNATURE}
        else:
            yield from ({"text": piece} for piece in (pieces(part.text) if answer.prompt.streamed else [part.text]))


def _response(answer: Answer, parts: list[Event], *, last: bool) -> Event:
    ending: Event = {"finishReason": "STOP"} if last else {}
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "index": 0} | ending],
        "usageMetadata": _USAGE,
        "modelVersion": answer.prompt.model,
        "responseId": answer.token,
    }
