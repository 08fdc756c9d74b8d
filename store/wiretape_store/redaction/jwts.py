"""Stand-ins for JSON Web Tokens, for a client that reads the one it was given, as it may to learn when that expires."""

import base64
from typing import Any

import orjson

from wiretape_protocols.patterns import regex
from wiretape_protocols.wire.loose import Json, parse

IS_STAND_IN = regex(rb"\.eyJ[\w-]+\.redacted\b")

_JWT = regex(rb"(eyJ[\w-]+)\.(eyJ[\w-]+)\.[\w-]*")
_KEPT = (
    {"alg", "typ"},
    {"exp", "iat", "nbf", "auth_time", "iss", "aud", "scope", "scp", "token_use", "token_type", "typ"},
)
"""Of the header and of the claims, what says nothing of a person."""


def harmless_parts(token: bytes) -> list[Json] | None:
    """A token's header and claims, with all their keys but few of their values. None if it is no JWT."""
    if not (match := _JWT.fullmatch(token)):
        return None
    decoded = (parse(base64.urlsafe_b64decode(part + b"==")) for part in match.groups() if len(part) % 4 != 1)
    if len(parts := [part for part in decoded if isinstance(part, dict)]) < len(_KEPT):
        return None
    return [
        {key: value if key in kept else _blanked(value) for key, value in part.items()}
        for part, kept in zip(parts, _KEPT, strict=True)
    ]


def stand_in(parts: list[Json], placeholder: str) -> bytes:
    """A token that decodes, and that no one would accept. Its id sets it apart from the run's others."""
    header, claims = parts
    encoded = (base64.urlsafe_b64encode(orjson.dumps(part)) for part in (header, claims | {"jti": placeholder}))
    return b".".join(part.rstrip(b"=") for part in encoded) + b".redacted"


def _blanked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _blanked(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_blanked, value))
    return "redacted" if isinstance(value, str) else value if value is None or isinstance(value, bool) else 0
