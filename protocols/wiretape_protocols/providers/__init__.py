"""The APIs through which agents call models: one module for each, and one row for each in `PROVIDERS`.

`provider` says what a module must give. `call` holds the values that all of them read and write, and `reading` and
`writing` the pieces that they share. The functions here choose the provider for a request.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from wiretape_protocols.providers.anthropic import Anthropic
from wiretape_protocols.providers.bedrock_converse import BedrockConverse
from wiretape_protocols.providers.call import Part, PartKind, Prompt
from wiretape_protocols.providers.gemini import Gemini
from wiretape_protocols.providers.ollama import Ollama
from wiretape_protocols.providers.openai_chat import OpenAIChat
from wiretape_protocols.providers.openai_responses import OpenAIResponses
from wiretape_protocols.providers.provider import Provider, RequestFields
from wiretape_protocols.providers.writing import Draft, WrittenResponse, document
from wiretape_protocols.wire.loose import Json, parse
from wiretape_protocols.wire.urls import Url, parse_url

PROVIDERS: tuple[Provider, ...] = (
    OpenAIChat(),
    OpenAIResponses(),
    Anthropic(),
    Gemini(),
    BedrockConverse(),
    Ollama(),
)

BY_DIALECT = {provider.dialect: provider for provider in PROVIDERS}

# A gateway passes one provider's fields on to another, so each of these applies to the calls of all.
TURNS_FIELDS = tuple(dict.fromkeys(provider.turns_field for provider in PROVIDERS))
VOLATILE_FIELDS = tuple(dict.fromkeys(path for provider in PROVIDERS for path in provider.volatile_fields))
STREAMED_FIELDS = tuple(dict.fromkeys(key for provider in PROVIDERS for key in provider.streamed_fields))

API_KEYS = tuple(dict.fromkeys(key for provider in PROVIDERS for key in provider.api_keys))

_MAX_PATH = 4096


class Endpoint(NamedTuple):
    """A URL at which a provider takes model calls."""

    provider: Provider
    path: str
    """Decoded, and without a final slash."""
    model: str
    """The model that the path names, or an empty string."""


@lru_cache(maxsize=256)
def endpoint_of(method: str, url: str) -> Endpoint | None:
    """The provider whose calls go to this URL. Only `Provider.recognises` can say that a request is such a call."""
    path = _path_of(url) if method == "POST" else ""
    for provider in PROVIDERS if path else ():
        if match := provider.call_path.search(path):
            return Endpoint(provider, path, match.groupdict().get("model") or "")
    return None


def is_model_request(method: str, url: str, request: RequestFields, turns: Sequence[Json]) -> bool:
    """Whether a request is a model call, or carries the body of one, as a count of its tokens does.

    `turns` holds the first turn and the last. For a message on a WebSocket, give the method and URL that opened it.
    """
    if endpoint := endpoint_of(method, url):
        return endpoint.provider.recognises(request, turns, endpoint.path)
    sibling = _sibling_of(url)
    return sibling is not None and sibling.provider.recognises_sibling(method, request, turns, sibling.path)


@lru_cache(maxsize=256)
def provider_at(url: Url) -> Provider | None:
    """The provider in whose form a request to this URL would hold a conversation."""
    endpoint = endpoint_of("POST", str(url)) or _sibling_of(str(url))
    return endpoint.provider if endpoint else None


def turns_field_at(url: Url) -> str:
    """The field in which a request to this URL would hold its conversation. For an unknown API, the commonest."""
    provider = provider_at(url)
    return provider.turns_field if provider else TURNS_FIELDS[0]


def first_and_last[T](turns: Sequence[T]) -> Sequence[T]:
    """The turns by which a call is recognised."""
    return (turns[0], turns[-1]) if len(turns) > 2 else turns


def ends_stream(data: bytes) -> bool:
    """Whether some provider's SDKs stop reading a stream at the event that has this data."""
    if isinstance(event := parse(data), dict):
        return any(provider.is_last_event(event) for provider in PROVIDERS)
    return any(data == provider.last_data for provider in PROVIDERS)


def write_answer(prompt: Prompt, url: str, parts: Sequence[Part], token: str) -> WrittenResponse:
    """Text and tool calls, streamed if the prompt asks for that. `token` is hex, and ids are made of it."""
    said = tuple(part for part in parts if part.kind in (PartKind.TEXT, PartKind.TOOL_CALL))
    return BY_DIALECT[prompt.dialect].write_answer(Draft(prompt, parse_url(url), said, token))


def write_error(dialect: str | None, status: int, message: str) -> WrittenResponse:
    """A refusal in a provider's form, or in a plain one for a request that is not a model call."""
    return BY_DIALECT[dialect].write_error(status, message) if dialect else document({"error": message}, status)


@lru_cache(maxsize=256)
def _sibling_of(url: str) -> Endpoint | None:
    path = _path_of(url)
    for provider in PROVIDERS:
        if provider.sibling_path and provider.sibling_path.search(path):
            return Endpoint(provider, path, "")
    return None


def _path_of(url: str) -> str:
    try:
        path = unquote(parse_url(url).path.partition("#")[0]).rstrip("/")
    except ValueError:
        return ""
    return path if len(path) <= _MAX_PATH else ""
