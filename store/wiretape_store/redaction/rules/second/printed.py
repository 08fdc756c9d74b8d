"""Commands and HTTP as they stand in text: in a tool's call or its output, a script, a log."""

from collections.abc import Iterator

from wiretape_protocols.patterns import regex
from wiretape_store.redaction.policy import Level
from wiretape_store.redaction.rules.rulebook import Hit, Lead, Verdict
from wiretape_store.redaction.rules.second import heads, values
from wiretape_store.redaction.rules.second.names import Says, verdict_on_doubtful

_LONGEST = 8192
_DIGIT = regex(rb"\d")


def verdict_on_password(value: bytes) -> Verdict:
    """For what stands in a password's own place."""
    if len(value) < 3 or values.stands_for_a_value(value) or (values.is_stock(value) and value != b"secret"):
        return Verdict.ORDINARY
    return Verdict.CREDENTIAL if _DIGIT.search(value) or values.looks_random(value) else Verdict.GUESSABLE


# The programs that take a password after each of these options.
_PROGRAMS = {
    b"-p": regex(
        rb"\b(?:sshpass|(?:docker|podman|helm|buildah|skopeo|oras|nerdctl|az|oc|cf)(?: registry)? login"
        rb"|mongo\w*|7za?|unrar|twine|cypher-shell|rabbitmqadmin|useradd)\b"
    ),
    b"-pJOINED": regex(rb"\b(?:mysql\w*|mariadb[\w-]*|7za?|(?:un)?rar|sshpass)\b"),
    b"-P": regex(rb"\b(?:sqlcmd|bcp|mosquitto_\w+|ipmitool|(?:un)?zip)\b"),
    b"-a": regex(rb"\b(?:redis|valkey)-cli\b"),
    b"-w": regex(rb"\b(?:ldap[a-z]+|security add-\w+-password)\b"),
    b"-k": regex(rb"\bopenssl (?:enc|aes)"),
    b"--value": regex(rb"\bsecret set|SecureString"),
    b"--body": regex(rb"\bsecret set"),
    b"-N": regex(rb"\bssh-keygen\b"),
}
_TAKES_A_LOGIN = regex(rb"\b(?:curl|https?|xh|lftp|etcdctl|smbclient)\b")
_OPTION = regex(
    rb"\s(--(?:user|proxy-user|auth|value|body)[ =]|-\w ?)"
    rb"(?:\"([^\"\n]{1,256})\"|'([^'\n]{1,256})'|([^\s\"'`;|]{1,256}))"
)
_END_OF_COMMAND = regex(rb"(?s).*(?:(?<!\\)\n|&&|[;|] )")


def _after_an_option(text: bytes, start: int, end: int) -> Iterator[Hit]:
    if not (match := _OPTION.match(text, start)):
        return
    command = text[max(0, start - 300) : start]
    command = command[earlier.end() :] if (earlier := _END_OF_COMMAND.match(command)) else command
    option, (start, end) = match[1], match.span(match.lastindex or 0)
    if (
        option[:2] in (b"-u", b"-U")
        or option[-5:-1] in (b"user", b"auth")
        or (option == b"-a " and _TAKES_A_LOGIN.search(command))
    ):
        user, colon, password = text[start:end].partition(b":" if b":" in text[start:end] else b"%")
        if not (colon and _TAKES_A_LOGIN.search(command)):
            return
        # With no password, the user's name is the key.
        start, end = (end - len(password), end) if password else (start, start + len(user) * values.is_token(user, 16))
    else:
        programs = _PROGRAMS.get(b"-pJOINED" if option == b"-p" else option.strip(b" ="))
        if not (programs and programs.search(command)) or text[start : start + 1] == b"-":
            return
    yield Hit(start, end, verdict_on_password(text[start:end]))


_AUTHORIZATION = regex(
    rb"(?i:authorization)[\"'\]]*+[ \t]*+(?:[:=,]|=>)[ \t]*+[\"'`\[]*+(?:([A-Za-z][\w-]{1,20}+) ++)?([^\s\"'`,;!]++)"
)
_SIGNED_PART = regex(rb"(?i)(?:signature|token|response)=\"?([\w%+/=.~-]{12,}+)")


def _in_authorization(text: bytes, start: int, end: int) -> Iterator[Hit]:
    """Under any scheme. Some have a list of parts, of which only a few are secret."""
    if not (match := _AUTHORIZATION.match(text, start, start + _LONGEST)):
        return
    if b"=" in match[2].rstrip(b"="):
        line = text[start : start + 1024].partition(b"\n")[0]
        parts = (part for part in _SIGNED_PART.finditer(line) if values.looks_random(part[1]))
        yield from (Hit(start + part.start(1), start + part.end(1), Verdict.CREDENTIAL) for part in parts)
    elif values.is_token(match[2], 8 if match[1] else 16) and not values.is_stock(match[2]):
        yield Hit(*match.span(2), Verdict.CREDENTIAL)


_COOKIES = regex(rb"(?:(?i:cookies?)[\"'\]]*+[ \t]*+[:=, ]|\s-b)[ \t]*+[\"'`\[]*+(?=[\w.-]++=)")
_COOKIE = regex(rb"([\w.-]++)=\"?([^\s\"'`;,]*+)\"?(?:; ?)?")
_MOST_COOKIES = 64


def verdict_on_cookie(name: bytes, value: bytes) -> Verdict:
    """In text, an ordinary cookie stays."""
    if heads.is_session_cookie(name.decode("latin-1"), value):
        return Verdict.CREDENTIAL if values.is_token(value, 8) and not values.is_stock(value) else Verdict.ORDINARY
    is_likely = values.is_token(value, 24) and not heads.is_plain_cookie(name.decode("latin-1"), value)
    return Verdict.PRIVATE if is_likely else Verdict.ORDINARY


def _in_cookies(text: bytes, start: int, end: int) -> Iterator[Hit]:
    match = _COOKIES.match(text, start)
    for _ in range(_MOST_COOKIES):
        if not (match := match and _COOKIE.match(text, match.end(), match.end() + _LONGEST)):
            return
        yield Hit(*match.span(2), verdict_on_cookie(match[1], match[2]))


_PARAMETER = regex(rb"[?&#;](?:amp;)?([\w.-]++)=([\w.~+/=:|!*-]++)")


def _in_a_query(text: bytes, start: int, end: int) -> Iterator[Hit]:
    if not (match := _PARAMETER.match(text, start, start + _LONGEST)):
        return
    value = match[2].rstrip(b".:!")
    if values.is_token(value, 8) and not values.is_stock(value):
        url = text[max(0, start - 1024) : start].rpartition(b"://")[2] + text[start : match.end() + 256].split()[0]
        verdict = heads.verdict_on_parameter(match[1].decode(), value, url.decode("latin-1"))
        yield Hit(match.start(2), match.start(2) + len(value), verdict)


def _in_a_path(text: bytes, start: int, end: int) -> Iterator[Hit]:
    for hit in heads.secrets_in_paths(text[start:end]):
        if values.is_token(text[start + hit.start : start + hit.end], 6):
            yield Hit(start + hit.start, start + hit.end, hit.verdict)


_LOGIN = regex(rb"://([^\s/?#:@\"']{0,256}+)(?::([^\s/\"'`]{1,2048}|(?!\d*+/)[\w+/=]{1,128}+))?@[\w\[${]")


def _in_a_login(text: bytes, start: int, end: int) -> Iterator[Hit]:
    """A token may stand in the user's place."""
    if not (match := _LOGIN.match(text, start)):
        return
    if match[2] and match[2] != match[1]:
        yield Hit(*match.span(2), verdict_on_password(match[2]) and Verdict.CREDENTIAL)
    if values.is_token(match[1], 20):
        yield Hit(*match.span(1), Verdict.PRIVATE)


_MENTION = regex(rb"(?i:(pass(?:word|phrase|code))|key|token|secret|credentials?)(?= )")
_SAYS_WHICH = regex(
    rb"(?i)(?:api|access|secret|auth|private|bot|admin|license|my|our|your|new|(?:the|this|my|our) \w+) \Z"
)
_NEXT_WORD = regex(rb"\s++[\"'`*(]*+([^\s\"'`]{1,512}+)[\"'`]?\S*+")
_BRINGS_A_VALUE = regex(rb"(?:\s(?:is|was|to|now|be)|[:,])\Z")
_IS_AN_ID = regex(rb"[a-z]{2,12}[_:-]|[0-9a-f]{40}\Z|[0-9a-f]{64}\Z|SHA256:|.*(?:[(\[=]\w|\w\.\w|[<>])")
_MOST_WORDS = 10


def _in_a_sentence(text: bytes, start: int, end: int) -> Iterator[Hit]:
    """As in "the password for staging is …". Only a value that no word could be is taken."""
    if not (mention := _MENTION.match(text, start)) or text[start - 1 : start].isalpha():
        return
    if not (mention[1] or _SAYS_WHICH.search(text[max(0, start - 24) : start])):
        return
    position = mention.end()
    for _ in range(_MOST_WORDS):
        if not (word := _NEXT_WORD.match(text, position, position + 600)):
            return
        value = word[1].rstrip(b".,:;)*?")
        is_quoted = text[word.start(1) - 1] in b"\"'`" and word[0].endswith(
            word[1] + text[word.start(1) - 1 : word.start(1)]
        )
        if mention[1] and is_quoted and text.endswith(b" is", 0, position) and verdict_on_password(value):
            yield Hit(word.start(1), word.start(1) + len(value), values.as_a_guess(value))
            return
        if len(value) >= 8 and _BRINGS_A_VALUE.search(text[position - 4 : position]) and not _IS_AN_ID.match(value):
            is_one = verdict_on_doubtful(Says.PERHAPS_PASSWORD, value) if mention[1] else values.is_token(value, 20)
            if is_one:
                yield Hit(word.start(1), word.start(1) + len(value), values.as_a_guess(value))
                return
        position = word.end()


_QUOTE = r"(?:\\*[\"'])?"
_IN_A_URL = r"[\w.~:@=+/-]*"
_MENTIONED = (
    r"(?i:pass(?:word|phrase|code)|key|token|secret|credentials?)"
    r"(?: (?:[^\"\n.]|\.\\+n|\.\n)*)?(?: is| was| to| now| be|[:,])"
)

OPTIONS = Lead(
    "credential",
    Level.SECRETS,
    r"\s-(?:[apPwkNuU]|-(?:proxy-)?user|-auth|-value|-body)",
    _after_an_option,
    rf" -(?:(?:[apPwkN] ?|-value[ =]|-body[ =]){_QUOTE}[^\s\\-]{{3}}"
    rf"|(?:[uU]|-(?:proxy-)?user|-auth)[ =]?{_QUOTE}[^\s\\:]*[:%])",
)
COOKIES = Lead(
    "credential",
    Level.SECRETS,
    r"(?i:cookie)|\s-b",
    _in_cookies,
    r"(?:(?i:cookies?)[\\\"'\] :=,`\[]+| -b[\\\"' ]+)[\w.-]+=",
)
LEADS = (
    OPTIONS,
    Lead(
        "credential",
        Level.SECRETS,
        r"(?i:authorization)",
        _in_authorization,
        rf"(?i:authorization)[\\\"'\] :=>,`\[]+(?:[\w-]+ +)?(?:\w+=|[\w+/.:-]*{values.MIXED})",
    ),
    COOKIES,
    Lead(
        "credential",
        Level.SECRETS,
        r"[?&#;](?:amp;)?[\w.-]+=",
        _in_a_query,
        r"(?:[?&#;]|u0026)[\w.-]*(?i:key|token|secret|password|sig|signature|credential|hmac|id|code|ticket|auth)="
        rf"[\w.~+/:-]*{values.MIXED}",
    ),
    Lead(
        "credential",
        Level.SECRETS,
        r"://[^\s\"'<>]+",
        _in_a_path,
        rf"(?:://{_IN_A_URL}(?:{heads.MAY_HOLD_A_SECRET})){_IN_A_URL}{values.MIXED}|\w/(?:sse|mcp)\b",
    ),
    Lead("credential", Level.SECRETS, "://", _in_a_login, r"://[^\s/\\\"']+(?::[\w+/=]+)?@"),
)
SENTENCES = Lead(
    "credential",
    Level.SECRETS,
    r"(?i:pass(?:word|phrase|code)|key|token|secret|credentials?) ",
    _in_a_sentence,
    rf"{_MENTIONED}(?:\s|\\+n)+[\\\"'`*]*[^\s\\]*{values.MIXED}|(?i:password) is [\\\"'`]",
)
