"""What counts in a request apart from its body."""

import re
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from wiretape_protocols.patterns import regex
from wiretape_protocols.providers import PROVIDERS
from wiretape_protocols.wire.framing import is_websocket
from wiretape_protocols.wire.headers import Headers, header
from wiretape_protocols.wire.urls import parse_url
from wiretape_store.redaction import placeholders
from wiretape_store.redaction.credentials import DOUBTFUL_PARAMETERS, PLACEHOLDER, is_credential_header

# Headers that change the answer. All others describe the client, the transport or the caller.
COUNTING_HEADERS = frozenset(
    {
        *(name for provider in PROVIDERS for name in provider.counting_headers),
        "x-amz-target",
        "x-amz-copy-source",
        "x-goog-upload-command",
        "x-goog-upload-offset",
        "x-http-method-override",
        "x-github-api-version",
        "soapaction",
        "sec-websocket-protocol",
        "range",
        "content-range",
        "if-range",
        "if-match",
        "if-none-match",
        "if-modified-since",
        "if-unmodified-since",
        "last-event-id",
    }
)
_UNORDERED_LISTS = frozenset({"anthropic-beta", "openai-beta"})

# The rest of a presigned URL: it changes with every signature and says nothing about the answer.
_SIGNING = regex(r"x-(?:amz|goog)-(?:date|expires|algorithm|signedheaders)|expires|se|st|skt|ske")
_OAUTH_SIGNING = frozenset({"oauth_nonce", "oauth_timestamp", "oauth_signature"})
# `Accept` counts only when it asks for some other format, since SDKs differ in how they ask for these.
_ANY_SDK = regex(r"\*|application/(?:json|x-ndjson|vnd\.amazon\.eventstream|grpc)|text/event-stream")
_ESCAPE = regex(r"%[0-9a-fA-F]{2}")


class Target(NamedTuple):
    """The method, the URL and the headers that count, in one spelling. Steps are indexed by it."""

    method: str
    origin: str
    path: str
    query: tuple[tuple[str, str], ...]
    headers: tuple[tuple[str, str], ...]

    def as_value(self) -> dict[str, Any]:
        """For finding a difference in."""
        query: dict[str, list[str]] = {}
        for name, value in self.query:
            query.setdefault(name, []).append(value)
        single = {name: values[0] if len(values) == 1 else values for name, values in query.items()}
        return {"query": single, "header": dict(self.headers)}


def target_of(method: str, url: str, headers: Headers, counting: frozenset[str]) -> Target:
    """The URL and headers are redacted already."""
    parts = parse_url(url)
    query = parse_qsl(parts.query[1:], keep_blank_values=True, errors="surrogateescape")
    if any(value == PLACEHOLDER for _, value in query):
        query = [pair for pair in query if _counts(*pair)]
    query = without_oauth_signing(query)
    query.sort(key=lambda pair: pair[0])  # The values of one name keep their order.
    values: dict[str, list[str]] = {}
    for name, value in headers:
        if (name := name.lower()) in counting and not is_credential_header(name):
            values.setdefault(name, []).append(value)
        elif "redacted" in value and name not in ("referer", "user-agent"):  # It says who is asking.
            for match in placeholders.ANY.finditer(value.encode()):
                if match[2]:
                    values.setdefault(name, []).append(match[0].decode())
    if (accept := header(headers, "accept")) and "accept" not in counting and not _ANY_SDK.search(accept):
        values["accept"] = [accept]
    if is_websocket(headers):
        values["upgrade"] = ["websocket"]
    counted = tuple(sorted((name, _joined(name, found)) for name, found in values.items()))
    path = _ESCAPE.sub(_one_spelling, parts.path)
    path = placeholders.for_matching(path.encode()).decode()
    return Target(method, f"{parts.scheme}://{parts.authority}", path, tuple(query), counted)


def without_oauth_signing(fields: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """OAuth 1 signs each request anew, and may put the result in the query or in a form (RFC 5849, 3.5)."""
    is_signed = any(name == "oauth_signature" for name, _ in fields)
    return [field for field in fields if field[0] not in _OAUTH_SIGNING] if is_signed else fields


def _one_spelling(escape: re.Match[str]) -> str:
    """SDKs differ on whether they escape the colon in a model's name. An escaped slash is not a slash."""
    char = chr(int(escape[0][1:], 16))
    return char if char.isascii() and (char.isalnum() or char in "-_~:@") else escape[0].upper()


def _counts(name: str, value: str) -> bool:
    """In a URL with a credential. A `key` may be something else, so its presence counts, if not its value."""
    return name.lower() in DOUBTFUL_PARAMETERS or (value != PLACEHOLDER and not _SIGNING.fullmatch(name.lower()))


def _joined(name: str, values: list[str]) -> str:
    if name in _UNORDERED_LISTS:
        return ",".join(sorted({item.strip() for value in values for item in value.split(",")}))
    return ", ".join(values)
