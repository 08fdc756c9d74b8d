"""What counts in a request apart from its body."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from wiretape_protocols.patterns import regex
from wiretape_protocols.wire.framing import is_websocket
from wiretape_protocols.wire.headers import Headers, header, media_type
from wiretape_protocols.wire.urls import parse_url
from wiretape_replay.matching.header_roles import TRANSPORT
from wiretape_store.redaction import placeholders
from wiretape_store.redaction.credentials import PLACEHOLDER
from wiretape_store.redaction.rules.names import DOUBTFUL_PARAMETERS, is_credential_header

type OtherHeaders = Mapping[str, str]
"""The headers that are no part of a `Target`, redacted. Each cookie is one, and so are the credentials in the URL."""

IN_THE_URL = "the URL"

_UNORDERED_LISTS = frozenset({"anthropic-beta", "openai-beta"})

# For each kind of presigned URL: the parameters that show it to be one, and those that change with each signature.
_PRESIGNED = (
    ({"x-amz-signature"}, {"x-amz-date", "x-amz-expires", "x-amz-algorithm", "x-amz-signedheaders"}),
    ({"x-goog-signature"}, {"x-goog-date", "x-goog-expires", "x-goog-algorithm", "x-goog-signedheaders"}),
    ({"x-oss-signature"}, {"x-oss-date", "x-oss-expires"}),
    ({"sig", "sv"}, {"se", "st", "skt", "ske"}),
    *(
        ({"signature", key}, {"expires"})
        for key in ("awsaccesskeyid", "googleaccessid", "key-pair-id", "ossaccesskeyid")
    ),
)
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


def target_of(method: str, url: str, headers: Headers, counts: Callable[[str], bool]) -> Target:
    """The URL and headers are redacted already. `counts` takes a header's name in lower case."""
    parts = parse_url(url)
    query = parse_qsl(placeholders.without_numbers(parts.query[1:]), keep_blank_values=True, errors="surrogateescape")
    if "redacted" in url:
        query = _without_credentials(query)
    query = without_oauth_signing(query)
    query.sort(key=lambda pair: pair[0])  # The values of one name keep their order.
    values: dict[str, list[str]] = {}
    for name, value in headers:
        if counts(name := name.lower()) and not is_credential_header(name):
            values.setdefault(name, []).append(placeholders.without_numbers(value))
        elif "redacted" in value and name not in ("referer", "user-agent"):  # It says who is asking.
            for match in placeholders.ANY.finditer(value.encode()):
                if match[2]:
                    values.setdefault(name, []).append(placeholders.without_numbers(match[0].decode()))
    if (accept := header(headers, "accept")) and not counts("accept") and not _ANY_SDK.search(accept):
        values["accept"] = [accept]
    if is_websocket(headers):
        values["upgrade"] = ["websocket"]
    counted = tuple(sorted((name, _joined(name, found)) for name, found in values.items()))
    path = _ESCAPE.sub(_one_spelling, parts.path)
    path = placeholders.for_matching(path.encode()).decode()
    return Target(method, f"{parts.scheme}://{parts.authority}", path, tuple(query), counted)


def other_headers(url: str, headers: Headers, target: Target) -> OtherHeaders:
    left_out = TRANSPORT.union(name for name, _ in target.headers)
    found: dict[str, str] = {}
    for name, value in _comparable(headers):
        if name not in left_out:
            found[name] = f"{found[name]}, {value}" if name in found else value
    if "redacted" in url:
        found[IN_THE_URL] = " ".join(
            match[0].decode() for match in placeholders.ANY.finditer(url.encode()) if not match[2]
        )
    return found


def _comparable(headers: Headers) -> Iterator[tuple[str, str]]:
    """Each cookie comes by itself, since clients send them in any order."""
    for name, value in headers:
        if name.lower() == "cookie":
            yield from ((f"cookie {cookie.partition('=')[0].strip()}", cookie.strip()) for cookie in value.split(";"))
        elif name.lower() == "content-type":  # Without a multipart body's boundary.
            yield name.lower(), media_type(headers)
        else:
            yield name.lower(), value


def without_oauth_signing(fields: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """OAuth 1 signs each request anew, and may put the result in the query or in a form (RFC 5849, 3.5)."""
    is_signed = any(name == "oauth_signature" for name, _ in fields)
    return [field for field in fields if field[0] not in _OAUTH_SIGNING] if is_signed else fields


def _one_spelling(escape: re.Match[str]) -> str:
    """SDKs differ on whether they escape the colon in a model's name. An escaped slash is not a slash."""
    char = chr(int(escape[0][1:], 16))
    return char if char.isascii() and (char.isalnum() or char in "-_~:@") else escape[0].upper()


def _without_credentials(query: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """A `key` may be something else, so its presence counts, if not its value."""
    names = {name.lower() for name, _ in query}
    signing = set().union(*(changing for signs, changing in _PRESIGNED if signs <= names))
    return [
        (name, PLACEHOLDER if is_credential else value)
        for name, value in query
        if name.lower() not in signing
        and (not (is_credential := placeholders.is_credential(value)) or name.lower() in DOUBTFUL_PARAMETERS)
    ]


def _joined(name: str, values: list[str]) -> str:
    if name in _UNORDERED_LISTS:
        return ",".join(sorted({item.strip() for value in values for item in value.split(",")}))
    return ", ".join(values)
