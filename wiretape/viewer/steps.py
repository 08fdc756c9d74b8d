"""One entry of a run, when it is asked for: as a call, and as HTTP."""

import base64
import codecs

from wiretape.describe import describe_call, describe_step, first_bytes, readable
from wiretape.viewer.answers import about_the_answer
from wiretape.viewer.chunks import event_texts, message_texts
from wiretape.viewer.entries import TimelineRow, failure_of
from wiretape.viewer.protocols import protocol_of, server_of
from wiretape.viewer.uploads import aws_pieces, file_name, form_fields
from wiretape_calls.reading import prompt_of
from wiretape_calls.threads import Continuation
from wiretape_protocols.errors import UsageError
from wiretape_protocols.providers.call import Prompt
from wiretape_protocols.wire.headers import Headers
from wiretape_protocols.wire.loose import Json, as_json
from wiretape_store.format.run import Run
from wiretape_store.step import Body, Frame, Step

MOST_BYTES = 4 << 20
"""Of each raw body."""


def step_page(run: Run, step: Step, earlier: Continuation | None = None) -> Json:
    """Give what the step continues if the run's threads have been read already."""
    return page_with_call(step, describe_call(run, step, earlier), prompt_of(step))


def page_with_call(step: Step, call: Json | None, prompt: Prompt | None) -> Json:
    """Of the prompt only the parameters and the tools are used."""
    if call and call["kind"] == "model":
        call = call | about_the_answer(step)
        if prompt and call["prompt"]:
            call["prompt"] = call["prompt"] | _spelled_out(prompt)
    about = {"failure": failure_of(step), "server": server_of(step)}
    return describe_step(step) | {"call": call} | about


def _spelled_out(prompt: Prompt) -> Json:
    """The prompt's free-form JSON as text, since the page would round a long integer as it parsed it."""
    tools = [
        {"name": tool.name, "description": tool.description, "schema": tool.schema and as_json(tool.schema)}
        for tool in prompt.tools
    ]
    return {"parameters": as_json(dict(prompt.parameters)), "tools": tools}


def raw_page(step: Step, *, with_request_body: bool = True) -> Json:
    """A step as HTTP. An export that has the request's text already leaves it out."""
    request, response = step.request, step.response
    describe = _message if with_request_body else _message_without_body
    page = describe_step(step) | {"request": describe(step, request.headers, request.body)}
    if response:
        more = {"reason": response.reason, "trailers": readable(response.trailers)}
        page["response"] = _message(step, response.headers, response.body) | more
    return page


def body_page(step: Step, side: str) -> Json:
    """A whole body, to save one that is longer than `raw_page` gives."""
    if not (message := {"request": step.request, "response": step.response}.get(side)):
        raise UsageError(f"step {step.number} has no such body")
    return {"base64": _base64(message.body.read())}


def entry_page(rows: list[TimelineRow], key: str) -> Json:
    """A tool's or a mark's whole text."""
    if not (row := next((row for row in rows if row.key == key), None)):
        raise UsageError(f"this run has no entry {key}")
    return entry_of(row)


def entry_of(row: TimelineRow) -> Json:
    return {field: getattr(row.entry, field) for field in ("text", "arguments", "called_in", "meanwhile")}


def _message_without_body(step: Step, headers: Headers, body: Body) -> Json:
    chunks = [(chunk.size, chunk.at - step.started, chunk.frame) for chunk in body.chunks]
    sizes = {"size": body.size, "shown": min(body.size, MOST_BYTES), "chunks": chunks}
    files = {"filename": file_name(headers), "form": form_fields(headers, body), "pieces": aws_pieces(headers, body)}
    return {"headers": readable(headers)} | files | sizes


def _message(step: Step, headers: Headers, body: Body) -> Json:
    data, message = first_bytes(body, MOST_BYTES), _message_without_body(step, headers, body)
    if protocol_of(step) == "socket":
        binary = {"base64": _base64(data)} if any(chunk.frame is Frame.BINARY for chunk in body.chunks) else {}
        return message | {"messages": list(message_texts(data, body.chunks))} | binary
    try:
        if b"\0" not in data:
            return message | {"text": codecs.getincrementaldecoder("utf-8")().decode(data, len(data) == body.size)}
    except UnicodeDecodeError:
        pass
    return message | {"events": event_texts(data, body.chunks, headers), "base64": _base64(data)}


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
