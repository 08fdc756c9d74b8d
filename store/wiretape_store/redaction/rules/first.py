"""Version 1 of the rules. Runs of format 1 were redacted by it and are matched by it, so it must not change."""

import ipaddress
import re
from collections.abc import Sequence

from wiretape_protocols.patterns import regex
from wiretape_store.redaction.policy import Level
from wiretape_store.redaction.rules.names import DOUBTFUL_PARAMETERS, is_credential_header
from wiretape_store.redaction.rules.rulebook import Rulebook, Shape, Verdict, when

_VENDOR_KEYS = (
    r"sk-[\w-]{20,}",  # OpenAI, Anthropic, OpenRouter, DeepSeek, Langfuse and many that copy them
    r"[sr]k_(?:live|test|prod)_\w{16,}|whsec_[\w+/=]{24,}|[se]k_[0-9a-f]{32,}|sk_car_\w{16,}",
    r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}[\w-]|GOCSPX-[\w-]{20,}|AQ\.Ab[\w-]{30,}|1//0[\w-]{40,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}|ABSK[A-Za-z0-9]{60,}={0,2}|bedrock-api-key-[A-Za-z0-9+/]{40,}={0,2}",
    r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{22,}|glpat-[\w-]{20,}|npm_[A-Za-z0-9]{30,}|pypi-Ag[\w-]{40,}",
    r"xox[abeprs]-[\w-]{16,}|xapp-\d-[\w-]{20,}|SG\.[\w-]{16,}\.[\w-]{16,}|shp(?:at|ss|ca)_[0-9a-f]{32,}",
    r"(?:hf|gsk|r8|fw|ntn|pcsk|sbp|vck)_[A-Za-z0-9]{20,}[\w-]*|pcsk_\w{40,}|lsv2_(?:pt|sk)_\w{20,}|lin_api_\w{30,}",
    r"(?:xai|pplx|csk|tvly(?:-dev|-prod)?)-[A-Za-z0-9]{24,}|(?:nvapi|tgp_v1|jina|dop_v1)[-_][\w-]{32,}",
    r"dapi[0-9a-f]{32}|hvs\.[\w-]{24,}|AGE-SECRET-KEY-1[A-Z0-9]{50,}",
)

_BASE64_RUN = regex(rb"[\w+/-]{48}")
_CAPITALS = bytes(range(65, 91))
_WORDS = regex(rb"(?:[a-z]{1,14}[-_]){3,}[a-z]{1,14}|[A-Z]+(?:_[A-Z]+)+")


def _begins_a_word(text: bytes, start: int, end: int) -> bool:
    """Not the tail of `task-…`, nor a chance run inside a signature or an image."""
    before = text[max(0, start - 48) : start]
    in_base64 = _BASE64_RUN.fullmatch(before) and len(before) - len(before.translate(None, _CAPITALS)) >= 6
    return not (before[-1:].isalnum() or in_base64)


def _is_key(text: bytes, start: int, end: int) -> bool:
    return _begins_a_word(text, start, end) and not _WORDS.fullmatch(text, start, end)


def _is_token(text: bytes, start: int, end: int) -> bool:
    value = text[start:end]
    return not _WORDS.fullmatch(value) and not re.fullmatch(rb"[A-Z]?[a-z]{1,18}(?:[-/][a-z]{1,18})*", value)


def _is_setting(text: bytes, start: int, end: int) -> bool:
    """A value and not code: `password=args.password` and `api_key: SecretStr` stay."""
    value, lead = text[start:end], text[max(0, start - 4) : start]
    if text[end : end + 1] in (b"(", b"[") or re.fullmatch(rb"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+|[*.]+|[a-z_]+\d?", value):
        return bool(re.search(rb"[A-Z]=[\"']?\Z", lead) and value.isalnum() and text[end : end + 1] != b"(")
    mixed = re.search(rb"\d", value) and re.search(rb"[A-Za-z]", value)
    return bool(mixed or re.search(rb"[A-Z]=[\"']?\Z", lead)) and not _WORDS.fullmatch(value)


def _always(text: bytes, start: int, end: int) -> bool:
    return True


_FILE_ENDING = regex(rb"(?i)\.(?:png|jpe?g|gif|webp|svg|avif|ico|css|m?js|tsx?|json|tgz|ya?ml|service|patch|lock)\Z")


def _is_email(text: bytes, start: int, end: int) -> bool:
    name, _, domain = text[start:end].partition(b"@")
    version = re.match(rb"v?\d+\.\d", domain) or (
        len(name) == 1 and re.fullmatch(rb"\w\.(?:\w{4,}|[a-z][A-Z])", domain)
    )
    in_url = re.search(rb"://(?:[^\s/:@]*:(?:[^\s/]*@)?)?\Z", text[max(0, start - 80) : start])
    return not (version or in_url or name == b"git" or _FILE_ENDING.search(domain) or text[end : end + 1] == b"(")


# The issuers' prefixes, with the lengths that each gives out.
_CARD = regex(
    rb"4(?:\d{12}|\d{15}|\d{18})|(?:5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}|3[47]\d{13}"
    rb"|(?:6011|64[4-9]\d|65\d\d|62\d\d|35[2-8]\d)\d{12}|3(?:0[0-5]|[689]\d)\d{11}(?:\d\d)?"
)
_BEFORE_A_NUMBER = regex(rb"(?:\w|\w[-/]|\d[.,])\Z")
_AFTER_A_NUMBER = regex(rb"\w|-\w|\.\d")


def _stands_alone(text: bytes, start: int, end: int) -> bool:
    before = _BEFORE_A_NUMBER.search(text, max(0, start - 2), start)
    return not (before and not before[0].endswith(b",")) and not _AFTER_A_NUMBER.match(text, end)


def _is_card(text: bytes, start: int, end: int) -> bool:
    digits = text[start:end].translate(None, b" -")
    total = sum(sum(divmod((digit - 48) << place % 2, 10)) for place, digit in enumerate(reversed(digits)))
    spaced = b" " in text[start:end] and not (text[start - 1 : start].isdigit() or text[end : end + 1].isdigit())
    return total % 10 == 0 and bool(_CARD.fullmatch(digits)) and (spaced or _stands_alone(text, start, end))


def _is_phone(text: bytes, start: int, end: int) -> bool:
    value = text[start:end]
    decimal = re.fullmatch(rb"\+\d+\.\d+|\+\d{4}-\d\d-\d\d.*", value)
    return 8 <= len(re.sub(rb"\D", b"", value)) <= 15 and not decimal and _stands_alone(text, start, end)


def _is_address(text: bytes, start: int, end: int) -> bool:
    try:
        address = ipaddress.ip_address(text[start:end].decode())
    except ValueError:
        return False
    slice_or_scope = address.version == 6 and len(re.findall(rb"[^:]{3,}", text[start:end])) < 1 + (end - start < 7)
    nobody = address.is_loopback or address.is_unspecified
    return not (nobody or slice_or_scope) and _stands_alone(text, start, end)


# Fields whose value is a credential whatever it looks like, by the ending of their name. A bare `token`
# is not among them: it is a logprob's, or a page's, more often than not.
CREDENTIAL_FIELD = (
    r"pass(?:word|wd|phrase)|(?:api|secret|private|secret[_-]?access)[_-]?keys?|access[_-]?key[_-]?id|code[_-]?verifier"
    r"|(?:client|api|app|webhook|signing|consumer)[_-]?secret"
    r"|(?:access|refresh|auth|authorization|api|bearer|session|security|subject|id)[_-]?token"
)
# These are also plain words, so their value must look like a token.
DOUBTFUL_FIELD = r"assertion|secret|authorization"

_LETTER = r"(?:[A-Za-z0-9_]|[\xc3-\xc5\xce-\xd1][\x80-\xbf])"
_IN_PEM = r"(?:[^\"'-]|-[^-])"
_PEM = r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"

SHAPES = (
    Shape(
        "private_key",
        Level.SECRETS,
        rf"{_PEM}{_IN_PEM}*[A-Za-z0-9+/]{{20}}{_IN_PEM}*-----END [A-Z0-9 ]+-----"  # Its lines may be numbered.
        rf"|{_PEM}(?:\s*[A-Za-z-]+: [^\n]*)*\s*[A-Za-z0-9+/]{{8}}[A-Za-z0-9+/=\s]*(?:-----END [A-Z0-9 ]+-----)?",
        when(_always),
        trigger=_PEM,
    ),
    Shape(
        "jwt",
        Level.SECRETS,
        r"eyJ[\w-]{8,}\.[\w-]{2,}(?:\.[\w-]*)(?:\.[\w-]+\.[\w-]+)?",
        when(_begins_a_word),
        trigger=r"eyJ[\w-]{8,}\.",
    ),
    Shape("api_key", Level.SECRETS, "|".join(_VENDOR_KEYS), when(_is_key)),
    Shape("api_key", Level.SECRETS, r"/bot(\d{5,12}:[\w-]{30,})", when(_always), trigger=r"bot\d{5}"),  # Telegram
    Shape(
        "bearer_token",
        Level.SECRETS,
        r"\b[Bb]earer +([\w.~+/-]{15,}[\w~+/-]=*)",
        when(_is_token),
        trigger=r"[Bb]earer[ +]",
    ),
    Shape(
        "credential",
        Level.SECRETS,
        r"(?i:authorization\W{1,6}basic) +([A-Za-z0-9+/]{8,}=*)",
        when(_always),
        trigger="Basic ",
    ),
    Shape(
        "credential",
        Level.SECRETS,
        r"://[^\s/?#:@\"']*:([^\s/?#@\"'$<{*][^\s/?#\"']*)@",
        when(_always),
        trigger=r"\S@\w",
    ),
    Shape(
        "credential",
        Level.SECRETS,
        r"[?&#](?i:api_?key|(?:access|refresh|id|auth)_token|client_secret|password"
        r"|x-(?:amz|goog)-(?:signature|credential|security-token))=([\w.~+/=-]{8,})",
        when(_is_token),
        trigger=r"(?i:key|token|secret|password|signature|credential)=",
    ),
    Shape(  # A setting in a file or a command that an agent has read.
        "credential",
        Level.SECRETS,
        rf"(?:(?i:{CREDENTIAL_FIELD})|_SECRET|_TOKEN) ?[=:] ?[\"']?([\w.~+/!@#%^*-][\w.~+/=!@#$%^*-]{{7,}})",
        when(_is_setting),
        trigger=rf"(?:(?i:{CREDENTIAL_FIELD})|_SECRET|_TOKEN) ?[=:] ?\\*[\"']?[^\s\\]{{8}}",
    ),
    Shape(
        "credential",
        Level.SECRETS,
        rf"<(?i:{CREDENTIAL_FIELD})>([^<\s]{{4,}})</",
        when(_always),
        trigger=rf"(?i:{CREDENTIAL_FIELD})(?:>|\\u003e)",
    ),
    Shape(
        "credit_card",
        Level.STANDARD,
        r"[2-6]\d{3}(?:\d{9,12}|(?: \d{4}){3}|(?:-\d{4}){3}| \d{6} \d{4,5}|-\d{6}-\d{4,5})",
        when(_is_card),
        trigger=r"(?:^|[^\d.]|\D\.)[2-6]\d{3}(?:\d{9}|[ +-]\d{4,6}[ +-]\d{4})",
    ),
    Shape(
        "email",
        Level.STANDARD,
        rf"{_LETTER}(?:{_LETTER}|[.+-]|'[A-Za-z]){{0,63}}@(?:{_LETTER}(?:{_LETTER}|-)*\.)+[A-Za-z]{{2,}}",
        when(_is_email, Verdict.PRIVATE),
        trigger=r"\S@[\w\\\xc3-\xd1]",
    ),
    Shape(
        "phone",
        Level.STRICT,
        r"\+[1-9]\d{0,14}(?:[ .-]?\(\d{1,4}\)[ .-]?\d{1,8})?(?:[ .-]\d{1,8}){0,5}"
        r"|(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4}|\(\d{3}\) ?\d{3} \d{4}",
        when(_is_phone, Verdict.PRIVATE),
        trigger=r"\+[1-9][\d ().-]{7}|\d{3}[ .-]\d{4}",
    ),
    Shape(
        "ip_address",
        Level.STRICT,
        r"\d{1,3}(?:\.\d{1,3}){3}|(?:[0-9A-Fa-f]{1,4}::?){1,7}[0-9A-Fa-f]{1,4}",
        when(_is_address, Verdict.PRIVATE),
        trigger=r"\d\.\d{1,3}\.\d{1,3}\.\d|[0-9A-Fa-f]::[0-9A-Fa-f]|(?:[0-9A-Fa-f]{1,4}:){7}",
    ),
)

_PARAMETER = regex(
    r"(?:.*[-_.])?(?:api[-_]?key|api[-_]?token|(?:access|auth|refresh|id|session|security|private)[-_]?token"
    r"|(?:access|secret|subscription|app)[-_]?key(?:[-_]?id)?|secret|password|passwd|credentials?|assertion)"
    r"|x-(?:amz|goog|oss)-signature|awsaccess_?key_?id|google_?access_?id|.*apikey|clientsecret|authorization|jwt"
)
_LONG = regex(r"(?=.{16}|.*\d)[\w.~+/=: -]{12,}")
_NAMES_A_THING = regex(r"(?:^|[-_/:. ])[a-z]{3,}(?:[-_/:. ]|$)|^0x[0-9a-fA-F]+$|^\w{8}(?:-\w{4}){3}-\w{12}$")
_NAMES_A_SECRET = regex(r"(?i)secret|key|token|auth|pass|cred|sig|^(?:AIza|sk[-_])")
_FILE_NAME = regex(r"[\w /-]+(?:\.[a-z][a-z0-9]{1,6})+")
_PLAIN_COOKIE = regex(
    r"(?i)(?:.*[_.-])?(?:(?:user|account|org|tenant|device|anonymous)_?id|tz|time_?zone|locale|lang\w*|theme|email)"
)
_TOKENLIKE = regex(rb"(?:(?i:bearer|basic|token|key) )?\S{12,}")


class First(Rulebook):
    """Everything goes by shape and never by entropy, which would take ids and signatures too."""

    shapes: Sequence[Shape] = SHAPES
    credential_fields = CREDENTIAL_FIELD
    doubtful_fields = DOUBTFUL_FIELD

    def field_rank(self, name: str) -> int:
        words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name[-64:]).lower()
        if re.match(r"(?:is|has|use|show|requires?|needs?|change|reset|forgot)[_-]", words):
            return 0
        if re.search(f"(?:^|[_.-])(?:{CREDENTIAL_FIELD})$", words):
            return 2
        return int(bool(re.search(f"(?:^|[_.-])(?:{DOUBTFUL_FIELD})$", words)))

    def field(self, rank: int, name: str, value: bytes) -> Verdict:
        return Verdict.CREDENTIAL if rank == 2 or _TOKENLIKE.fullmatch(value) else Verdict.ORDINARY

    def header(self, name: str, value: str) -> Verdict:
        return Verdict.CREDENTIAL if is_credential_header(name) else Verdict.ORDINARY

    def parameter(self, name: str, value: str, url: str) -> Verdict:
        if name.lower() not in DOUBTFUL_PARAMETERS:
            is_named = _PARAMETER.fullmatch(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())
            return Verdict.CREDENTIAL if is_named else Verdict.ORDINARY
        if value.startswith("[redacted:"):
            return Verdict.ORDINARY
        if ".googleapis.com" in url:
            return Verdict.CREDENTIAL
        if not _LONG.fullmatch(value):
            return Verdict.ORDINARY
        if _NAMES_A_THING.search(value) and not _NAMES_A_SECRET.search(value):
            return Verdict.ORDINARY if _FILE_NAME.fullmatch(value) else Verdict.PRIVATE
        return Verdict.CREDENTIAL

    def is_telling_cookie(self, name: str, value: str) -> bool:
        return not _PLAIN_COOKIE.fullmatch(name)
