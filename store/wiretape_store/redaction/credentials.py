"""Credentials in headers, URLs and command lines. These stay out of a run at every redaction level."""

import re
from collections.abc import Callable
from functools import lru_cache
from urllib.parse import quote, unquote_plus

from wiretape_protocols.patterns import regex

PLACEHOLDER = "[redacted:credential]"
URL_PLACEHOLDER = "%5Bredacted%3Acredential%5D"

type OnSecret = Callable[[str], object]
"""Is told each value that is taken out."""

# Vendors invent a header each, so most are known by their last word: x-api-key, api-key,
# x-goog-api-key, xi-api-key, x-amz-security-token, ocp-apim-subscription-key, cf-access-client-secret.
_HEADER = (
    r"(?:[\w-]*[-_])?(?:authorization|authentication|auth|cookie2?|(?:api|access|secret)?key|(?:api|auth)?token"
    r"|secret|password|passphrase|credentials?|signature|jwt|assertion|pat|vk|honeycomb-team)"
)
# These end like a credential and name a thing: a page, a partition, a retry.
_NOT_A_CREDENTIAL = regex(
    r"(?:page|paging|continuation|next|cursor|sync|idempotency|partition|cache|surrogate|routing|websocket"
    r"|rate[-_]?limit|public|object|row|sort)[-_]?(?:key|token)$|^access-control-"
)
_URL_HEADERS = frozenset({"location", "content-location", "referer", "link", "operation-location", "refresh"})

_PARAMETER = regex(
    r"(?:.*[-_.])?(?:api[-_]?key|api[-_]?token|(?:access|auth|refresh|id|session|security|private)[-_]?token"
    r"|(?:access|secret|subscription|app)[-_]?key(?:[-_]?id)?|secret|password|passwd|credentials?|assertion)"
    r"|x-(?:amz|goog|oss)-signature|awsaccess_?key_?id|google_?access_?id|.*apikey|clientsecret|authorization|jwt"
)
# `?key=` is a Google API key at one host and a cache key at the next, so the value decides. One that could
# be either is kept out of the run and still counts in matching, by a tag.
DOUBTFUL_PARAMETERS = frozenset({"key", "token", "sig", "signature", "auth", "appid"})
_LONG = regex(r"(?=.{16}|.*\d)[\w.~+/=: -]{12,}")
_NAMES_A_THING = regex(r"(?:^|[-_/:. ])[a-z]{3,}(?:[-_/:. ]|$)|^0x[0-9a-fA-F]+$|^\w{8}(?:-\w{4}){3}-\w{12}$")
_NAMES_A_SECRET = regex(r"(?i)secret|key|token|auth|pass|cred|sig|^(?:AIza|sk[-_])")
_FILE_NAME = regex(r"[\w /-]+(?:\.[a-z][a-z0-9]{1,6})+")

_PAIR = regex(r"(?<=[?&#;])([\w.%-]+)=([^&#\s\"'<>]+)")
_USERINFO = regex(r"(?<=://)([^/?#\s:@\"'\\]*:)?([^/?#\s\"'\\]+)(?=@)")
_COOKIE = regex(r"(^|;\s*)([^=;]*=)?([^;]+)")
_PLAIN_COOKIE = regex(
    r"(?i)(?:.*[_.-])?(?:(?:user|account|org|tenant|device|anonymous)_?id|tz|time_?zone|locale|lang\w*|theme|email)="
)
_SCHEME = regex(r"(?i)(?:bearer|basic|token|key|api-?key|digest|negotiate|aws4-hmac-sha256) +")
_SUBPROTOCOL_KEY = regex(r"(?i)((?:api-?key|token|bearer)(?:\.|, *))([^,\s]+)")
_HEADER_IN_TEXT = regex(rf"(?i)((?:^|[\"'=]|-H\s*){_HEADER}):(\s*)([^\"'\r\n]+)")
_SECRET_OPTION = r"(?:--(?:[\w-]+-)?(?:key|apikey|token|secret|password|bearer|cookie))"
_OPTION_IN_TEXT = regex(
    rf"(?i)((?:^|\s)(?:{_SECRET_OPTION}[= ]|\w*(?:_KEY|TOKEN|SECRET|PASSWORD)=)[\"']?)([^\s\"'$-][^\s\"']*)"
)
_LOGIN_IN_TEXT = regex(r"((?:^|\s)(?:-[uU]\s*|--(?:proxy-)?user[= ])[\"']?[^\s:\"']*:)([^\s\"']+)")
_COOKIE_IN_TEXT = regex(r"((?:^|\s)-b\s*[\"']?)([\w-]+=[^\"']+)")


@lru_cache(maxsize=1024)
def is_credential_header(name: str) -> bool:
    name = name.lower()
    return bool(re.fullmatch(_HEADER, name)) and not _NOT_A_CREDENTIAL.search(name)


def clean_header(name: str, value: str, found: OnSecret, disguise: OnSecret | None = None) -> str:
    lower = name.lower()
    if lower in _URL_HEADERS:
        return clean_url(value, found, disguise)
    if lower == "sec-websocket-protocol":  # Browsers cannot set headers, so realtime APIs take the key here.
        return _SUBPROTOCOL_KEY.sub(lambda match: match[1] + _take(match[2], found), value)
    if not value or not is_credential_header(lower):
        return value
    if lower.endswith(("cookie", "cookie2")):
        # Names and attributes stay, so that a client's cookie jar behaves as it did.
        return _COOKIE.sub(
            lambda match: match[0] if match[0].endswith("=") and not match[2] else _cookie(match, found),
            value,
            count=1 if lower.startswith("set-") else 0,
        )
    scheme = match[0] if (match := _SCHEME.match(value)) else ""
    return scheme + _take(value[len(scheme) :], found)


def clean_url(text: str, found: OnSecret, disguise: OnSecret | None = None) -> str:
    """Works on any text that holds URLs. `disguise` gives the placeholder for a value that is in doubt."""

    def parameter(match: re.Match[str]) -> str:
        name, value = unquote_plus(match[1]), unquote_plus(match[2])
        if name.lower() not in DOUBTFUL_PARAMETERS:
            if not _PARAMETER.fullmatch(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()):
                return match[0]
        elif value.startswith("[redacted:") or not (_LONG.fullmatch(value) or ".googleapis.com" in text):
            return match[0]
        elif _NAMES_A_THING.search(value) and not _NAMES_A_SECRET.search(value) and ".googleapis.com" not in text:
            if _FILE_NAME.fullmatch(value):
                return match[0]
            if disguise:
                return f"{match[1]}={quote(str(disguise(value)), safe='')}"
        _take(value, found)
        return f"{match[1]}={URL_PLACEHOLDER}"

    def login(match: re.Match[str]) -> str:
        _take(unquote_plus(match[2]), found)
        return (match[1] or "") + URL_PLACEHOLDER

    return _PAIR.sub(parameter, _USERINFO.sub(login, text) if "@" in text else text)


def clean_command(command: list[str], found: OnSecret, disguise: OnSecret | None = None) -> list[str]:
    """An argument may be a whole script, as after `sh -c`, so each is searched as text."""

    def header(match: re.Match[str]) -> str:
        name = re.split(r"[\"'=\s]|^-H", match[1])[-1]
        if "$" in match[3]:
            return match[0]
        return f"{match[1]}:{match[2]}{clean_header(name, match[3], found)}"

    cleaned = []
    for before, argument in zip(["", *command], command, strict=False):
        lead = f"{before} " if re.fullmatch(r"--?[\w-]+", before) else ""
        text = lead + _HEADER_IN_TEXT.sub(header, clean_url(argument, found, disguise))
        for pattern in (_OPTION_IN_TEXT, _LOGIN_IN_TEXT):
            text = pattern.sub(lambda match: match[1] + _take(match[2], found), text)
        text = _COOKIE_IN_TEXT.sub(lambda match: match[1] + clean_header("cookie", match[2], found), text)
        cleaned.append(text[len(lead) :])
    return cleaned


def _cookie(match: re.Match[str], found: OnSecret) -> str:
    plain = _PLAIN_COOKIE.fullmatch(match[2] or "")  # Its value is not to be hunted down elsewhere.
    return match[1] + (match[2] or "") + _take(match[3][:8] if plain and match[3] != PLACEHOLDER else match[3], found)


def _take(value: str, found: OnSecret) -> str:
    if value != PLACEHOLDER:
        found(value)
    return PLACEHOLDER
