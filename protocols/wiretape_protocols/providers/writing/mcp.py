"""The result of an MCP tool."""

import json
from typing import Any

from wiretape_protocols.providers.writing.wire import Wire, document


def write_mcp_result(request_body: bytes, text: str) -> Wire:
    """A client refuses a result without structured content if the tool declares a schema, so there is always some.

    A JSON object stands for itself. Other text is wrapped, as the Python SDK wraps a tool's string.
    """
    result = {
        "content": [{"type": "text", "text": text}],
        "structuredContent": _object(text) or {"result": text},
        "isError": False,
        "resultType": "complete",
    }
    return document({"jsonrpc": "2.0", "id": _object(request_body).get("id"), "result": result})


def _object(text: str | bytes) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
