"""Writing an answer that no provider gave, in the form that the provider's SDKs expect."""

from collections.abc import Callable, Sequence

from wiretape_protocols.providers.call import Part, PartKind, Prompt
from wiretape_protocols.providers.writing import (
    anthropic,
    bedrock_converse,
    gemini,
    ollama,
    openai_chat,
    openai_responses,
)
from wiretape_protocols.providers.writing.answer import Answer
from wiretape_protocols.providers.writing.errors import write_error
from wiretape_protocols.providers.writing.mcp import write_mcp_result
from wiretape_protocols.providers.writing.wire import Wire
from wiretape_protocols.wire.urls import parse_url

__all__ = ["Wire", "write_answer", "write_error", "write_mcp_result"]

_WRITERS: dict[str, Callable[[Answer], Wire]] = {
    "openai-chat": openai_chat.write,
    "openai-responses": openai_responses.write,
    "anthropic": anthropic.write,
    "gemini": gemini.write,
    "bedrock-converse": bedrock_converse.write,
    "ollama": ollama.write,
}


def write_answer(prompt: Prompt, url: str, parts: Sequence[Part], token: str) -> Wire:
    """Text and tool calls, streamed if the prompt asks for that. `token` is hex, and ids are made of it."""
    said = tuple(part for part in parts if part.kind in (PartKind.TEXT, PartKind.TOOL_CALL))
    return _WRITERS[prompt.dialect](Answer(prompt, parse_url(url), said, token))
