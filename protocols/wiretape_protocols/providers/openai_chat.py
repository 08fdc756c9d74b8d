"""OpenAI's Chat Completions, which most gateways and local servers also speak."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from wiretape_protocols.patterns import regex
from wiretape_protocols.providers.bedrock_converse import INVOKE_PATH, aws_error_header
from wiretape_protocols.providers.billing import billed_apart, service_tier, stated_cost
from wiretape_protocols.providers.call import (
    Bill,
    Charge,
    Completion,
    Message,
    Part,
    PartKind,
    Place,
    Tool,
    Usage,
)
from wiretape_protocols.providers.gemini import NO_SIGNATURE
from wiretape_protocols.providers.history_rules import is_for_gemini, reasoning_for, refuses_unknown_fields
from wiretape_protocols.providers.provider import ApiKey, BaseUrl, ModelInPath, Provider, RequestFields
from wiretape_protocols.providers.reading import (
    PartsBuilder,
    are_turns,
    content,
    last_text,
    listed,
    media,
    message,
    other,
    part_at,
    result,
)
from wiretape_protocols.providers.writing import (
    Draft,
    WrittenResponse,
    by_status,
    data_events,
    document,
    invocation_events,
    pieces,
)
from wiretape_protocols.wire import sse
from wiretape_protocols.wire.loose import Json, count, fields, get, items, text

OPENAI_KEYS = (
    ApiKey("OPENAI_API_KEY", r"(?:(?:[a-z]{2}|mtls(?:-[a-z]{2})?)\.)?api\.openai\.com", base_url="OPENAI_BASE_URL"),
    ApiKey("AZURE_OPENAI_API_KEY", "", "api-key", "AZURE_OPENAI_ENDPOINT"),
    ApiKey("AZURE_OPENAI_AD_TOKEN", "", base_url="AZURE_OPENAI_ENDPOINT"),
)
OPENAI_VOLATILE_FIELDS = (("prompt_cache_key",), ("prompt_cache_retention",), ("safety_identifier",))

PARTNER_PATH = r"/(?:publishers/(?!anthropic/)[^/]+/models/(?P<partner>[^/]+)|endpoints/[^/]+):(?:r|streamR)awPredict$"
"""Where Vertex serves other makers' models, each in its maker's own API."""
_OTHERS_PATH = r"/v1/chat$|/v1/agents/completions$|/serving-endpoints/(?P<served>[^/]+)/invocations$"
"""Those of Writer, of Mistral's agents and of Databricks."""
STREAMING_PATHS = (":streamRawPredict", "/invoke-with-response-stream")

_CACHE_READS = (
    ("prompt_tokens_details", "cached_tokens"),
    ("prompt_cache_hit_tokens",),  # DeepSeek
    ("num_cached_tokens",),  # Mistral
    ("prompt_token_details", "cached_tokens"),  # Mistral and Writer
    ("cached_tokens",),  # Kimi and Together
)
_CACHE_WRITES = (("prompt_tokens_details", "cache_write_tokens"), ("cache_creation_input_tokens",))

_NO_USAGE = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}

_ERROR_TYPES = {400: "invalid_request_error", 429: "requests", 500: "server_error"}


class OpenAIChat(Provider):
    """OpenAI's Chat Completions API. The system prompt is a turn like any other. On Azure the model is in the path."""

    dialect = "openai-chat"
    call_path = regex(r"(?:/deployments/(?P<model>[^/]+))?/chat/completions$")
    shared_path = regex(rf"{_OTHERS_PATH}|{PARTNER_PATH}|{INVOKE_PATH}")
    model_names = regex(r"[/.](?:mistral|ai21|openai|qwen|deepseek|writer|moonshot|minimax|nvidia|google\.gemma|zai\.)")
    embedding_path = regex(
        r"(?:/deployments/(?P<model>[^/]+))?(?<!/api)/embeddings$|/serving-endpoints/(?P<served>[^/]+)/invocations$"
    )
    turns_field = "messages"
    prompt_fields = ("model", "messages", "tools", "functions")
    volatile_fields = OPENAI_VOLATILE_FIELDS
    counting_headers = ("openai-beta",)
    streamed_fields = ("content", "arguments", "refusal", "reasoning", "reasoning_content", "transcript")
    last_data = b"[DONE]"
    answer_id_paths = (("id",),)
    model_in_path = ModelInPath(regex(r"/openai/deployments/([^/]+)/"), also_in_body=True)
    has_exemptions = True
    system_is_a_turn = True

    api_keys = (
        *OPENAI_KEYS,
        ApiKey("CEREBRAS_API_KEY", r"api\.cerebras\.ai"),
        ApiKey("DEEPSEEK_API_KEY", r"api\.deepseek\.com"),
        ApiKey("FIREWORKS_API_KEY", r"api\.fireworks\.ai"),
        ApiKey("GROQ_API_KEY", r"api\.groq\.com"),
        ApiKey("MISTRAL_API_KEY", r"api\.mistral\.ai"),
        ApiKey("MOONSHOT_API_KEY", r"api\.moonshot\.(?:ai|cn)"),
        ApiKey("OPENROUTER_API_KEY", r"openrouter\.ai"),
        ApiKey("PERPLEXITY_API_KEY", r"api\.perplexity\.ai"),
        ApiKey("TOGETHER_API_KEY", r"api\.together\.(?:xyz|ai)"),
        ApiKey("XAI_API_KEY", r"api\.x\.ai"),
    )
    base_urls = (
        BaseUrl(("OPENAI_BASE_URL", "OPENAI_API_BASE"), "https://api.openai.com/v1"),
        BaseUrl(("AZURE_OPENAI_ENDPOINT",)),
        BaseUrl(("GROQ_BASE_URL",), "https://api.groq.com"),
    )
    price_lists = (("api.together.ai", "together"), ("*.api.openai.com", "openai"))
    telemetry_name = "openai"
    telemetry_hosts = (
        ("api.openai.com", "openai"),
        ("*.openai.azure.com", "azure.ai.openai"),
        ("*.cognitiveservices.azure.com", "azure.ai.openai"),
        ("*.ai.azure.com", "azure.ai.inference"),
        ("api.deepseek.com", "deepseek"),
        ("api.groq.com", "groq"),
        ("api.mistral.ai", "mistral_ai"),
        ("api.perplexity.ai", "perplexity"),
        ("api.x.ai", "x_ai"),
    )

    def recognises(self, request: RequestFields, turns: Sequence[Json], path: str) -> bool:
        if path.endswith("/chat/completions"):
            return are_turns(turns)
        if "anthropic_version" in request or (path.endswith("/chat") and not text(request.get("model"))):
            return False
        return are_turns(turns) and all(text(block, "type") for turn in turns for block in items(turn, "content"))

    def is_streamed(self, request: RequestFields, path: str) -> bool:
        return request.get("stream") is True or path.endswith(STREAMING_PATHS)

    def is_answer(self, event: Json) -> bool:
        return isinstance(event.get("choices"), list) and (
            not event["choices"] or not is_plain_choice(event["choices"][0])
        )

    def read_tools(self, request: RequestFields) -> tuple[Tool, ...]:
        return tuple(map(read_tool, items(request.get("tools")) + items(request.get("functions"))))

    def read_turn(self, turn: Json, place: Place) -> Message:
        if text(turn, "role") in ("tool", "function"):
            part = result(turn, place, "content", _block, text(turn, "tool_call_id"))
            return message("tool", [replace(part, name=text(turn, "name"))], place)
        return message(text(turn, "role"), _words(turn, place) + _calls(turn, place), place)

    def read_completion(self, events: list[Json]) -> Completion:
        choices = [choice for event in events for choice in items(event, "choices") if not count(choice, "index")]
        parts = _joined([fields(choice, "delta") for choice in choices], are_deltas=True)
        if all(part.kind is PartKind.REASONING for part in parts):
            # Perplexity has the whole message so far beside each delta, and an empty delta if it is not streaming.
            said = choices[-1:] if any("delta" in fields(choice) for choice in choices) else choices
            parts = _joined([fields(choice, "message") for choice in said], are_deltas=False) or parts
        finish = last_text(choices, "finish_reason") or last_text(choices, "stop_reason")
        return with_usage(Completion(parts, finish, model=last_text(events, "model")), events)

    def read_embedding(self, answer: Json) -> Completion | None:
        if "embedding" not in fields(answer, "data", 0):
            return None
        used = fields(answer, "usage")
        tokens = count(used, "prompt_tokens") or count(used, "total_tokens")
        bill = Bill(stated=stated_cost(used))
        return Completion(usage=Usage(tokens) if used else None, model=text(answer, "model"), bill=bill)

    def write_answer(self, draft: Draft) -> WrittenResponse:
        head = {"id": f"chatcmpl-{draft.token}", "object": "chat.completion", "created": 1, "model": draft.prompt.model}
        reason = "tool_calls" if draft.calls else "stop"
        thought = {"reasoning_content": reasoning} if (reasoning := reasoning_for(draft)) else {}
        if not draft.prompt.streamed:
            message: Json = {"role": "assistant", "content": draft.text} | thought
            if not refuses_unknown_fields(draft):
                message["refusal"] = None
            if draft.calls:
                message |= {
                    "content": draft.text or None,
                    "tool_calls": [_written_call(draft, call) for call in draft.calls],
                }
            return document(head | {"choices": [_choice("message", message, reason)], "usage": _NO_USAGE})
        head["object"] = "chat.completion.chunk"
        choices = [*(_choice("delta", delta, None) for delta in _deltas(draft, thought)), _choice("delta", {}, reason)]
        events: list[Json] = [head | {"choices": [choice]} for choice in choices]
        if draft.url.path.endswith("/invoke-with-response-stream"):
            return invocation_events(events)
        options = draft.prompt.parameters.get("stream_options")
        if isinstance(options, dict) and options.get("include_usage"):
            events.append(head | {"choices": [], "usage": _NO_USAGE})
        return data_events(events, sse.write_event(b"[DONE]"))

    def write_error(self, status: int, message: str) -> WrittenResponse:
        # Bedrock serves this API too, and boto3 chooses its exception by a header.
        written = openai_error(status, message)
        return written._replace(headers=(*written.headers, *aws_error_header(status)))


def openai_error(status: int, message: str) -> WrittenResponse:
    code = "rate_limit_exceeded" if status == 429 else None
    error = {"message": message, "type": by_status(_ERROR_TYPES, status), "param": None, "code": code}
    return document({"error": error}, status)


def read_tool(tool: Any) -> Tool:
    kind = text(tool, "type")
    about = fields(tool, kind or "function") or tool
    return Tool(text(about, "name") or kind, text(about, "description"), get(about, "parameters"))


def read_tool_call(call: Any, place: Place) -> Part:
    path = ("custom", "input") if fields(call, "custom") else ("function", "arguments")
    return part_at(PartKind.TOOL_CALL, call, place, *path, name=text(call, path[0], "name"), id=text(call, "id"))


def is_plain_choice(choice: Any) -> bool:
    """Whether it is a text completion's choice, and not a chat's."""
    return fields(choice).keys() & {"text", "message", "delta"} == {"text"}


def with_usage(completion: Completion, events: list[Json]) -> Completion:
    """The completion with the usage and the bill that its events give."""
    # Groq and Kimi have their own places for the usage of a stream.
    found = (
        fields(event, *path)
        for event in reversed(events)
        for path in (("usage",), ("x_groq", "usage"), ("choices", 0, "usage"))
    )
    if not (used := next(filter(None, found), None)):
        return completion
    is_perplexitys = "num_search_queries" in used or "citation_tokens" in used
    charge = Charge(_usage(used), "", ("perplexity", "default") if is_perplexitys else ("openai", "chat"), used)
    # OpenAI's models for search bill each call as one, and do not count it.
    uncounted = ("web searches",) if "-search-" in completion.model else billed_apart(_hosted_tools(events))
    bill = Bill((charge,), stated_cost(used), service_tier(last_text(events, "service_tier")), uncounted=uncounted)
    return replace(completion, usage=charge.usage, bill=bill)


def _hosted_tools(events: list[Json]) -> Iterator[str]:
    """Those that Groq ran on its side."""
    for event in events:
        for piece in ("message", "delta"):
            yield from (text(tool, "type") for tool in items(event, "choices", 0, piece, "executed_tools"))


def _joined(pieces: list[Json], *, are_deltas: bool) -> tuple[Part, ...]:
    builder = PartsBuilder()
    call_ids: dict[int, str] = {}
    for said in filter(None, pieces):
        for part in _words(said, ()):
            if part.kind not in (PartKind.TEXT, PartKind.REASONING):
                builder.put(len(builder), part)
            elif part.text:
                builder.add(part.kind, part)
        for position, part in enumerate(_calls(said, ())):
            # Some servers give every call the index 0, or none: a new id begins a new call.
            index = count(said, "tool_calls", position, "index") if are_deltas else position
            if part.id and (part.name or index not in call_ids):
                call_ids[index] = part.id
            (builder.add if are_deltas else builder.put)((index, call_ids.get(index)), part)
    return builder.parts()


def _words(turn: Any, place: Place) -> list[Part]:
    thoughts = [key for key in ("reasoning_content", "reasoning") if text(turn, key)][:1]
    parts = [part_at(PartKind.REASONING, turn, place, key) for key in thoughts] + content(
        turn, place, "content", _block
    )
    spoken = (path for path in (("refusal",), ("audio", "transcript")) if text(turn, *path))
    parts += [part_at(PartKind.TEXT, turn, place, *path) for path in spoken]
    return parts + listed(turn, place, "images", _block)


def _calls(turn: Any, place: Place) -> list[Part]:
    calls = listed(turn, place, "tool_calls", read_tool_call)
    if older := fields(turn, "function_call"):
        calls.append(part_at(PartKind.TOOL_CALL, turn, place, "function_call", "arguments", name=text(older, "name")))
    return calls


def _block(block: Any, place: Place) -> Part:
    match kind := text(block, "type"):
        case "text" | "refusal":
            return part_at(PartKind.TEXT, block, place, kind)
        case "thinking":
            return Part(PartKind.REASONING, text(block, kind) or "".join(text(p, "text") for p in items(block, kind)))
        case "image_url":
            return media("image", url=text(block, kind, "url") or text(block, kind))
        case "document_url" if text(block, kind):  # Mistral's.
            return media("document", url=text(block, kind), filename=text(block, "document_name"))
        case "input_audio":
            return media(f"audio/{text(block, kind, 'format')}", text(block, kind, "data"))
        case "file" if text(block, kind, "file_data"):
            return media(
                "application/octet-stream", text(block, kind, "file_data"), filename=text(block, kind, "filename")
            )
    return other(block)


def _usage(used: Json) -> Usage:
    asked, said = count(used, "prompt_tokens"), count(used, "completion_tokens")
    reasoning = count(used, "completion_tokens_details", "reasoning_tokens")
    read, written = (max(count(used, *path) for path in paths) for paths in (_CACHE_READS, _CACHE_WRITES))
    beyond = count(used, "total_tokens") - asked - said
    if not reasoning and beyond > 0 and beyond not in (read, written, read + written):
        reasoning = beyond  # Gemini has it only in the total.
    apart = reasoning > said or reasoning == beyond  # Not every server counts reasoning as output.
    return Usage(asked, said + reasoning if apart else said, read, written, reasoning)


def _choice(key: str, content: Json, reason: str | None) -> Json:
    return {"index": 0, key: content, "logprobs": None, "finish_reason": reason}


def _deltas(draft: Draft, thought: Mapping[str, str]) -> Iterator[Json]:
    yield {"role": "assistant", "content": None if draft.calls and not draft.text else ""}
    if thought:
        yield dict(thought)
    yield from ({"content": piece} for piece in pieces(draft.text) if piece)
    for index, call in enumerate(draft.calls):
        yield {"tool_calls": [{"index": index} | _written_call(draft, call)]}


def _written_call(draft: Draft, call: Part) -> Json:
    written = {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.text or "{}"}}
    if is_for_gemini(draft):
        return written | {"extra_content": {"google": {"thought_signature": NO_SIGNATURE}}}
    return written
