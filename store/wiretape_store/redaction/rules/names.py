"""The names under which a head may carry a credential. Every version of the rules builds on these, so they stay."""

import re
from functools import lru_cache

from wiretape_protocols.patterns import regex

# Vendors invent a header each, so most are known by their last word: x-api-key, api-key,
# x-goog-api-key, xi-api-key, x-amz-security-token, ocp-apim-subscription-key, cf-access-client-secret.
CREDENTIAL_HEADER = (
    r"(?:[\w-]*[-_])?(?:authorization|authentication|auth|cookie2?|(?:api|access|secret)?key|(?:api|auth)?token"
    r"|secret|password|passphrase|credentials?|signature|jwt|assertion|pat|vk|honeycomb-team)"
)
# These end like a credential and name a thing: a page, a partition, a retry.
_NOT_A_CREDENTIAL = regex(
    r"(?:page|paging|continuation|next|cursor|sync|idempotency|partition|cache|surrogate|routing|websocket"
    r"|rate[-_]?limit|public|object|row|sort)[-_]?(?:key|token)$|^access-control-"
)
# `?key=` is a Google API key at one host and a cache key at the next, so the value decides.
DOUBTFUL_PARAMETERS = frozenset({"key", "token", "sig", "signature", "auth", "appid"})


@lru_cache(maxsize=1024)
def is_credential_header(name: str) -> bool:
    name = name.lower()
    return bool(re.fullmatch(CREDENTIAL_HEADER, name)) and not _NOT_A_CREDENTIAL.search(name)
