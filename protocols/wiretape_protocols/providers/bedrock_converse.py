"""Amazon Bedrock: Converse, Nova through InvokeModel, and what InvokeModel adds to any model's answer."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from wiretape_protocols.patterns import regex
from wiretape_protocols.providers.billing import billed_apart, service_tier
from wiretape_protocols.providers.call import Bill, Charge, Completion, Message, Part, PartKind, Place, Tool, Usage
from wiretape_protocols.providers.provider import ApiKey, ModelInPath, Provider, RequestFields
from wiretape_protocols.providers.reading import (
    PartsBuilder,
    are_turns,
    listed,
    media,
    message,
    other,
    part_at,
    result,
    system,
)
from wiretape_protocols.providers.writing import (
    Draft,
    WrittenResponse,
    arguments,
    aws_events,
    by_status,
    document,
    encoded,
    invocation_events,
    is_call,
    pieces,
)
from wiretape_protocols.wire.headers import Headers, header
from wiretape_protocols.wire.loose import Json, as_json, as_text, count, fields, get, items, text, without

_REGION = r"[a-z]{2}(?:-[a-z]+)+-\d+"
"""It is spelled out because anyone can own `bedrock-runtime.s3.amazonaws.com`."""
AWS_HOSTS = {
    "bedrock": rf"bedrock-runtime(?:-fips)?\.{_REGION}\.(?:amazonaws\.com|api\.aws)",
    "bedrock-mantle": rf"bedrock-mantle\.{_REGION}\.api\.aws",
    "aws-external-anthropic": rf"aws-external-anthropic\.{_REGION}\.api\.aws",
}
"""Where AWS serves models, by the name of the service that a signature is for."""

INVOKE_PATH = r"/model/(?P<invoked>arn:.{1,2048}?|[\w-]+\.[^/]{1,256})/invoke(?:-with-response-stream)?$"
"""InvokeModel, at which each model takes a body of its maker's own design."""

_MEDIA = {"image": "image", "video": "video", "audio": "audio", "document": "application"}

_DELTAS = {
    ("text",): PartKind.TEXT,
    ("reasoningContent", "text"): PartKind.REASONING,
    ("toolUse", "input"): PartKind.TOOL_CALL,
}

_COUNTS_IN_HEADERS = {
    "inputTokenCount": "input",
    "outputTokenCount": "output",
    "cacheReadInputTokenCount": "cache-read-input",
    "cacheWriteInputTokenCount": "cache-write-input",
}

_METADATA = {"usage": {"inputTokens": 0, "outputTokens": 0, "totalTokens": 0}, "metrics": {"latencyMs": 0}}

_ERROR_TYPES = {
    400: "ValidationException",
    401: "UnrecognizedClientException",
    403: "AccessDeniedException",
    404: "ResourceNotFoundException",
    429: "ThrottlingException",
    500: "InternalServerException",
    503: "ServiceUnavailableException",
    529: "ServiceUnavailableException",
}


class BedrockConverse(Provider):
    """Bedrock's Converse API. The model is in the path, and a stream is an AWS event stream."""

    dialect = "bedrock-converse"
    call_path = regex(r"/model/(?P<model>.{1,2048}?)/converse(?:-stream)?$")
    embedding_path = regex(INVOKE_PATH)  # The name of an inference profile need not tell.
    turns_field = "messages"
    prompt_fields = ("system", "messages", "toolConfig")
    volatile_fields = (("requestMetadata",),)
    counting_headers = ("x-amzn-bedrock-guardrailidentifier", "x-amzn-bedrock-guardrailversion", "x-amzn-bedrock-trace")
    streamed_fields = ("text", "input")
    cache_mark_block = "cachePoint"
    result_fields = ("content", "status")
    has_exemptions = True
    model_in_path = ModelInPath(regex(r"/model/(.+)/(?:converse|converse-stream|invoke|invoke-with-response-stream)$"))
    parameter_groups = ("inferenceConfig",)

    api_keys = (
        ApiKey("AWS_BEARER_TOKEN_BEDROCK", AWS_HOSTS["bedrock"], base_url="ANTHROPIC_BEDROCK_BASE_URL"),
        ApiKey("AWS_BEARER_TOKEN_BEDROCK", AWS_HOSTS["bedrock-mantle"], base_url="AWS_BEDROCK_BASE_URL"),
        ApiKey("ANTHROPIC_AWS_API_KEY", AWS_HOSTS["bedrock-mantle"], base_url="ANTHROPIC_BEDROCK_MANTLE_BASE_URL"),
        ApiKey("ANTHROPIC_AWS_API_KEY", AWS_HOSTS["aws-external-anthropic"], "x-api-key", "ANTHROPIC_AWS_BASE_URL"),
    )
    telemetry_name = "aws.bedrock"
    telemetry_hosts = (("bedrock*.amazonaws.com", "aws.bedrock"), ("bedrock*.api.aws", "aws.bedrock"))
    price_lists = (("bedrock*.amazonaws.com", "aws"), ("bedrock*.api.aws", "aws"))

    def recognises(self, request: RequestFields, turns: Sequence[Json], path: str) -> bool:
        return are_turns(turns) or bool(fields(request.get("promptVariables")))

    def is_streamed(self, request: RequestFields, path: str) -> bool:
        return path.endswith("-stream")

    def is_answer(self, event: Json) -> bool:
        return "stopReason" in event or "messageStart" in event

    def read_model(self, request: RequestFields) -> str:
        return ""

    def read_system(self, request: RequestFields) -> tuple[Message, ...]:
        return system(_blocks({"system": request.get("system")}, (), "system"), "system")

    def read_tools(self, request: RequestFields) -> tuple[Tool, ...]:
        specs = items(request.get("toolConfig"), "tools")
        return tuple(_tool(tool) for spec in specs if (tool := fields(spec, "toolSpec") or fields(spec, "systemTool")))

    def read_parameters(self, request: RequestFields) -> Json:
        choice = without(fields(request.get("toolConfig")), "tools")
        return super().read_parameters(request) | ({"toolConfig": choice} if choice else {})

    def read_turn(self, turn: Any, place: Place) -> Message:
        return message(text(turn, "role"), _blocks(turn, place, "content"), place)

    def result_in(self, block: Json) -> Json:
        return fields(block, "toolResult")

    def read_completion(self, events: list[Json]) -> Completion:
        builder, finish, tier = PartsBuilder(), "", ""
        used: Json = {}
        for event in events:
            for position, part in enumerate(_blocks(get(event, "output", "message"), (), "content")):
                builder.put(position, part)
            if start := fields(event, "contentBlockStart", "start"):
                builder.put(count(event, "contentBlockStart", "contentBlockIndex"), _block(start, ()))
            change = fields(event, "contentBlockDelta")
            for path, kind in _DELTAS.items():
                if piece := as_text(get(change, "delta", *path)):
                    builder.add(count(change, "contentBlockIndex"), Part(kind, piece))
            finish = text(event, "stopReason") or text(event, "messageStop", "stopReason") or finish
            about = fields(event, "metadata") or event
            used, tier = fields(about, "usage") or used, text(about, "serviceTier", "type") or tier
        # A result can be in an answer only if the provider ran the tool.
        parts = (
            replace(part, by_provider=True) if part.kind is PartKind.TOOL_RESULT else part for part in builder.parts()
        )
        if not used:
            return Completion(tuple(parts), finish)
        charge = Charge(_usage(used), reader=("aws", "default"), reported=used)
        bill = Bill((charge,), terms=service_tier(tier), uncounted=billed_apart(_hosted_tools(events)))
        return Completion(tuple(parts), finish, charge.usage, bill=bill)

    def read_embedding(self, answer: Json) -> Completion | None:
        if not answer.keys() & {"embedding", "embeddings", "embeddingsByType"}:
            return None
        tokens = count(answer, "inputTextTokenCount")
        return Completion(usage=Usage(tokens) if tokens else None)

    def write_answer(self, draft: Draft) -> WrittenResponse:
        reason = "tool_use" if draft.calls else "end_turn"
        if draft.prompt.streamed:
            return self.write_stream(_events(draft, reason))
        message = {"role": "assistant", "content": [_written_block(part) for part in draft.parts]}
        return document({"output": {"message": message}, "stopReason": reason} | _METADATA)

    def write_stream(self, events: Iterator[tuple[str, Json]]) -> WrittenResponse:
        return aws_events(events)

    def write_result(self, result: Json, said: str) -> Json:
        return {"content": [{"text": said}]}

    def write_error(self, status: int, message: str) -> WrittenResponse:
        return document({"message": message}, status, aws_error_header(status))


class BedrockNova(BedrockConverse):
    """Amazon's own models through InvokeModel. The bodies are those of Converse, and a stream's events are wrapped."""

    dialect = "bedrock-nova"
    call_path = regex(r"/model/(?P<model>[^/]*amazon\.nova[^/]*)/invoke(?:-with-response-stream)?$")
    shared_path = regex(INVOKE_PATH)
    model_names = regex(r"amazon\.nova")
    has_exemptions = False

    def recognises(self, request: RequestFields, turns: Sequence[Json], path: str) -> bool:
        blocks = [fields(turn, "content", 0) for turn in turns]
        return are_turns(turns) and any(blocks) and not any("type" in block for block in blocks)

    def write_stream(self, events: Iterator[tuple[str, Json]]) -> WrittenResponse:
        return invocation_events({kind: event} for kind, event in events)


def invocation_usage(events: Sequence[Json], headers: Headers) -> Usage | None:
    """InvokeModel's own counts, which it adds to any model's answer: as headers, or to a stream's last event."""
    counts = fields(events[-1], "amazon-bedrock-invocationMetrics") if events else {}
    for key, name in _COUNTS_IN_HEADERS.items():
        value = header(headers, f"x-amzn-bedrock-{name}-token-count") or ""
        if value.isascii() and value.isdigit() and len(value) < 12:
            counts = counts | {key: int(value)}
    return _usage(counts) if "inputTokenCount" in counts else None


def guardrail_intervened(events: Sequence[Json]) -> bool:
    """InvokeModel says so beside the model's own finish reason, where Converse gives it as that reason."""
    return any(event.get("amazon-bedrock-guardrailAction") == "INTERVENED" for event in events)


def has_guardrail(events: Sequence[Json]) -> bool:
    """Whether an answer shows that a guardrail was applied, which is billed by the length of what it read."""
    return any(
        "amazon-bedrock-guardrailAction" in event or fields(fields(event, "metadata") or event, "trace", "guardrail")
        for event in events[-2:]
    )


def aws_error_header(status: int) -> Headers:
    """The header by which an AWS SDK chooses its exception."""
    return (("x-amzn-errortype", by_status(_ERROR_TYPES, status)),)


def _hosted_tools(events: list[Json]) -> list[str]:
    blocks = [each for event in events for each in items(event, "output", "message", "content")]
    blocks += [fields(event, "contentBlockStart", "start") for event in events]
    return [text(each, "toolUse", "name") for each in blocks if text(each, "toolUse", "type") == "server_tool_use"]


def _usage(used: Json) -> Usage:
    """Converse counts `inputTokens`, and InvokeModel `inputTokenCount`. Neither has the cached tokens in that."""
    asked, said, read, written = (
        count(used, f"{kind}Tokens") or count(used, f"{kind}TokenCount")
        for kind in ("input", "output", "cacheReadInput", "cacheWriteInput")
    )
    return Usage(asked + read + written, said, read, written)


def _tool(tool: Json) -> Tool:
    return Tool(text(tool, "name"), text(tool, "description"), get(tool, "inputSchema", "json"))


def _blocks(holder: Any, place: Place, key: str) -> list[Part]:
    # A cache point is not content, and it moves along as the conversation grows.
    parts = listed(holder, place, key, _block)
    return [part for part in parts if (part.kind, part.name) != (PartKind.OTHER, "cachePoint")]


def _block(block: Any, place: Place) -> Part:
    if call := fields(block, "toolUse"):
        arguments, by_provider = as_json(call.get("input", {})), text(call, "type") == "server_tool_use"
        return Part(PartKind.TOOL_CALL, arguments, text(call, "name"), text(call, "toolUseId"), by_provider=by_provider)
    if answer := fields(block, "toolResult"):
        failed = text(answer, "status") == "error"
        return result(answer, (*place, "toolResult"), "content", _plain, text(answer, "toolUseId"), failed=failed)
    if fields(block, "reasoningContent", "reasoningText"):
        return part_at(PartKind.REASONING, block, place, "reasoningContent", "reasoningText", "text")
    if cited := items(block, "citationsContent", "content"):
        return Part(PartKind.TEXT, "".join(text(each, "text") for each in cited))
    return _plain(block, place)


def _plain(block: Any, place: Place) -> Part:
    held = fields(block)
    if "text" in held:
        return part_at(PartKind.TEXT, block, place, "text")
    if "json" in held:
        return Part(PartKind.TEXT, as_json(held["json"]))
    if text(held, "document", "source", "text"):
        document = part_at(PartKind.TEXT, block, place, "document", "source", "text")
        return replace(document, filename=text(held, "document", "name"))
    for key, family in _MEDIA.items():
        data, url = text(held, key, "source", "bytes"), text(held, key, "source", "s3Location", "uri")
        if data or url:
            return media(f"{family}/{text(held, key, 'format')}", data, url, text(held, key, "name"))
    return other(block, next(iter(held), ""))


def _written_block(part: Part) -> Json:
    if is_call(part):
        return {"toolUse": {"toolUseId": part.id, "name": part.name, "input": arguments(part)}}
    return {"text": part.text}


def _events(draft: Draft, reason: str) -> Iterator[tuple[str, Json]]:
    yield "messageStart", {"role": "assistant"}
    for index, part in enumerate(draft.parts):
        place: Json = {"contentBlockIndex": index}
        if is_call(part):
            yield "contentBlockStart", place | {"start": {"toolUse": {"toolUseId": part.id, "name": part.name}}}
            yield "contentBlockDelta", place | {"delta": {"toolUse": {"input": encoded(arguments(part)).decode()}}}
        else:
            yield from (("contentBlockDelta", place | {"delta": {"text": piece}}) for piece in pieces(part.text))
        yield "contentBlockStop", place
    yield "messageStop", {"stopReason": reason}
    yield "metadata", _METADATA
