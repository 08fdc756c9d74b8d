"""Errors as each provider words them. SDKs choose their exception, and whether to retry, by the status or the name."""

from collections.abc import Callable
from typing import NamedTuple

from wiretape_protocols.providers.writing.wire import Wire, document


class _Names(NamedTuple):
    openai: str
    anthropic: str
    google: str
    aws: str


# A status that has no row takes that of 400 or 500.
_NAMES = {
    400: _Names("invalid_request_error", "invalid_request_error", "INVALID_ARGUMENT", "ValidationException"),
    401: _Names("invalid_request_error", "authentication_error", "UNAUTHENTICATED", "UnrecognizedClientException"),
    403: _Names("invalid_request_error", "permission_error", "PERMISSION_DENIED", "AccessDeniedException"),
    404: _Names("invalid_request_error", "not_found_error", "NOT_FOUND", "ResourceNotFoundException"),
    429: _Names("requests", "rate_limit_error", "RESOURCE_EXHAUSTED", "ThrottlingException"),
    500: _Names("server_error", "api_error", "INTERNAL", "InternalServerException"),
    503: _Names("server_error", "api_error", "UNAVAILABLE", "ServiceUnavailableException"),
    504: _Names("server_error", "timeout_error", "DEADLINE_EXCEEDED", "InternalServerException"),
    529: _Names("server_error", "overloaded_error", "UNAVAILABLE", "ServiceUnavailableException"),
}


def _openai(status: int, names: _Names, message: str) -> Wire:
    code = "rate_limit_exceeded" if status == 429 else None
    return document({"error": {"message": message, "type": names.openai, "param": None, "code": code}}, status)


def _anthropic(status: int, names: _Names, message: str) -> Wire:
    # Bedrock serves this dialect too, and boto3 reads the header and the outer message.
    body = {"type": "error", "error": {"type": names.anthropic, "message": message}, "message": message}
    return document(body, status, (("x-amzn-errortype", names.aws),))


def _google(status: int, names: _Names, message: str) -> Wire:
    return document({"error": {"code": status, "message": message, "status": names.google}}, status)


def _aws(status: int, names: _Names, message: str) -> Wire:
    return document({"message": message}, status, (("x-amzn-errortype", names.aws),))


def _plain(status: int, names: _Names, message: str) -> Wire:
    return document({"error": message}, status)


_FORMS: dict[str | None, Callable[[int, _Names, str], Wire]] = {
    "openai-chat": _openai,
    "openai-responses": _openai,
    "anthropic": _anthropic,
    "gemini": _google,
    "bedrock-converse": _aws,
    "ollama": _plain,
    None: _plain,
}


def write_error(dialect: str | None, status: int, message: str) -> Wire:
    names = _NAMES.get(status) or _NAMES[500 if status >= 500 else 400]
    return _FORMS[dialect](status, names, message)
