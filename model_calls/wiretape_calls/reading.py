"""Reading a step as a call. Whatever has no known shape is None, and stays a plain HTTP step."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from wiretape_calls.call import Completion, McpCall, Message, ModelCall, PartKind, Prompt
from wiretape_calls.dialects import DIALECTS
from wiretape_calls.dialects.dialect import Dialect
from wiretape_calls.events import MAX_BODY, Event, arrival, read_events
from wiretape_calls.loose import Json, as_text, get, parse, text
from wiretape_calls.mcp import is_mcp, mcp_call, reply_to
from wiretape_calls.mcp_streams import StreamedReplies
from wiretape_store.run import Run
from wiretape_store.step import Body, Ending, Step
from wiretape_store.urls import parse_url

_MAX_PATH = 4096
_ERROR_SHOWN = 500


class _Endpoint(NamedTuple):
    dialect: Dialect
    path: str
    model: str


class Answer(NamedTuple):
    completion: Completion
    first_token: int | None


def read_prompt(method: str, url: str, body: bytes) -> Prompt | None:
    """A fork lets a request go live on this test alone, so both the end of the path and the body must fit."""
    endpoint = _endpoint(method, url)
    request = endpoint and parse(body)
    if not endpoint or not isinstance(request, dict):
        return None
    prompt = endpoint.dialect.prompt(request, endpoint.path)
    return prompt and replace(prompt, model=prompt.model or endpoint.model, messages=_named(prompt.messages))


def read_call(step: Step) -> ModelCall | McpCall | None:
    endpoint, prompt = _endpoint(step.request.method, step.request.url), prompt_of(step)
    if endpoint and prompt:
        return ModelCall(prompt, *_answer(step, endpoint, *events_of(step)))
    request = mcp_request(step)
    return read_mcp(step, request) if request else None


def call_in(run: Run, step: Step) -> ModelCall | McpCall | None:
    """As `read_call`, and it finds an MCP answer that came on another step's stream."""
    request = None if _endpoint(step.request.method, step.request.url) else mcp_request(step)
    return read_mcp(step, request, StreamedReplies(run)) if request else read_call(step)


def read_completion(step: Step) -> Completion | None:
    """Cheaper than `read_call`: it reads the request only if the response is not plainly a model's."""
    answer = read_answer(step)
    return answer.completion if answer else None


def read_answer(step: Step) -> Answer | None:
    """As `read_completion`, with the time to the first token."""
    if not (endpoint := _endpoint(step.request.method, step.request.url)):
        return None
    events, streamed = events_of(step)
    if any(endpoint.dialect.answers(event) for _, event in events) or prompt_of(step):
        return _answer(step, endpoint, events, streamed)
    return None


def prompt_of(step: Step) -> Prompt | None:
    request = step.request
    if not _endpoint(request.method, request.url):
        return None
    return read_prompt(request.method, request.url, _bytes(request.body))


def events_of(step: Step) -> tuple[list[Event], bool]:
    return read_events(_bytes(step.response.body), step.response.headers) if step.response else ([], False)


def mcp_request(step: Step) -> Json | None:
    data = _bytes(step.request.body) if step.request.method == "POST" else b""
    request = parse(data) if b'"jsonrpc"' in data else None
    return request if is_mcp(request) else None


def read_mcp(step: Step, request: Json, streamed: StreamedReplies | None = None) -> McpCall:
    reply = reply_to(request, (event for _, event in events_of(step)[0]))
    call = mcp_call(request, reply or (streamed.to(step, request) if streamed else None))
    refused = step.ending.is_fault or (step.response is not None and step.response.status >= 400)
    return replace(call, failed=True) if refused and not call.result else call


def fault_of(step: Step) -> str:
    """What went wrong on the connection, if anything did."""
    if step.ending.is_fault or step.ending is Ending.BLOCKED:
        return f"{step.ending}: {step.error}" if step.error else str(step.ending)
    return ""


@lru_cache(maxsize=256)
def _endpoint(method: str, url: str) -> _Endpoint | None:
    try:
        path = unquote(parse_url(url).path.partition("#")[0]).rstrip("/")
    except ValueError:
        return None
    if method == "POST" and len(path) <= _MAX_PATH:
        for dialect in DIALECTS:
            if match := dialect.path.search(path):
                return _Endpoint(dialect, path, match.groupdict().get("model") or "")
    return None


def _bytes(body: Body) -> bytes:
    return body.read() if body.size <= MAX_BODY else b""


def _named(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """Most dialects leave the tool's name off its result."""
    names, named = {}, []
    for message in messages:
        parts = []
        for part in message.parts:
            if part.kind is PartKind.TOOL_CALL:
                names[part.id] = part.name
            elif part.kind is PartKind.TOOL_RESULT and part.id in names and part.id and not part.name:
                part = replace(part, name=names[part.id])
            parts.append(part)
        named.append(Message(message.role, tuple(parts), message.place))
    return tuple(named)


def _answer(step: Step, endpoint: _Endpoint, events: list[Event], streamed: bool) -> Answer:
    values, response, read = [event for _, event in events], step.response, endpoint.dialect.completion
    if response and response.status >= 400:
        said = next(filter(None, (_error(value, failed=True) for value in values)), "")
        said = said or _bytes(response.body)[:_ERROR_SHOWN].decode(errors="replace").strip()
        return Answer(Completion(model=endpoint.model, error=said or f"HTTP {response.status}"), None)
    completion = read(values)
    error = completion.error or next(filter(None, map(_error, values)), "") or fault_of(step)
    first = None
    if response and streamed and completion.parts:
        end = next((end for end, event in events if read([event]).parts), None)
        first = None if end is None else arrival(response.body, end)
    completion = replace(completion, model=completion.model or endpoint.model, error=error)
    return Answer(completion, None if first is None else first - step.started)


def _error(event: Json, *, failed: bool = False) -> str:
    if error := event.get("error") or get(event, "choices", 0, "error"):
        return text(error, "message") or as_text(error)
    if failed or event.get("type") == "error":
        return text(event, "message") or text(event, "Message") or as_text(event.get("detail"))
    return ""
