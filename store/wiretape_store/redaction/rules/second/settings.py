"""A name and its value in text: an env file, YAML, XML, source code, a connection string, a table that a tool printed.

All of them have a telling name, then something that joins, then the value. So RE2 finds the names, and each is read on
from there. The less a joint says that a literal value follows, the more the value must look like a secret.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto

from wiretape_protocols.patterns import regex
from wiretape_store.redaction.policy import Level
from wiretape_store.redaction.rules.rulebook import Hit, Lead, Verdict
from wiretape_store.redaction.rules.second import values
from wiretape_store.redaction.rules.second.names import (
    DOUBTFUL_ENDINGS,
    OTHER_ENDINGS,
    Says,
    says,
    verdict_on_doubtful,
)


class Written(Enum):
    """How a value stands after its name."""

    VARIABLE = auto()
    """`NAME=value`, with the name in capitals."""
    LITERAL = auto()
    """In quotes or tags, or in a connection string."""
    BARE = auto()
    """It could be an expression or a type."""
    LOOSE = auto()
    """After a space, a comma or a bracket, as any next word would be."""


NEXT_LINE = rb"[ \t]*+\r?\n(?:[ \t]*+\d++[\t|:]|[ \t]*+\d++\xe2\x86\x92|[\w./-]+[:-]\d++[:-]|\+)?[ \t]*+"
"""With the number or the mark that a tool puts before a file's line."""

_JOINTS = {
    # name: X, then value: …; <add key="X" value=…; variable "X" { default = …
    b"named": (
        rb"""["']?+(?:,| \{(?:%(line)b(?:type|description|sensitive) .*)*)?(?:%(line)b|[ \t]*+)"""
        rb"""["']?(?:\w+:)?(?i:value|content|default)["']?[ \t]*+[:=][ \t]*+(?![\s{\[])"""
    ),
    # <X>…</X>; <name>X</name><value>…</value>
    b"tag": (
        rb'(?:</(?:name|key)>(?:%(line)b)?<(?:value|string)|"?(?: [\w:]++="[^"]*+")?)>'
        rb"(?:<!\[CDATA\[)?(?=[^<\n]++(?:\]\]>)?</)"
    ),
    b"block": rb":[ \t]*+[>|][+-]?%(line)b",
    b"typed": rb"(?:\??:[ \t]*+[\w&.\[\]<>|?' ]{1,32}?| string|\[\d*\])[ \t]*=[ \t]*+(?:\w++\()?%(quote)b",
    # X = Secret("…")
    b"wrapped": rb"%(closed)b[ \t]*+:?=[ \t]*+(?:new )?[A-Z][\w:.]{2,30}\(%(quote)b",
    b"assigned": (
        rb"%(closed)b[ \t]*+(?:=>|[:?+]=|\|\|=|:-|<-|=(?!=)|:(?!:)\**|\xef\xbc\x9a)[ \t]*+(?:\(?%(line)b%(quote)b)?"
    ),
    # set("X", "…"); env.X || "…"; a table's next cell; the next word
    b"loose": (
        rb"%(closed)b(?:[ \t]*+(?:,|\(|\|\||\?\?|or|===?)(?:%(line)b|[ \t]*+)(?:default=)?%(quote)b"
        rb"|[ \t]*+(?:\||\xe2\x94[\x82\x83])[ \t]*+|(?: \d\d?:)?[ \t]++)"
    ),
}
_JOINT = regex(
    b"|".join(b"(?P<%b>%b)" % joint for joint in _JOINTS.items())
    % {b"line": NEXT_LINE, b"closed": rb"[\"'`*]{0,2}+[\])]?+", b"quote": rb"(?=[bru@L]?[\"'`])"}
)
_NAME_CHARACTERS = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
_REST_OF_NAME = regex(rb"[\w.-]{0,40}+")
_WORD_BEFORE = regex(
    rb"(?i)(?:api|secret|access|private|client|auth|license|account|master|unseal|primary|secondary) \Z"
)
_QUOTED = regex(
    rb"[bru@L]?(?:\"\"(?=\"\S)|''(?='\S))?(?:\"((?:[^\"\n]|\"(?=\w)){1,512}+)\"|'([^'\n]{1,512}+)'|`([^`\n]{1,512}+)`|[\"']([\w+/=.-]{512}))"
)
_BARE = regex(rb"(?:[^\s\"'`]|(?<=\w)['\"`](?=\w)){1,512}+")
_REST_OF_VALUE = regex(rb"[\w+/=.-]*+")
_NEXT_SETTING = regex(rb"[;,&][A-Za-z][\w.-]{2,}+(?:=|\Z(?<=[; ]Id))|;(?:User|Initial|Data|Integrated)\Z|</|\\\Z|\]\]>")
_RULE_OF_CSS = regex(rb"(?:hover|focus|active|checked|disabled|before|after|not\(|nth-)[\w():-]*(?:[{,]|\Z)")
_HTTP_SCHEME = regex(rb"(?i:bearer|basic|token|key) ")
_CODE = regex(rb"[\[(!&*@:{<-]*+[A-Za-z_$][\w$]*+(?:(?:\??\.|->|::)[\w$]++)*+(?:[(\[<].*|[!?,;:)}\]]*+)")
_IS_AN_EXPRESSION = regex(rb"[a-z_]+\.|.*[(\[]")
_DIGIT = regex(rb"\d")
_TYPED_BY_HAND = regex(rb"[a-z]{10,}|[a-z]+(?:-[a-z]+){2,}")
_SPEAKS_FOR_ITSELF = regex(rb"self\.|this\.|Api_?Key|[Pp]assword|[Ss]ecret|[Tt]oken")
_IDENTIFIER = regex(rb"[A-Za-z_$][\w$]*+")
_MENTIONS_ONE = regex(rb"(?i)pass(?:word|wd|phrase|\b|_)|pwd|secret|token|key|credential|auth|hash|cookie")
_AT_LINES_START = regex(rb"(?:\A|\n)(?:[ \t]*+\d++[\t|:]|[\w./-]+:\d++:|\+)?[ \t]*+(?:- )?\Z")
_AT_LINES_END = regex(rb"[ \t]*+(?:\r?\n|\Z)| ++#")
_SECTION = regex(rb"(?m)^[\s\d+]*+\[[\w .-]++\]\r?$")
_NAMES_SOMETHING = regex(rb"(?i)(?:user|name|login|host|db|database|schema|image|id)[\"']? ?[=:] ?[\"']?\Z")
_TYPE_OR_KEYWORD = regex(
    rb"(?i)(?:s?ecret|any|byte|char|varchar|text|bool(?:ean)?|number|int(?:eger)?|object|unknown|always|never|update|prompt"
    rb"|disabled|enabled|absent|present|plain(?:text)?|random|generated?|auto|env|file|input|result|data|self|unset|same)s?"
)


def _read(text: bytes, start: int, end: int) -> Iterator[Hit]:
    """`start` is where the telling word of a name begins."""
    before = text[max(0, start - 64) : start]
    name_start = start - len(before) + len(before.rstrip(_NAME_CHARACTERS))
    name_end = _matched(_REST_OF_NAME, text, start).end()
    name = text[name_start:name_end]
    if word := _WORD_BEFORE.search(text, max(0, name_start - 10), name_start):
        name = word[0] + name
    if not (said := says(name.decode("latin-1"))) or not (joint := _JOINT.match(text, name_end, name_end + 600)):
        return
    position = joint.end()
    if joint.lastgroup == "tag":
        span, written = (position, text.index(b"</", position)), Written.LITERAL
        span = position, position + len(text[slice(*span)].removesuffix(b"]]>"))
    elif quoted := _QUOTED.match(text, position):
        span, written = quoted.span(quoted.lastindex or 0), Written.LITERAL
        if _closes_a_string(text, name_start, name_end, span[0] - 1):
            return
    elif bare := _BARE.match(text, position):
        span, written = (position, position + len(_trimmed(bare[0]))), Written.BARE
    else:
        return
    if joint.lastgroup in ("loose", "wrapped"):
        written = Written.LOOSE
    elif joint[0] == b"=" and name.isupper():
        written = Written.VARIABLE
    elif joint[0] == b"=" and text[name_start - 1 : name_start] in (b";", b"&", b"?"):
        written = Written.LITERAL
    value = text[slice(*span)]
    if written is Written.BARE and _RULE_OF_CSS.match(value):
        return
    if name.lower().endswith(b"cookie") and b"=" in value.rstrip(b"="):
        return  # Each cookie is judged by itself.
    if scheme := _HTTP_SCHEME.match(value):
        span, value = (span[0] + scheme.end(), span[1]), value[scheme.end() :]
    is_alone = written is Written.BARE and _has_a_line_to_itself(text, name_start, joint[0], span[1])
    if verdict := verdict_on_setting(said, name, value, written, is_alone=is_alone):
        if verdict is Verdict.GUESSABLE and _is_also_a_name(text, span[0], value):
            return
        is_cut_short = span[1] - span[0] >= 500
        yield Hit(span[0], _matched(_REST_OF_VALUE, text, span[1]).end() if is_cut_short else span[1], verdict)


def _matched(pattern: re.Pattern[bytes], text: bytes, position: int) -> re.Match[bytes]:
    match = pattern.match(text, position)
    assert match, "the pattern matches the empty string"
    return match


def _closes_a_string(text: bytes, name_start: int, name_end: int, quote_at: int) -> bool:
    """As in `input("Password: ")`, where what follows the quote is code."""
    quote, line = text[quote_at : quote_at + 1], text[max(0, name_start - 200) : name_start].rpartition(b"\n")[2]
    is_open = quote not in text[name_end:quote_at] and line.count(quote) % 2 == 1
    return is_open and not text[quote_at + 1 : quote_at + 2].isalnum()


def _is_also_a_name(text: bytes, start: int, value: bytes) -> bool:
    """A password that is the user's or the service's name is a default, and the run would hold it anyway."""
    around = text[max(0, start - 400) : start + 400]
    return any(_NAMES_SOMETHING.search(before[-32:]) for before in around.split(value)[:-1])


def _trimmed(value: bytes) -> bytes:
    """Without what belongs to the list, the call or the sentence around it."""
    if following := _NEXT_SETTING.search(value):
        value = value[: following.start()]
    value = value.rstrip(b",;.")
    for opening, closing in (b"()", b"{}", b"[]", b"()"):
        if value[-1:] == bytes([closing]) and value.count(closing) > value.count(opening):
            value = value[:-1].rstrip(b",;")
    return value


def _has_a_line_to_itself(text: bytes, name_start: int, joint: bytes, end: int) -> bool:
    """As in YAML or an INI file. A program's `password = word` has no section above it."""
    if not (_AT_LINES_END.match(text, end) and _AT_LINES_START.search(text[max(0, name_start - 80) : name_start])):
        return False
    return not joint.startswith(b" ") or bool(_SECTION.search(text[max(0, name_start - 256) : name_start]))


def verdict_on_setting(said: Says, name: bytes, value: bytes, written: Written, *, is_alone: bool = False) -> Verdict:
    is_variable, has_digits = written is Written.VARIABLE, bool(_DIGIT.search(value))
    # Code is full of made-up passwords. An env file is where the real ones are, however poor.
    is_stock = values.is_stock(value) and not (is_variable and (has_digits or value == b"secret"))
    if len(value) < (3 if is_variable else 4) or is_stock or values.stands_for_a_value(value):
        return Verdict.ORDINARY
    is_code = written in (Written.BARE, Written.LOOSE) and _is_code(value)
    if is_variable and _is_code(value) and _IS_AN_EXPRESSION.match(value):
        return Verdict.ORDINARY
    if said < Says.KEY:
        return Verdict.ORDINARY if is_code else _on_doubtful(said, name, value, written)
    if written is Written.BARE and value in name:
        return Verdict.ORDINARY
    if not is_code and values.is_token(value, 6 if said is Says.PASSWORD and written is not Written.LOOSE else 8):
        return Verdict.CREDENTIAL if written is not Written.LOOSE or len(value) >= 12 else Verdict.GUESSABLE
    if written is Written.LITERAL and _TYPED_BY_HAND.fullmatch(value) and (said is Says.PASSWORD or value.isalpha()):
        return Verdict.GUESSABLE
    is_wording = values.is_wording(value) and not (is_variable and has_digits)
    if is_wording or (_MENTIONS_ONE.search(value) and not has_digits and not is_variable):
        return Verdict.ORDINARY
    if is_variable:
        is_number = said is Says.KEY and value.isdigit()
        return Verdict.ORDINARY if is_number or (said is Says.KEY and len(value) < 8) else Verdict.CREDENTIAL
    if said is Says.KEY:
        if written is Written.LITERAL and len(value) >= 7 and b"secret" in name.lower() and b" " not in value:
            return Verdict.GUESSABLE
        is_one = has_digits and not is_code and written is not Written.LOOSE and len(value) >= 7 and b" " not in value
        return Verdict.GUESSABLE if is_one and not value.isdigit() else Verdict.ORDINARY
    return _on_chosen_password(value, written, has_digits=has_digits, is_code=is_code, is_alone=is_alone)


def _on_chosen_password(value: bytes, written: Written, *, has_digits: bool, is_code: bool, is_alone: bool) -> Verdict:
    if written is Written.LITERAL:
        return Verdict.CREDENTIAL if has_digits else Verdict.GUESSABLE
    if written is Written.LOOSE:
        return verdict_on_doubtful(Says.PERHAPS_PASSWORD, value)
    is_a_word = bool(_IDENTIFIER.fullmatch(value.removesuffix(b"!") if has_digits else value))
    if len(value) < 6 or (is_code and not is_a_word):
        return Verdict.ORDINARY
    if has_digits and (is_alone or not is_a_word or re.search(rb"\d\d|[a-z]\d[a-z]", value)):
        return Verdict.CREDENTIAL if is_alone or len(value) >= 8 else Verdict.GUESSABLE
    is_a_name = b"_" in value or _TYPE_OR_KEYWORD.fullmatch(value)
    return Verdict.GUESSABLE if is_alone and not is_a_name else Verdict.ORDINARY


def _on_doubtful(said: Says, name: bytes, value: bytes, written: Written) -> Verdict:
    if written is Written.LOOSE and said is not Says.SECRET and not _is_an_option_or_variable(name):
        return Verdict.ORDINARY
    if written is not Written.VARIABLE:
        verdict = verdict_on_doubtful(said, value)
        return Verdict.PRIVATE if verdict is Verdict.CREDENTIAL and written is Written.LOOSE else verdict
    if values.is_token(value, 12):
        is_plain = said >= Says.PERHAPS_PASSWORD or name.endswith(b"_TOKEN")
        return Verdict.CREDENTIAL if is_plain else verdict_on_doubtful(Says.PERHAPS, value)
    is_chosen = said >= Says.PERHAPS_PASSWORD and len(value) >= 6 and b"/" not in value and not value.startswith(b"0x")
    is_chosen |= name.endswith(b"TOKEN") and len(value) >= 8 and not value.isdigit() and b"/" not in value
    return Verdict.GUESSABLE if is_chosen else Verdict.ORDINARY


def _is_an_option_or_variable(name: bytes) -> bool:
    """And not a word of a sentence."""
    return not (name.isalpha() and name[1:].islower())


def _is_code(value: bytes) -> bool:
    """A name, a call or an index. A random value may have that form by chance, and words do not make it up."""
    if not _CODE.fullmatch(value):
        return False
    if len(value) < (6 if value.isalnum() else 12) or _SPEAKS_FOR_ITSELF.search(value):
        return True
    return not values.looks_random(value)


_GAP = r"(?:[ \t]|\\+t)"
_PASSWORD = r"(?i:pass_?(?:word|wd|wort|phrase)|authtok|psk|(?:bind|root)_?pw|mnemonic)"
_NAME = rf"(?i:{DOUBTFUL_ENDINGS}|{OTHER_ENDINGS})[\w.-]*"
_CLOSER = r"(?:\\*[\"'`])?[\])*]*"
_MARKS = r"(?:[\s=:,(>?|&*\"'`\\\]\)-]|<-|(?:\n|\\n| )\+|\\[nrt]|\\u003[ce]|\\u25\w\w|\\uff1a|\\u2192|[\x80-\xff])"
_ANY_JOINT = (
    rf"(?:{_MARKS}|(?i:\bvalue|content|\bdefault)|\b(?:or|[bruL]|&?str(?:ing)?|String|SecretStr)\b|</\w+>|<value>|<string>"
    r"|\d+(?:\t|\\+t|:)|new |[A-Z][\w:.]*\(|[\w:]+=\\*\"(?:\w+\\*\")?|\{|type +=|sensitive += true)+"
)
_TOKEN = rf"[\w+/=~.:!@#$%^&*-]*{values.MIXED}"
_BEFORE_A_PASSWORD = (
    rf"(?:{_PASSWORD}|[A-Z_](?:PASS|PWD|SECRET|API_?KEY)|TOKEN|(?i:api_?key|access_?token|client_?secret))(?:_?\d)?"
    rf"(?:{_CLOSER}{_GAP}*(?:[=:>]|<-|\\u003e)|\\*\" value|(?:\s|\\+n)+value:)"
)
_BEFORE_A_CHOSEN_ONE = rf"(?i:pass|pwd|pw|psk|{_PASSWORD}){_ANY_JOINT}[^\s\\\"']*(?:\d|[A-Za-z][!@#$%&*])"
_BEFORE_A_WORDY_TOKEN = r"""(?i:token)[\\"' ]*[:=][\\"' ]*[\w.-]+\d\d"""
_WORTH_READING = rf"{_NAME}{_ANY_JOINT}{_TOKEN}|{_BEFORE_A_PASSWORD}|{_BEFORE_A_CHOSEN_ONE}|{_BEFORE_A_WORDY_TOKEN}"

LEAD = Lead(
    "credential",
    Level.SECRETS,
    _WORTH_READING,
    _read,
    _WORTH_READING,
)
