"""Headers, cookies and URLs, whether they were sent or a tool has printed them."""

from collections.abc import Iterator
from functools import lru_cache

from wiretape_protocols.patterns import regex
from wiretape_store.redaction.rules.names import is_credential_header
from wiretape_store.redaction.rules.rulebook import Hit, Verdict
from wiretape_store.redaction.rules.second import values
from wiretape_store.redaction.rules.second.names import Says, says, verdict_on_doubtful, words_of
from wiretape_store.redaction.rules.second.vendors import is_vendors_key

_MAY_BE_A_CREDENTIAL = ("-bin", "pass", "pwd", "passwd")
# Any other `…-key` may name a project, a document or a tenant.
_KEY_OF_THE_CALLER = regex(
    r"(?:^|^x[-_]|api|secret|access|auth|private|master|admin|subscription|app|application|client|consumer|customer|user"
    r"|virtual|functions|license|licence|service|account|developer|insert|query|ingest(?:ion)?|write|sdk|session|security"
    r"|encryption|signing|clickhouse|postmark|mashape|portkey|litellm|openai|anthropic|prodia|fal|bfl)[-_]?key$"
)


@lru_cache(maxsize=1024)
def _header_says(name: str) -> Says:
    if not is_credential_header(name):
        return says(name) if name.endswith(_MAY_BE_A_CREDENTIAL) else Says.NOTHING
    if name.endswith("key"):
        return Says.KEY if _KEY_OF_THE_CALLER.search(name) else Says.PERHAPS
    return (
        Says.PERHAPS
        if name.endswith("token") and not name.endswith("-amz-security-token") and not says(name)
        else Says.KEY
    )


def verdict_on_header(name: str, value: str) -> Verdict:
    """One that is in doubt gets a tag whatever its value, since only by that does it count in matching."""
    if not (said := _header_says(name)):
        return Verdict.ORDINARY
    raw = value.encode("latin-1", "replace")
    return Verdict.CREDENTIAL if said >= Says.SECRET or is_vendors_key(raw) else values.as_a_guess(raw)


_SESSION_COOKIE = regex(
    r"(?i)sess|sid(?![a-z])|token|auth(?!or(?!iz))|jwt|[cx]srf|remember|secret|login|logged|ticket|passw|key|cred|clearance"
    r"|^__(?:host|secure)-|identity"
)
_PREFERENCE = regex(
    r"(?i)tz|time_?zone|locale|lang|theme|currency|country|region|mode|view|layout|sort|consent|page|path|url|tab|variant"
)
_PLAIN_VALUE = regex(rb"(?i)(?:/|%2F)[\w%/.-]*|true|false|[a-z]{2}[-_][a-z]{2}")
_CHOOSES_A_TENANT = regex(
    r"(?i)(?:(?:current|(?:last_?)?active|selected)[_-]?)?(?:tenant|org(?:ani[sz]ation)?|workspace|project|team|shop|store)"
    r"(?:[_-]?(?:id|slug|name))?"
)


def is_plain_cookie(name: str, value: bytes) -> bool:
    """A preference, a place or a tenant, which a client may read and which may change an answer."""
    if _CHOOSES_A_TENANT.fullmatch(name):
        return bool(values.UUID.fullmatch(value)) or not values.is_token(value, 16)
    if _SESSION_COOKIE.search(name) or values.is_token(value, 10):
        return False
    return bool(_PLAIN_VALUE.fullmatch(value) or (_PREFERENCE.search(name) and len(value) <= 200))


def is_session_cookie(name: str, value: bytes) -> bool:
    return bool(_SESSION_COOKIE.search(name)) and not (
        values.stands_for_a_value(value) or _PLAIN_VALUE.fullmatch(value)
    )


_SIGNS_A_URL = regex(r"(?i)x-(?:amz|goog|oss)-(?:signature|credential)|(?:aws|oss)access_?key_?id|google_?access_?id")
_IS_SIGNED = regex(r"(?i)[?&](?:sv|awsaccesskeyid|googleaccessid|key-pair-id|ossaccesskeyid)=")
# Hosts at which `key`, `token`, `appid` or `code` is documented to be the API key.
_TAKES_ITS_KEY_SO = {
    "key": regex(
        r"\.googleapis\.com|(?:weatherapi|trello|pixabay|opencagedata|mapquestapi|steampowered|tomtom|locationiq|maptiler"
        r"|visualcrossing|graphhopper|tenor|amap)\.com/|weatherbit\.io/|virtualearth\.net/"
    ),
    "token": regex(r"(?:apify|trello|iexapis|tiingo|diffbot|crawlbase)\.com/|(?:finnhub|ipinfo|browserless)\.io/"),
    "appid": regex(r"openweathermap\.org/|wolframalpha\.com/"),
    "code": regex(r"\.azurewebsites\.net/"),
    "auth": regex(r"firebaseio\.com/|firebasedatabase\.app/"),
}
_ONLY_IN_A_URL = frozenset({"sig", "signature", "hmac", "appid", "code", "ticket", "jsessionid", "phpsessid"})


def verdict_on_parameter(name: str, value: bytes, url: str) -> Verdict:
    said, name = says(name), name.lower()
    if not (said or name in _ONLY_IN_A_URL or "signature" in name or "credential" in name or "accessid" in name):
        return Verdict.ORDINARY
    if _SIGNS_A_URL.fullmatch(name):
        return Verdict.CREDENTIAL
    if value.startswith(b"[redacted:"):
        return Verdict.ORDINARY
    if said >= Says.KEY:
        return Verdict.ORDINARY if values.is_switch(value) else Verdict.CREDENTIAL
    if is_vendors_key(value) or (name in ("sig", "signature") and _IS_SIGNED.search(url)):
        return Verdict.CREDENTIAL
    host = _TAKES_ITS_KEY_SO.get(name)
    if host and host.search(url[: url.find("?") + 1].replace("?", "/")[:300]) and _could_be_a_key(value):
        return Verdict.CREDENTIAL
    if said is Says.BARE_KEY or name in _ONLY_IN_A_URL:
        said = Says.PERHAPS
    verdict = verdict_on_doubtful(said, value.replace(b" ", b"+")) if said else Verdict.ORDINARY
    # An OAuth code comes with a state, and a signature of the request with a time.
    is_plain = name == "sig" or (name == "code" and "state=" in url) or (name == "signature" and "timestamp=" in url)
    return Verdict.CREDENTIAL if verdict and is_plain else verdict


def _could_be_a_key(value: bytes) -> bool:
    """Or a dummy for one. Even these hosts have other uses for the name."""
    return b"/" not in value or values.looks_random(value)


# URLs that are themselves the credential. The group is the part that is.
SECRET_PATHS = (
    r"hooks\.slack(?:-gov)?\.com/(?:services|triggers|workflows|actions|commands)/(?:\w+/){2,3}",
    r"discord(?:app)?\.com/api/(?:v\d+/)?webhooks/\d+/",
    r"office(?:365)?\.com/webhook\w*/[\w@-]+/IncomingWebhook/",
    r"hooks\.zapier\.com/hooks/\w+/\d+/|events(?:\.eu)?\.pagerduty\.com/integration/",
    r"api\.telegram\.org/(?:file/)?bot",
    r"maker\.ifttt\.com/trigger/[\w/-]+/with/key/",
    r"\.alchemy(?:api)?\.(?:com|io)/(?:nft/)?v\d/|\.infura\.io/(?:ws/)?v3/|\.quiknode\.pro/",
    r"exchangerate-api\.com/v6/|pirateweather\.net/forecast/",
)
MAY_HOLD_A_SECRET = (
    r"hook|mcp|/sse|key|token|secret|reset|magic|/bot|alchemy|infura|quiknode|ping|pagerduty|exchangerate|pirateweather"
)
_HINT = regex(MAY_HOLD_A_SECRET.encode())
_SECRET_PATH = regex(rf"(?:{'|'.join(SECRET_PATHS)})([\w:-]*)".encode())
_URL = regex(rb"://([^/\s?#\"'<>]{0,255}+)((?:/[\w.~:@%=+-]*+){1,24}+)")
_IS_CAPABILITY = regex(
    rb"(?<![a-z])(?:mcp|sse|ping|hc-ping|(?:web)?hook)(?![a-z])|(?<![a-z])hooks[./]|/webhooks/(?!.*\?)"
)
_NAMES_THE_NEXT = regex(rb"(?:api[-_]?)?key|token|secret|reset(?:[-_]password)?|password[-_]reset|magic(?:[-_]link)?")
_LISTS_IDS = regex(rb"(?!hooks\Z)[a-z_-]{3,}s|session|message|blob|tree|commit|raw|task|run|job")
_SEGMENT = regex(rb"[^/]+")


def secrets_in_paths(text: bytes) -> Iterator[Hit]:
    """A webhook's or an MCP server's key. At a host that is not known, it could as well be an id."""
    if not _HINT.search(text):
        return
    for url in _URL.finditer(text):
        if (known := _SECRET_PATH.search(text, url.start(), url.end())) and known.start() < url.end(1):
            yield from [Hit(*known.span(1), Verdict.CREDENTIAL)] if known[1] else []
            continue
        is_capability, before = _IS_CAPABILITY.search(url[0]), b""
        for segment in _SEGMENT.finditer(text, *url.span(2)):
            value = segment[0]
            is_placed = _NAMES_THE_NEXT.fullmatch(before) or (is_capability and not _LISTS_IDS.fullmatch(before))
            if is_placed and b"." not in value and b"%5B" not in value and values.is_token(value, 20):
                yield Hit(*segment.span(), Verdict.CREDENTIAL if is_vendors_key(value) else Verdict.PRIVATE)
            before = value


_PLAINLY_NAMED = regex(
    r"(?:set_)?cookie|(?:proxy_)?authorization|x_\w+_token|\w*(?:sessionid|sessid)|\w+_(?:sid|session)|\w*[cx]srf_?token"
)


def plainly_names_a_credential(name: str) -> bool:
    """For the `name` beside a `value`, as in a list of headers, cookies or variables."""
    words = words_of(name)
    is_variable = name.isupper() and words.endswith(("_token", "_secret", "_pass")) and says(name)
    return bool(is_variable or (_PLAINLY_NAMED.fullmatch(words) and (says(name) or not words.endswith("token"))))
