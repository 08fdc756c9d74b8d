"""What a value looks like, whatever its name: made by a machine, chosen by a person, or no value at all."""

import binascii
from itertools import pairwise

from wiretape_protocols.patterns import regex
from wiretape_store.redaction.rules.rulebook import Verdict

MIXED = r"(?:\d[A-Za-z]|[A-Za-z]\d|[A-Z][A-Z][a-z]|[a-z][A-Z][A-Z]|[a-z][A-Z][a-z][A-Z])"
"""For triggers: nearly every random token holds this, and few identifiers do."""

# Each letter, and those that follow it in 97% of the pairs in programs' words.
_FOLLOWERS = (
    b"abcdfgiklmnprstuvwxyz babceilorstuy cacehiklorstuy dabdegilmnorstuy eabcdefghiklmnopqrstuvwxy faefilorstuy "
    b"gaeghilnorsu haeilortuy iabcdefgklmnoprstvxz jaeosu kaeilsu lacdeilopstuvy mabeilmopsu nacdefgiklmnoprstuvy "
    b"oabcdfgiklmnoprstuvwx padehiloprstuy qlu rabcdefgiklmnoprstuvy sacdefhiklmnopqstuwy tacdefhilmoprstuwy "
    b"uabcdefgilmnprst vaeio waehinors xceipt yaeimnpst zaei"
)
_USUAL_PAIRS = frozenset((row[0], second) for row in _FOLLOWERS.split() for second in row[1:])
_ODD_SHARE = 0.34
_SAMPLE = 96

UUID = regex(rb"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_HEX = regex(rb"[0-9a-f]{12,}|[0-9A-F]{12,}")
_RUN = regex(rb"[A-Za-z0-9]+")

_REFERENCE = regex(
    rb"\$\{|\$\(|\{\{|\{\}|\{%|<%|#\{|%\(\w+\)|\$[A-Z_]{3}[A-Z_]*(?:\W|\Z)|:!"
    rb"|\A(?:\\?\$(?:\d\Z|env:|\w+(?:->|[.\[/])|[A-Za-z_]*(?i:pass|pw|token|key|secret|cred|auth|value|_)[A-Za-z_]*\d?\Z)"
    rb"|<[\w .:/|-]+>\Z|\[(?:[A-Za-z_-]+|.* .*)\]\Z|\{[\w.\[\]!:]*\}\Z|%[\w.]+%\Z|%[svqr]\b|@[\w.]+@\Z|__\w+__\Z"
    rb"|[~^]?\d\d?(?:\.(?:0|[1-9]\d?)){2}\Z"  # The version of a package with such a name.
    rb"|\w+://|arn:|os\.environ|ENC[\[(]|!(?:vault|secret|Ref|Sub|env)"
    rb"|\$(?:2[abxy]|[156y]|apr1|argon2i?d?)\$|pbkdf2[_:]|\{[A-Z0-9-]{3,12}\}.)"
)
_MASKED = regex(rb"\*\*\*|\.\.\.|\xe2\x80[\xa2\xa6]|(?i:x{5}|redacted)|\A[\W_]*\Z")
_TO_BE_FILLED_IN = regex(rb"(?i)(?:\w+[ _-])?your[a-z _-]+|[a-z _-]+[ _-]here|\.\.\.")
_PATH = regex(rb"(?:~|\.\.?|[A-Z]:)?[/\\][\w./\\@ -]*|[\w.-]+(?:/[\w.-]+){2,}|[\w./-]+\.(?:pem|key|json|txt|ya?ml|p12)")
_SWITCH = regex(rb"(?i)true|false|yes|no|on|off|none|null|nil|undefined|required|optional|include|omit|[01]")

# The word for a password, in the languages that write it in Latin letters. Other scripts are known by their letters.
_LABEL = regex(
    r"(?i)passwor[dt]|kennwort|wa(?:cht|g)woord|senha|contrase[ñn]\w+|contrasinal|has[łl][oa]|hesl[oa]|geslo|lozink[ae]"
    r"|lösenord|salasan\w+|salasõna|jelsz\w+|[Şş]ifr\w|parol\w?|adgangskode|kodeord|passord|slaptažodis|palavra.passe"
    r"|fjalëkalim\w*|pasahitza|mot de passe|(?:kata ?)?(?:sandi|laluan)|nenosiri|lykilorð|mật khẩu|clave|zapork[ae]"
    r"|\A[^\x00-\u036f][^!-~]*\Z"
)
_SENTENCE = regex(r"[^a-z\d\s]\S*(?: +\S+)+")
_SAYS_SOMETHING = regex(
    r"(?i) .* .*[.!?]\Z|[:。]\Z|\b(?:required|invalid|must|enter|please|is|not|the|too|your|key|token|secret)\b"
)
_NOT_IN_PROSE = regex(r"[a-z]\d|\d[A-Za-z]|[a-z][A-Z]{2}|\w[&$#@^*+=~]")

_MARKED_AS_FAKE = regex(
    rb"(?i)dummy|fake|example|sample|placeholder|change.?(?:me|it|this)|replace|not.?real|your|here\Z|xxx|todo|invalid"
    rb"|(?<![a-z])(?:test|mock)|\A(?:abc|123)(?:def|123|456)\d{0,4}\Z"
    rb"|\A(?:(?:wrong|bad|incorrect|random)[_-]?(?:pass|pw|secret|token|key)|(?:foo|ba[rz]|qux)\d*\Z|([a-z])\1+\Z)"
)
_WORDS = regex(rb"[A-Za-z][A-Za-z :_-]+\n?")
_STOCK = regex(
    rb"(?i)(?:[\W_]|pass(?:words?|wd|phrase)?|pwd?|secrets?|tokens?|keys?|api|access|auth|client|admin|root|guest|user(?:name)?"
    rb"|default|my|the|some|new|old|bad|wrong|other|foo|bar|baz|qux|string|str|name|value|hidden|masked|empty|db|proxy"
    rb"|postgres|mysql|redis|localhost|insecure|tiger|base64|utf8|hex){1,6}+\d?"
)


def looks_random(value: bytes) -> bool:
    """Whether neighbouring characters go together too seldom for words. Entropy cannot tell that of short values."""
    value = value[:_SAMPLE]
    if UUID.search(value) or any(not run.isdigit() and len(set(run)) > 4 for run in _HEX.findall(value)):
        return True
    odd = pairs = 0
    for run in _RUN.findall(value):
        pairs += len(run) - 1
        odd += sum(_is_odd(first, second) for first, second in pairwise(run))
    return pairs >= 4 and odd >= _ODD_SHARE * pairs


def _is_odd(first: int, second: int) -> bool:
    if first < ord("A") or second < ord("A"):
        return first >= ord("A") or second >= ord("A")
    return first >= ord("a") > second or (first | 32, second | 32) not in _USUAL_PAIRS


def is_token(value: bytes, shortest: int) -> bool:
    """One random word of at least this length."""
    return len(value) >= shortest and b" " not in value and looks_random(value) and not stands_for_a_value(value)


def stands_for_a_value(value: bytes) -> bool:
    """A reference to one, or a row of stars."""
    return _refers_elsewhere(value) or bool(_MASKED.search(value[: 2 * _SAMPLE]))


def _refers_elsewhere(value: bytes) -> bool:
    """A variable, a template, a path, a switch or a hash."""
    value = value[: 2 * _SAMPLE]
    if value[:1] in b"{<" and value[1:-1].isalnum() and len(value) > 12 and looks_random(value):
        return False  # ODBC quotes a value so.
    if _REFERENCE.search(value) or _SWITCH.fullmatch(value):
        return True
    return bool(_PATH.fullmatch(value)) and not (looks_random(value) and b"." not in value)


def is_switch(value: bytes) -> bool:
    return bool(_SWITCH.fullmatch(value))


def is_no_secret(value: bytes) -> bool:
    """Even under a name that says that it is one. A mask is not among these, since a dummy may be one."""
    return _refers_elsewhere(value) or bool(_TO_BE_FILLED_IN.fullmatch(value[:_SAMPLE])) or is_wording(value)


def is_wording(value: bytes) -> bool:
    """A label or a message, as in a table of translations or of a form's errors."""
    if value[:1].islower():
        return False
    text = value[: 4 * _SAMPLE].decode(errors="ignore").strip()
    if _SENTENCE.fullmatch(text):
        return bool(_LABEL.search(text) or _SAYS_SOMETHING.search(text)) and not _NOT_IN_PROSE.search(text)
    return bool(_LABEL.fullmatch(text.rstrip(":*")))


def is_stock(value: bytes) -> bool:
    """What examples and tests put where a secret would be."""
    if _encodes_stock(value):
        return True
    if len(value) >= 12 and looks_random(value):
        return False
    return bool(_MARKED_AS_FAKE.search(value[:_SAMPLE]) or _STOCK.fullmatch(value[:_SAMPLE]))


def _encodes_stock(value: bytes) -> bool:
    """As `cGFzc3dvcmQ=` does in a manifest, and `Zm9vOmJhcg==` in a test of Basic authentication."""
    try:
        decoded = binascii.a2b_base64(value, strict_mode=True) if 8 <= len(value) <= _SAMPLE else b""
    except binascii.Error:
        return False
    return bool(_WORDS.fullmatch(decoded)) and (bool(_STOCK.fullmatch(decoded)) or is_wording(decoded))


def as_a_guess(value: bytes) -> Verdict:
    """For what may be a secret. A dictionary would get words out of a whole tag."""
    return Verdict.PRIVATE if len(value) >= 12 and looks_random(value) else Verdict.GUESSABLE
