"""An agent's turns, written as OpenAI's chat completions or as Anthropic's streamed messages."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from random import Random
from typing import Any

from benchmarks.calls import JSON, Call, Headers, as_json

type Block = dict[str, Any]

_CACHED = {"cache_control": {"type": "ephemeral"}}
_SDK_HEADERS = (
    *JSON,
    ("Accept", "application/json"),
    ("Accept-Encoding", "gzip, deflate"),
    ("X-Stainless-Lang", "python"),
    ("X-Stainless-Package-Version", "0.70.0"),
    ("X-Stainless-OS", "Linux"),
    ("X-Stainless-Arch", "x64"),
    ("X-Stainless-Runtime", "CPython"),
    ("X-Stainless-Runtime-Version", "3.12.0"),
    ("X-Stainless-Retry-Count", "0"),
    ("X-Stainless-Timeout", "600"),
)


@dataclass(frozen=True)
class Reply:
    """What the model says in a turn: some text, and one tool call."""

    text: str
    call_id: str
    tool: str
    arguments: dict[str, str]


@dataclass(frozen=True)
class Input:
    """What the agent adds to the conversation: its task, or the result of the tool call `call_id`."""

    text: str
    call_id: str = ""
    screenshot: str = ""
    """A PNG in base64."""


class OpenAI:
    """The field that changes stands before the messages, so two requests share only their first few bytes."""

    _HEADERS = (
        *_SDK_HEADERS,
        ("User-Agent", "OpenAI/Python 2.6.0"),
        ("Authorization", "Bearer made-up-for-the-benchmark"),
    )

    def __init__(self, system: str, tools: list[Block]) -> None:
        self._system = as_json({"role": "system", "content": system})
        self._tools = as_json([{"type": "function", "function": tool} for tool in tools])

    def input(self, given: Input, *, newest: bool) -> bytes:
        if not given.call_id:
            return as_json({"role": "user", "content": given.text})
        return as_json({"role": "tool", "tool_call_id": given.call_id, "content": given.text})

    def reply(self, reply: Reply) -> bytes:
        return as_json(self._message(reply))

    def call(self, messages: list[bytes], trace_id: str, reply: Reply, random: Random, step: int) -> Call:
        start = b'{"model":"gpt-4.1","metadata":{"trace_id":"%b"},"messages":[%b' % (trace_id.encode(), self._system)
        body = b"".join([b",".join([start, *messages]), b'],"tools":', self._tools, b"}"])
        answer = {
            "id": made_up_id(random, "chatcmpl"),
            "object": "chat.completion",
            "model": "gpt-4.1",
            "choices": [{"index": 0, "message": self._message(reply), "finish_reason": "tool_calls"}],
            "usage": {"prompt_tokens": 300 * len(messages), "completion_tokens": len(reply.text) // 4},
        }
        headers = (*JSON, ("Date", format_datetime(_time_of(step), True)), ("x-request-id", made_up_id(random, "req")))
        return Call("/v1/chat/completions", body, (as_json(answer),), self._HEADERS, headers)

    def _message(self, reply: Reply) -> Block:
        function = {"name": reply.tool, "arguments": as_json(reply.arguments).decode()}
        tool_call = {"id": reply.call_id, "type": "function", "function": function}
        return {"role": "assistant", "content": reply.text, "tool_calls": [tool_call]}


class Anthropic:
    """The cache mark moves to the newest message, so a request is not simply the last one and more."""

    _HEADERS = (
        *_SDK_HEADERS,
        ("User-Agent", "Anthropic/Python 0.70.0"),
        ("X-Api-Key", "made-up-for-the-benchmark"),
        ("anthropic-version", "2023-06-01"),
    )

    def __init__(self, system: str, tools: list[Block]) -> None:
        self._system = as_json([{"type": "text", "text": system} | _CACHED])
        self._tools = as_json(
            [{"name": t["name"], "description": t["description"], "input_schema": t["parameters"]} for t in tools]
        )

    def input(self, given: Input, *, newest: bool) -> bytes:
        block: Block = {"type": "text", "text": given.text}
        if given.screenshot:
            image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": given.screenshot}}
            block = {"type": "tool_result", "tool_use_id": given.call_id, "content": [block, image]}
        elif given.call_id:
            block = {"type": "tool_result", "tool_use_id": given.call_id, "content": given.text}
        return as_json({"role": "user", "content": [block | _CACHED if newest else block]})

    def reply(self, reply: Reply) -> bytes:
        return as_json({"role": "assistant", "content": self._blocks(reply)})

    def call(self, messages: list[bytes], trace_id: str, reply: Reply, random: Random, step: int) -> Call:
        body = (
            b'{"max_tokens":8192,"messages":[%b],"model":"claude-sonnet-4-5","metadata":{"trace_id":"%b"},'
            b'"stream":true,"system":%b,"tools":%b}'
        ) % (b",".join(messages), trace_id.encode(), self._system, self._tools)
        events = self._events(reply, random, tokens=300 * len(messages))
        chunks = tuple(b"event: %b\ndata: %b\n\n" % (event["type"].encode(), as_json(event)) for event in events)
        return Call("/v1/messages", body, chunks, self._HEADERS, self._answer_headers(random, step))

    def _blocks(self, reply: Reply) -> list[Block]:
        use = {"type": "tool_use", "id": reply.call_id, "name": reply.tool, "input": reply.arguments}
        return [{"type": "text", "text": reply.text}, use]

    def _events(self, reply: Reply, random: Random, tokens: int) -> Iterator[Block]:
        usage = {"input_tokens": 4, "cache_read_input_tokens": tokens, "output_tokens": 1}
        message = {"id": made_up_id(random, "msg"), "type": "message", "role": "assistant", "content": []}
        yield {"type": "message_start", "message": message | {"model": "claude-sonnet-4-5", "usage": usage}}
        text, use = self._blocks(reply)
        blocks = [
            (text | {"text": ""}, "text_delta", "text", reply.text),
            (use | {"input": {}}, "input_json_delta", "partial_json", as_json(reply.arguments).decode()),
        ]
        for index, (start, kind, field, content) in enumerate(blocks):
            yield {"type": "content_block_start", "index": index, "content_block": start}
            rest = io.StringIO(content)
            while piece := rest.read(random.randint(3, 25)):
                yield {"type": "content_block_delta", "index": index, "delta": {"type": kind, field: piece}}
            yield {"type": "content_block_stop", "index": index}
        written = sum(len(content) for *_, content in blocks) // 4
        yield {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": written}}
        yield {"type": "message_stop"}

    def _answer_headers(self, random: Random, step: int) -> Headers:
        now = _time_of(step)
        limits = [
            (f"anthropic-ratelimit-{kind}-{field}", str(value))
            for kind, limit in (("requests", 4000), ("input-tokens", 2_000_000), ("output-tokens", 400_000))
            for field, value in (
                ("limit", limit),
                ("remaining", limit - random.randrange(limit // 100)),
                ("reset", f"{now:%Y-%m-%dT%H:%M:%SZ}"),
            )
        ]
        return (
            ("Date", format_datetime(now, usegmt=True)),
            ("Content-Type", "text/event-stream; charset=utf-8"),
            ("Cache-Control", "no-cache"),
            *limits,
            ("request-id", made_up_id(random, "req")),
            ("strict-transport-security", "max-age=31536000; includeSubDomains; preload"),
            ("x-envoy-upstream-service-time", str(random.randint(400, 3000))),
            ("Server", "cloudflare"),
            ("CF-RAY", f"{random.randbytes(8).hex()}-IAD"),
        )


def made_up_id(random: Random, kind: str) -> str:
    return f"{kind}_{random.randbytes(12).hex()}"


def _time_of(step: int) -> datetime:
    return datetime(2026, 4, 12, tzinfo=UTC) + timedelta(seconds=7 * step)
