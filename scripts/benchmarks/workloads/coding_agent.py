"""A synthetic coding agent on Anthropic's Messages API: 40 streamed calls, each of which ends in a tool call."""

import io
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from random import Random
from typing import Any

from benchmarks.calls import JSON, Call, Headers, as_json
from benchmarks.workloads.text import prose, source

type Block = dict[str, Any]

_TOOLS = ("read", "write", "edit", "bash", "grep", "glob", "list", "fetch", "search", "plan", "task", "ask")
_CACHED = {"cache_control": {"type": "ephemeral"}}
_HEADERS = (
    *JSON,
    ("Accept", "application/json"),
    ("Accept-Encoding", "gzip, deflate"),
    ("User-Agent", "Anthropic/Python 0.70.0"),
    ("X-Stainless-Lang", "python"),
    ("X-Stainless-Package-Version", "0.70.0"),
    ("X-Stainless-OS", "Linux"),
    ("X-Stainless-Arch", "x64"),
    ("X-Stainless-Runtime", "CPython"),
    ("X-Stainless-Runtime-Version", "3.12.0"),
    ("X-Stainless-Retry-Count", "0"),
    ("X-Stainless-Timeout", "600"),
    ("X-Api-Key", "made-up-for-the-benchmark"),
    ("anthropic-version", "2023-06-01"),
)


def coding_agent() -> list[Call]:
    random, code, words = Random(0), source(), prose()
    fixed = {
        "model": "m",
        "max_tokens": 8192,
        "stream": True,
        "system": [{"type": "text", "text": words.read(10_000)} | _CACHED],
        "tools": [_tool(name, words) for name in _TOOLS],
    }
    history: list[Block] = []
    newest, calls = {"type": "text", "text": words.read(600)}, []
    for step in range(40):
        # Agents move the cache mark to the newest message, so a request is not simply the last one and more.
        body = as_json({"messages": [*history, {"role": "user", "content": [newest | _CACHED]}]} | fixed)
        text = {"type": "text", "text": words.read(random.randint(40, 300))}
        use = _tool_use(random, code)
        events = _events(random, text, use, len(body) // 4)
        chunks = tuple(b"event: %b\ndata: %b\n\n" % (event["type"].encode(), as_json(event)) for event in events)
        calls.append(Call("/v1/messages", body, chunks, _HEADERS, _answer_headers(random, step)))
        history += [{"role": "user", "content": [newest]}, {"role": "assistant", "content": [text, use]}]
        output = code.read(random.randint(500, 2500) if use["name"] == "read" else random.randint(20, 200))
        newest = {"type": "tool_result", "tool_use_id": use["id"], "content": output}
    return calls


def _tool(name: str, words: io.StringIO) -> Block:
    properties = {field: {"type": "string", "description": words.read(80)} for field in ("path", "old", "new")}
    schema = {"type": "object", "properties": properties, "required": ["path"]}
    return {"name": name, "description": words.read(550), "input_schema": schema}


def _tool_use(random: Random, code: io.StringIO) -> Block:
    change = {"old": code.read(200), "new": code.read(300)} if random.random() < 0.25 else {}
    arguments = {"path": f"src/module_{random.randrange(30)}.py"} | change
    return {"type": "tool_use", "id": _id(random, "toolu"), "name": "edit" if change else "read", "input": arguments}


def _events(random: Random, text: Block, use: Block, tokens: int) -> Iterator[Block]:
    usage = {"input_tokens": 4, "cache_read_input_tokens": tokens, "output_tokens": 1}
    message = {"id": _id(random, "msg"), "type": "message", "role": "assistant", "model": "m", "content": []}
    yield {"type": "message_start", "message": message | {"stop_reason": None, "usage": usage}}
    blocks = [
        (text | {"text": ""}, "text_delta", "text", text["text"]),
        (use | {"input": {}}, "input_json_delta", "partial_json", as_json(use["input"]).decode()),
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


def _answer_headers(random: Random, step: int) -> Headers:
    now = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=7 * step)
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
        ("request-id", _id(random, "req")),
        ("strict-transport-security", "max-age=31536000; includeSubDomains; preload"),
        ("x-envoy-upstream-service-time", str(random.randint(400, 3000))),
        ("Server", "cloudflare"),
        ("CF-RAY", f"{random.randbytes(8).hex()}-IAD"),
    )


def _id(random: Random, kind: str) -> str:
    return f"{kind}_{random.randbytes(12).hex()}"
