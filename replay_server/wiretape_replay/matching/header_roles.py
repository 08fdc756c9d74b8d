"""What a request's headers mean to a match, by their names.

No list of the headers that change an answer can be complete, so there are three sorts. One that **counts** is part of
the request's `Target`. One that is **incidental** describes the client or the transport. Every other is in doubt, and
`HeaderChoice` lets it decide among steps that are otherwise equal.
"""

from functools import lru_cache

from wiretape_protocols.patterns import regex
from wiretape_protocols.providers import PROVIDERS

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

FILTERABLE = frozenset(name for name in COUNTING_HEADERS if not name.startswith(("range", "if-", "last-", "sec-")))
"""Those that a cassette may have had filtered out. The others ask for another part, and nobody hides them."""

_NAMES_A_TARGET = regex(
    r"(?:^|[-_])(?:v?models?|llm|engine|provider|function-name|deployment|target|guardrail\w*|inference-component)(?:[-_]|$)"
)
_NAMES_A_VERSION = regex(r".[-_]version$|apiversion$|^revision$")
_CARRIES_AN_ARGUMENT = regex(
    r"(?:^|[-_])(?:args?|arguments?|action|operation|invocation-type|custom-attributes|copy-source(?:-\w+)?"
    r"|respond-with|(?:return|response|output)-format|upsert)$"
    r"|^(?:prefer|depth|destination|overwrite|(?:accept|content)-profile|x-http-method|x-method-override"
    r"|x-amz-(?:acl|log-type|storage-class|tagging)|x-ms-(?:range|blob-type))$"
)

TRANSPORT = frozenset(
    "host connection keep-alive proxy-connection proxy-authorization te trailer transfer-encoding upgrade expect "  # noqa: SIM905
    "content-length content-encoding accept-encoding http2-settings".split()
)
"""These never matter, whatever `Vary` says: a body is decoded, and a replay has its own connections."""

_DESCRIBES_THE_CLIENT = regex(
    r"^(?:user-agent|x-user-agent|referer|origin|accept-charset|dnt|via"
    r"|priority|forwarded|originator|x-app|x-requested-with|mcp-protocol-version|upgrade-insecure-requests)$"
    r"|^(?:sec-|x-stainless-|x-fern-|x-real-ip|x-goog-api-client|ai-o11y-|x-vercel-|x-wiretape-)"
    r"|^x-forwarded-(?:for|proto|port|scheme|server)"
    r"|(?:^|[-_])(?:user-?agent|telemetry|sdk)(?:[-_]|$)"
    r"|(?:^|[-_])(?:client|app|application|cli|lib|library|package|runtime|agent|os|browser|build|editor|plugin"
    r"|extension|node|python|lang|language|bindings|vscode)[-_](?:info|name|version)$"
)
_NEW_IN_EACH_REQUEST = regex(
    r"^(?:traceparent|tracestate|baggage|b3|newrelic|date|digest|content-(?:md5|digest)|signature-input|dpop)$"
    r"|^(?:x-b3-|x-datadog-|uber-trace-id|sentry-trace|langsmith-|grpc-(?:timeout|trace-bin|encoding|accept-encoding)"
    r"|x-amz-(?:content-sha256|checksum-|decoded-content-length|trailer)|x-cloud-trace-context)"
    r"|(?:^|[-_])(?:(?:request|trace|span|correlation|invocation)[-_]?id|idempotency(?:[-_](?:key|token))?|nonce"
    r"|timestamp|(?:amz|ms|goog)-date|timeout(?:[-_]ms)?|deadline|retry[-_](?:count|attempt|num))$"
)
_NAMES_THE_CALLER = regex(r"tenant|account|project|org(?:ani[sz]ation)?(?:[-_]|$)|workspace|customer|team|shop|behalf")
# Whatever else the name holds, as `x-sdk-region` and `x-as-of-timestamp` do. Browsers name the device's model.
_CHOOSES_THE_DATA = regex(
    r"(?!sec-).*[-_](?:as-of|since|until"
    r"|(?:model|region|locale|tenant|account|project|org|workspace)(?:[-_](?:id|name|version))?$)"
)


@lru_cache(maxsize=1024)
def is_incidental(name: str) -> bool:
    if _CHOOSES_THE_DATA.match(name):
        return False
    return bool(_DESCRIBES_THE_CLIENT.search(name) or _NEW_IN_EACH_REQUEST.search(name))


@lru_cache(maxsize=1024)
def counts_by_its_name(name: str) -> bool:
    """Whether it names a model, a deployment, a target or an API's version, or carries the call's argument."""
    patterns = (_NAMES_A_TARGET, _NAMES_A_VERSION, _CARRIES_AN_ARGUMENT)
    return not is_incidental(name) and any(pattern.search(name) for pattern in patterns)


def names_the_caller(name: str) -> bool:
    """Its value was given out once, however random it looks, and is never made anew for a run."""
    return bool(_NAMES_THE_CALLER.search(name))
