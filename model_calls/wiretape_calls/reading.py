"""Reading one step as a model call or an MCP call. A step of no known shape reads as None, and stays plain HTTP.

These functions parse a whole request. For many steps of one run, `threads` reads each distinct message only once.
"""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from wiretape_calls.events import MAX_BODY, arrival
from wiretape_calls.mcp import mcp_call, reply_to
from wiretape_calls.mcp_streams import StreamedReplies
from wiretape_protocols.limits import IN_MEMORY
from wiretape_protocols.providers import BY_DIALECT, embeddings_at, endpoint_of, endpoints_of, first_and_last
from wiretape_protocols.providers.bedrock_converse import guardrail_intervened, has_guardrail, invocation_usage
from wiretape_protocols.providers.billing import cost_in_headers, counts_output, is_paid_for, tier_in_headers
from wiretape_protocols.providers.call import Bill, Completion, McpCall, Message, ModelCall, PartKind, Prompt
from wiretape_protocols.providers.provider import Provider
from wiretape_protocols.wire import json_rpc, loose, mcp
from wiretape_protocols.wire.events import Event, read_events
from wiretape_protocols.wire.headers import Headers
from wiretape_protocols.wire.loose import Json, as_text, get, parse, parse_exactly, text
from wiretape_store.format.run import Run
from wiretape_store.step import Body, Ending, Origin, Step

_ERROR_SHOWN = 500
_GLANCE = 4096


class ModelAnswer(NamedTuple):
    """What a model answered in one step, and in which provider's dialect."""

    completion: Completion
    first_token: int | None
    """Microseconds from the start of the step, for a stream."""
    dialect: str


def read_prompt(method: str, url: str, body: bytes, headers: Headers = ()) -> Prompt | None:
    """What a request asks a model. None unless a provider recognises both its path and its body."""
    endpoints = endpoints_of(method, url)
    if not endpoints or not isinstance(request := parse_exactly(body), dict):
        return None
    for provider, path, model in endpoints:
        fields, turns = provider.split(request)
        if provider.recognises(fields, first_and_last(turns), path):
            messages = [provider.read_turn(turn, (provider.turns_field, index)) for index, turn in enumerate(turns)]
            prompt = provider.with_headers(provider.read_prompt(fields, messages, path), headers)
            return replace(prompt, model=prompt.model or model, messages=_with_tool_names(prompt.messages))
    return None


def read_call(step: Step) -> ModelCall | McpCall | None:
    """A step's request and response together."""
    if prompt := prompt_of(step):
        answer = _answer(step, BY_DIALECT[prompt.dialect], prompt.model, *events_of(step))
        return ModelCall(prompt, answer.completion, answer.first_token)
    request = mcp_request(step)
    return read_mcp(step, request) if request else None


def call_in(run: Run, step: Step) -> ModelCall | McpCall | None:
    """As `read_call`, and it finds an MCP answer that came on another step's stream."""
    call = read_call(step)
    request = mcp_request(step) if isinstance(call, McpCall) and not call.result else None
    return read_mcp(step, request, StreamedReplies(run)) if request else call


def read_completion(step: Step) -> Completion | None:
    """What the model said. It reads the request only if the response is not plainly a model's, and so is cheap."""
    answer = read_answer(step)
    return answer.completion if answer else None


def read_answer(step: Step) -> ModelAnswer | None:
    """As `read_completion`, with the time to the first token."""
    if not (endpoints := endpoints_of(step.request.method, step.request.url)):
        return None
    events, streamed = events_of(step)
    for provider, _, model in endpoints:
        if any(provider.is_answer(event) for _, event in events):
            answer = _answer(step, provider, model or provider.model_in(step.request.headers), events, streamed)
            if answer.completion.model or provider.answer_names_model:
                return answer
            return answer._replace(completion=replace(answer.completion, model=_model_asked(step, provider)))
    prompt = prompt_of(step)
    return _answer(step, BY_DIALECT[prompt.dialect], prompt.model, events, streamed) if prompt else None


def read_embedding(step: Step) -> Completion | None:
    """The model and the usage of a request for embeddings that was answered. Such a step is no model call."""
    endpoint = embeddings_at(step.request.method, step.request.url)
    if not endpoint or not step.response or step.response.status >= 300:
        return None
    answer = loose.fields(parse(_bytes(step.response.body)))
    # Vectors may be too many to read, and are paid for all the same.
    are_too_many = step.response.body.size > MAX_BODY and "embed" in endpoint.path.lower()
    said = Completion() if are_too_many else endpoint.provider.read_embedding(answer)
    if said is None:
        return None
    provider = endpoint.provider
    model = said.model or endpoint.model or provider.model_in(step.request.headers) or _model_asked(step, provider)
    return _with_headers(replace(said, model=model), step, [answer])


def is_other_paid_work(step: Step) -> bool:
    """Whether a step that is neither a model call nor one for embeddings had a model work, as on an image."""
    if not step.response or step.response.status >= 300:
        return False
    if is_paid_for(step.request.method, unquote(step.request.url.partition("?")[0])):
        return True
    body = step.response.body
    if step.request.method != "POST" or body.size > IN_MEMORY:
        return False
    return counts_output(body.part(max(0, body.size - _GLANCE), body.size))


def may_be_model_call(step: Step) -> bool:
    """Whether its method and path are those of a model call. No body is read."""
    return endpoint_of(step.request.method, step.request.url) is not None


def is_model_call(step: Step) -> bool:
    return prompt_of(step) is not None


def prompt_of(step: Step) -> Prompt | None:
    request = step.request
    if not endpoint_of(request.method, request.url):
        return None
    return _recent_prompt(request.method, request.url, _bytes(request.body), request.headers)


# A step is often asked whether it is a model call, and then what it says.
_recent_prompt = lru_cache(maxsize=3)(read_prompt)


def events_of(step: Step) -> tuple[list[Event], bool]:
    """The JSON events of a step's response, and whether they came as a stream."""
    return read_events(_bytes(step.response.body), step.response.headers) if step.response else ([], False)


def mcp_request(step: Step) -> Json | None:
    """The JSON-RPC request that a step sent to an MCP server, if it did."""
    body = step.request.body
    if step.request.method != "POST" or body.size > MAX_BODY:
        return None
    if not json_rpc.may_be_call(body.part(0, _GLANCE)):
        return None
    data = body.read()
    request = parse_exactly(data) if json_rpc.MARK in data else None
    return request if mcp.is_request(request) else None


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


def _bytes(body: Body) -> bytes:
    return body.read() if body.size <= MAX_BODY else b""


def _with_tool_names(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """Most dialects leave the tool's name off its result."""
    names, named = {}, []
    for message in messages:
        for index, part in enumerate(message.parts):
            if part.kind is PartKind.TOOL_CALL:
                names[part.id] = part.name
            elif part.kind is PartKind.TOOL_RESULT and part.id in names and part.id and not part.name:
                parts = (*message.parts[:index], replace(part, name=names[part.id]), *message.parts[index + 1 :])
                message = Message(message.role, parts, message.place)
        named.append(message)
    return tuple(named)


def _answer(step: Step, provider: Provider, model: str, events: list[Event], streamed: bool) -> ModelAnswer:
    values, response, read = [event for _, event in events], step.response, provider.read_completion
    dialect = provider.dialect
    if response and response.status >= 400:
        said = next(filter(None, (_error(value, failed=True) for value in values)), "")
        said = said or _bytes(response.body)[:_ERROR_SHOWN].decode(errors="replace").strip()
        return ModelAnswer(Completion(model=model, error=said or f"HTTP {response.status}"), None, dialect)
    completion = _with_headers(read(values), step, values)
    error = completion.error or next(filter(None, map(_error, values)), "") or fault_of(step)
    first = None
    # Most cassettes keep a stream as one piece, which says nothing of when its first token came.
    if response and streamed and completion.parts and (step.origin is not Origin.IMPORTED or response.body.chunks[1:]):
        end = next((end for end, event in events if read([event]).parts), None)
        first = None if end is None else arrival(response.body, end)
    if error or not completion.model:
        completion = replace(completion, model=completion.model or model, error=error)
    return ModelAnswer(completion, None if first is None else first - step.started, dialect)


def _with_headers(said: Completion, step: Step, events: list[Json]) -> Completion:
    """With what a host in front of the model adds to its answer: the usage, the price, and what a guardrail did."""
    headers = step.response.headers if step.response else ()
    bill = given = said.bill or Bill()
    # Where a guardrail has changed the words, the body counts no output, or nothing at all.
    if not (said.usage and said.usage.output) and (usage := invocation_usage(events, headers)):
        said, bill = replace(said, usage=usage), replace(bill, charges=())
    if bill.stated is None and (cost := cost_in_headers(headers)):
        bill = replace(bill, stated=cost)
    if tier := tier_in_headers(headers):
        bill = replace(bill, terms={**bill.terms, **tier})
    if has_guardrail(events):
        bill = replace(bill, uncounted=(*bill.uncounted, "a guardrail"))
        if guardrail_intervened(events):
            said = replace(said, finish_reason="guardrail_intervened")
    return said if bill is given else replace(said, bill=bill)


def _model_asked(step: Step, provider: Provider) -> str:
    """For an answer that names none, as Cohere's do not."""
    return provider.read_model(loose.fields(parse(_bytes(step.request.body))))


def _error(event: Json, *, failed: bool = False) -> str:
    if error := event.get("error") or get(event, "choices", 0, "error"):
        return text(error, "message") or as_text(error)
    if failed or event.get("type") == "error":
        return text(event, "message") or text(event, "Message") or as_text(event.get("detail"))
    return ""
