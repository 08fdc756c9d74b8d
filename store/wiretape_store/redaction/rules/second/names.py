"""What a name says of its value. A field, a header, a parameter and a setting in a file are judged alike."""

from enum import IntEnum
from functools import lru_cache

from wiretape_protocols.patterns import regex
from wiretape_store.redaction.rules.rulebook import Verdict
from wiretape_store.redaction.rules.second import values


class Says(IntEnum):
    """From the least telling name to the most."""

    NOTHING = 0
    BARE_KEY = 1
    """`key`, which is an id far more often than not."""
    PERHAPS = 2
    """`project_key`: a secret at one host and the name of a thing at the next."""
    TOKEN = 3
    """It may also be a coin, a word of a model's or a place in a list."""
    PERHAPS_PASSWORD = 4
    """`pass`, which is also what a test or a compiler does."""
    SECRET = 5
    """`jwt_secret`: its value is the secret, or the name under which a vault keeps it."""
    KEY = 6
    PASSWORD = 7


PASSWORD_ENDINGS = r"pass_?(?:word|wd|wort|phrase)"
KEY_ENDINGS = (
    r"(?:api|secret|private|priv|access|auth|master|signing|encryption|subscription)[_.-]?keys?|access[_-]?key[_-]?id"
    r"|(?:client|api|app|webhook|signing|consumer|token|key|shared)[_.-]?secret|code[_-]?verifier"
    r"|(?:access|refresh|auth|authorization|api|bearer|session|security|subject|id|private|secret|bot)[_.-]?token"
    r"|secret[_-]?(?:string|binary|key[_-]?base)"
)
DOUBTFUL_ENDINGS = (
    r"key|token|secret|pass|pwd|psk|auth|authorization|credentials?|assertion|jwt|passcode|mnemonic|cookie|device_code"
)
OTHER_ENDINGS = r"authtok|creds|[_.-](?:pw|pat|salt|pepper|sk)|(?:bind|root)pw|honeycomb-team|sess(?:ion)?_?id"
"""Names that are looked for in text alone."""

_BETWEEN_WORDS = regex(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|[\W_]+")
_SAYS_NO_MORE = regex(
    r"(?:_?\d+|_(?:data|value|val|bin|b64|base64|hex|pem|raw|plain|text|str|confirm(?:ation)?|again|repeat|prod(?:uction)?"
    r"|dev|staging|live|test|old|new|v\d))+\Z"
)
_ENDINGS = (
    (Says.PASSWORD, regex(rf"(?:{PASSWORD_ENDINGS}|authtok|(?:bind|root)_?pw|(?<![a-z])psk)\Z")),
    (Says.KEY, regex(rf"(?:(?<![a-z])(?:{KEY_ENDINGS})|(?:api|secret|access)keys?|(?:auth|access)_?token)\Z")),
    (Says.SECRET, regex(r"secret\Z")),
    (Says.TOKEN, regex(r"token\Z")),
    (Says.PERHAPS_PASSWORD, regex(r"(?:(?<!by)(?<!com)pass|pwd|passcode|(?<![a-z])(?:pw|mnemonic))\Z")),
    (
        Says.PERHAPS,
        regex(
            r"(?:[a-z0-9]_?key|(?<![a-z])(?:auth|authorization|credentials?|creds|assertion|jwt|pat|salt|pepper|sk|cookie)"
            r"|honeycomb_team|secret_id|device_code|(?:password|secret|api_?key|token|auth)_(?!.*_)[a-z]+)\Z"
        ),
    ),
)
# These end like a credential, and name a page, a row, a retry or something public.
_NAMES_A_THING = regex(
    r"(?:pag(?:e|ing|ination)|continu(?:e|ation)|next|prev(?:ious)?|cursor|sync|resum\w+|start|end|last|after|before|delta"
    r"|scroll|skip|offset|evaluated|idempoten\w+|request|dedup\w*|consistency|lock|progress|change|partition|cache"
    r"|surrogate|web_?socket|rate_?limit|pub|public|publishable|site|host|ssh|gpg|pgp|apt|repo|kms|object|s3|file|blob|row"
    r"|sort|range|hash|foreign|unique|group|issue|item|parent|message|thread|lookup|storage_?object|asset|media|postman"
    r"|bos|eos|pad|unk)_?(?:key|token)\Z"
    r"|_(?:ids?|name|file|path|dir|url|uri|arn|ref|type|hash|hashed|digest|sha|checksum|fingerprint|prefix|suffix|hint"
    r"|length|len|size|count|endpoint|version|uuid|guid|chars|pattern|regex|format|header|field|label|user|username"
    r"|provider|method|mode|algorithm|encrypted|expiry|at|address|host|domain|tag|etag|key_ids?)(?<!secret_id)(?<!access_key_id)\Z"
    r"|^access_control_|ice_pwd|(?:hot|mon|tur)key\Z"
)
_IS_A_SWITCH = regex(r"(?:is|has|use|show|hide|include|with|no|requires?|needs?|change|reset|forgot|ask|enable|allow)_")


def words_of(name: str) -> str:
    """`X-Api-Key` and `xApiKey` are both `x_api_key`."""
    return _BETWEEN_WORDS.sub("_", name[-80:]).strip("_").lower()


@lru_cache(maxsize=4096)
def says(name: str) -> Says:
    words = _SAYS_NO_MORE.sub("", whole := words_of(name))
    if words == "key":
        return Says.BARE_KEY if whole == words else Says.PERHAPS
    if whole == "secret_string":
        return Says.KEY
    said = next((said for said, ending in _ENDINGS if ending.search(words)), Says.NOTHING)
    if not said or _NAMES_A_THING.search(words):
        return Says.NOTHING
    return min(said, Says.PERHAPS) if _IS_A_SWITCH.match(words) else said


_ADDRESS_ON_A_CHAIN = regex(rb"0x[0-9a-fA-F]{40}")
_SCHEME = regex(rb"(?i:bearer|basic|token|key) +")
# A sum, a fingerprint and a UUID are ids.
_SOLID_KEY = regex(rb"(?![0-9A-F]+\Z)[A-Za-z0-9+/_-]{32,}=*")
_WORDS_AND_DIGITS = regex(rb"(?=.*\d\d)(?=.*[a-z])[\w.-]{16,200}")
_SEED_PHRASE = regex(rb"(?:[a-z]{3,8} ){11}(?:(?:[a-z]{3,8} ){12})?[a-z]{3,8}")
_ENDS_IN_DIGITS = regex(rb"[\w!@#$%&-]{4,}\d\d[!@#$%&*?]?|(?=.*\d)[\w-]*[A-Za-z][!@#$%&*][\w!@#$%&*-]*")


def verdict_on_doubtful(said: Says, value: bytes) -> Verdict:
    """Under a name that leaves it open, the value decides, and is never more than likely to be a secret."""
    if said is Says.PERHAPS_PASSWORD:
        is_one = values.is_token(value, 8) or _ENDS_IN_DIGITS.fullmatch(value[:200]) or _SEED_PHRASE.fullmatch(value)
        is_none = not is_one or value.isdigit() or values.stands_for_a_value(value) or values.is_stock(value)
        return Verdict.ORDINARY if is_none else values.as_a_guess(value)
    if b'"' in value:  # It is a document, whose own fields are judged.
        return Verdict.ORDINARY
    token = value[scheme.end() :] if (scheme := _SCHEME.match(value)) else value
    if _ADDRESS_ON_A_CHAIN.fullmatch(token):
        return Verdict.ORDINARY
    if not values.is_token(token, 12 if said is Says.SECRET or scheme else 16):
        is_likely = said is Says.TOKEN and _WORDS_AND_DIGITS.fullmatch(token) and not values.is_stock(token)
        return Verdict.PRIVATE if is_likely else Verdict.ORDINARY
    if said is Says.BARE_KEY and (values.UUID.search(token) or not _SOLID_KEY.fullmatch(token)):
        return Verdict.ORDINARY
    is_plain = scheme or (said is Says.SECRET and token.isalnum() and len(token) >= 20)
    return Verdict.CREDENTIAL if is_plain else Verdict.PRIVATE
