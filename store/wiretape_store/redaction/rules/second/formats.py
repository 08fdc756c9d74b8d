"""Files and languages that give a secret a place of its own, with no name just before it."""

from collections.abc import Iterator

from wiretape_protocols.patterns import regex
from wiretape_store.redaction.policy import Level
from wiretape_store.redaction.rules import first
from wiretape_store.redaction.rules.rulebook import Hit, Judge, Lead, Shape, Verdict
from wiretape_store.redaction.rules.second import values
from wiretape_store.redaction.rules.second.printed import verdict_on_cookie, verdict_on_password
from wiretape_store.redaction.rules.second.settings import NEXT_LINE

_GROUPS_OF_IPV6 = regex(rb"(?::[0-9a-fA-F]{1,4}){3}:\Z")


def _password(text: bytes, start: int, end: int) -> Verdict:
    return verdict_on_password(text[start:end])


def _in_pgpass(text: bytes, start: int, end: int) -> Verdict:
    """The groups of an IPv6 address would pass for a port, a database and a user."""
    is_an_address = _GROUPS_OF_IPV6.search(text, max(0, start - 16), start)
    return Verdict.ORDINARY if is_an_address else _password(text, start, end)


def _token(shortest: int, verdict: Verdict = Verdict.CREDENTIAL) -> Judge:
    def judge(text: bytes, start: int, end: int) -> Verdict:
        value = text[start:end]
        return verdict if values.is_token(value, shortest) and not values.is_stock(value) else Verdict.ORDINARY

    return judge


def _chosen_or_random(text: bytes, start: int, end: int) -> Verdict:
    """For a place that other things have too."""
    value = text[start:end]
    return Verdict.ORDINARY if verdict_on_password(value) is not Verdict.CREDENTIAL else values.as_a_guess(value)


def _bearer(text: bytes, start: int, end: int) -> Verdict:
    value = text[start:end]
    is_one = values.looks_random(value) or (sum(map(value.count, b"0123456789")) > 2 and not values.is_stock(value))
    return Verdict.CREDENTIAL if is_one else Verdict.ORDINARY


def _listed_cookie(text: bytes, start: int, end: int) -> Verdict:
    return verdict_on_cookie(text[max(0, start - 40) : start].rpartition(b"\n")[2].removeprefix(b"#"), text[start:end])


def _always(text: bytes, start: int, end: int) -> Verdict:
    return Verdict.CREDENTIAL


_ARGUMENTS = regex(rb"[^()\n]{0,400}")
_LITERAL = regex(rb"[\"']([^\s\"']++)[\"'](?=\s*+(?:,|\Z))")


def _in_a_call(text: bytes, start: int, end: int) -> Iterator[Hit]:
    """A random string that is passed by position to what connects, signs or logs in."""
    arguments = _ARGUMENTS.match(text, end)
    shortest = 10 if b"onnect" in text[start:end] else 24
    for literal in _LITERAL.finditer(text, end, arguments.end() if arguments else end):
        value = literal[1]
        if values.is_token(value, shortest) and not (
            values.UUID.search(value) or b"." in value or values.is_stock(value)
        ):
            yield Hit(*literal.span(1), values.as_a_guess(value))


_ENTRY = regex(NEXT_LINE + rb"[\w.-]++: [\"']?([^\s\"']++)[\"']?")
_ENDS_THE_DATA = regex(rb"(?:kind|type|apiVersion|immutable): ")
_KIND_SECRET = regex(rb"kind: Secret\b")
_REACH = 8192


def _in_a_kubernetes_secret(text: bytes, start: int, end: int) -> Iterator[Hit]:
    """`kubectl` prints the kind after the data, and people write it before."""
    before, after = (
        text[max(0, start - 1024) : start].rpartition(b"---")[2],
        text[end : end + _REACH].partition(b"---")[0],
    )
    if not _KIND_SECRET.search(before + after):
        return
    position = end
    while (entry := _ENTRY.match(text, position, end + len(after))) and not _ENDS_THE_DATA.search(entry[0]):
        if verdict_on_password(entry[1]) is Verdict.CREDENTIAL and len(entry[1]) >= 8 and b"user" not in entry[0]:
            yield Hit(*entry.span(1), values.as_a_guess(entry[1]))
        position = entry.end()


_ROW = regex(rb"[^\r\n]{0,2000}+")
_LINE_BREAK = regex(rb"\r?\n")
_RULED_LINE = regex(rb"\r?\n[ |+:]*+-[ |+:-]++(?=\r?\n)")
_TITLES = regex(rb"[\w ,|]++")
_SECRET_COLUMN = r"(?i:password|api_key)"


def _in_a_column(text: bytes, start: int, end: int) -> Iterator[Hit]:
    """Of CSV, or of a table that a database's client printed, which has a line under its titles."""
    separator, before = text[start : start + 1], text[max(0, start - 400) : start].rpartition(b"\n")[2]
    titles = _ROW.match(text, start - len(before))
    if not (titles and _TITLES.fullmatch(titles[0])):
        return
    column, columns = before.count(separator) + 1, titles[0].count(separator)
    above = titles if separator == b"," else _RULED_LINE.match(text, titles.end())
    while above and (line_break := _LINE_BREAK.match(text, above.end())):
        if not (above := _ROW.match(text, line_break.end())) or above[0].count(separator) != columns:
            return
        cells = above[0].split(separator)
        value = cells[column].strip(b' "')
        at = above.start() + sum(map(len, cells[:column])) + column + cells[column].find(value)
        if b" " not in value:
            yield Hit(at, at + len(value), _chosen_or_random(text, at, at + len(value)))


_CALLED = r"(?:Client|[Cc]onnect|jwt\.\w+|Fernet|[Ll]ogin|Credentials?|hmac\.new|createHmac|Api|API|Bot)\("
_Q = r"[\"']"
_STRING = r"[\"']([^\"'\n]+)[\"']"
_WORD = r"[\"']?([^\s\"';|]+)"
_ESCAPED_Q = r"\\*[\"']"

# A pattern, its judge and its trigger.
_PLACES: tuple[tuple[str, Judge, str], ...] = (
    # .netrc, whose passwords may be plain words.
    (
        r"(?:machine[ \t]+\S+|default)\s+(?:\d+\t\s*)?login[ \t]+\S+\s+(?:\d+\t\s*)?password[ \t]+(\S+)",
        _password,
        r"login [^\s\\]+(?:\s|\\+[nt]|\d)+password ",
    ),
    # .pgpass
    (r"(?m)[\w.*-]:(?:\d{4,5}|\*):[\w*-]+:[\w.@*-]+:(\S+)$", _in_pgpass, r":(?:\d{4}|\*)\d?:[\w*-]+:[\w.@*-]+:"),
    # A shadow or htpasswd file, whose hashes can be cracked.
    (r"\w:(\$(?:2[aby]|[156y]|apr1)\$[\w$./=,]{20,})", _always, r"\w:\$(?:2[aby]|[156y]|apr1)\$"),
    # A cookie jar in Netscape's format, and a browser's cookies as a dict or as JSON.
    (r"\t(?:TRUE|FALSE)\t\d+\t\S+\t(\S+)", _listed_cookie, r"(?:TRUE|FALSE)(?:\t|\\+t)\d"),
    (
        rf"(?i:sess|sid|token|auth)[\w.-]*{_Q},\s*(?:\d+\t\s*)?{_Q}?value{_Q}?: *{_STRING}",
        _listed_cookie,
        rf"(?i:sess|sid)\w*{_ESCAPED_Q},(?:\s|\\+[nt]|\d)*\\*{_Q}?value",
    ),
    # A session's id where it is the credential: SOAP's, and a cookie that is named by itself.
    (
        rf"(?:<(?:\w+:)?sessionId>|\b(?:sessionid|PHPSESSID|JSESSIONID|connect\.sid|_\w+_session)"
        rf"{_Q}? ?[=:] ?{_Q}?)([\w.!:+/=-]+)",
        _token(20, Verdict.PRIVATE),
        r"sessionId(?:>|\\u003e)|(?:sessionid|SESSID|JSESSIONID|connect\.sid|_session)[\\\"' ]*[=:][\\\"' ]*[\w:-]*"
        + values.MIXED,
    ),
    # A form's field that has been filled in.
    (rf"<input\b[^<>\n]*\btype={_Q}password{_Q}[^<>\n]*\bvalue={_STRING}", _password, rf"type={_ESCAPED_Q}password"),
    # In YAML: a login, and a parameter of AWS's.
    (r"user(?:name)?: \S+\r?\n *pass: ([^\s\"']+)", _password, r"(?:\n|\\n) *pass: "),
    (r"Type: SecureString\r?\n *Value: ([^\s\"']+)", _password, "Type: SecureString"),
    # AWS's secret key has no mark, but comes after its id, in a download, a table or a call.
    (
        r"A[KS]IA[A-Z0-9]{16}(?:[^\n]{0,40}?[^\w+/\n])??([A-Za-z0-9+/]{40})(?:[^\w+/=]|$)",
        _token(40, Verdict.PRIVATE),
        r"A[KS]IA[A-Z0-9]{4}",
    ),
    # SQL
    (
        rf"(?:IDENTIFIED(?: WITH \w+)? BY|(?i:(?:['`\"]|user \S+) identified(?: with \w+)? by"
        rf"|(?:with|encrypted|login|user \S+|role \S+) password)) {_STRING}",
        _password,
        rf"(?i: by| password) {_ESCAPED_Q}",
    ),
    # Go's MySQL driver, and Oracle's clients.
    (r"\w:([^\s\"'`:]+)@(?:tcp|unix)\(", _password, r"@(?:tcp|unix)\("),
    (r"(?:oracle:thin:|(?:sqlplus|expdp|impdp) (?:-\w+ )?)\w+/([^\s@\"']+)", _password, "oracle:thin:|sqlplus |pdp "),
    # A user and a password as two arguments.
    (
        rf"(?:\bauth ?[=:] ?[(\[]|(?:Auth|Credentials?|[.]login|[.]basic|[.]auth|_auth|[.]authenticate)\("
        rf"|getConnection\([^,\n]+, ?)"
        rf"(?:{_Q}[^\"'\n]*{_Q}|[\w.]+), ?{_STRING}",
        _chosen_or_random,
        rf"(?:auth ?[=:] ?[(\[]|(?:[Aa]uth|Credentials?|login|basic|authenticate|getConnection)\()"
        rf"[^\s,]*, ?(?:{_ESCAPED_Q}|\w+, )",
    ),
    # Commands that read a password, or take one in a place of its own.
    (rf"ConvertTo-SecureString (?:-String )?{_STRING}", _password, "-SecureString "),
    (r"\w:([^\s\"']+)[\"']? *\| *(?:sudo )?chpasswd", _password, "chpasswd"),
    (
        rf"(?:echo|printf) (?:-n )?{_WORD}{_Q}? *\|[^|\n]*"
        r"(?:-password-stdin|sudo -S|--with-token|passwd --stdin|secret (?:put|create|set))",
        _password,
        r"-password-stdin|sudo -S|--with-token|passwd --stdin|secret (?:put|create|set)",
    ),
    (rf"htpasswd -\w*b\w* (?:-\w+ )*(?:\S*[./]\S* )?\w+ {_WORD}", _password, "htpasswd -"),
    (rf"-pass(?:in|out|word)? {_Q}?pass:([^\s\"']+)", _password, r"pass:\w"),
    (
        rf"(?:requirepass|masterauth|(?:add_user|change_password) \S+) {_WORD}",
        _chosen_or_random,
        "requirepass|masterauth|add_user ",
    ),
    (
        rf"(?:net user \S+|mc alias set \S+ \S+ \S+|wifi connect \S+ password) {_WORD}",
        _chosen_or_random,
        "net user |mc alias |wifi connect ",
    ),
    (
        r"(?:enable|username \S+(?: privilege \d+)?) (?:secret|password) [05789] (\S+)",
        _password,
        "(?:secret|password) [05789] ",
    ),
    (r"(?:vault login|add-authtoken|wandb login) ([\w.-]+)", _token(16), r"(?:vault|wandb) login "),
    # The private part of a JSON Web Key, a PEM key in base64, and PuTTY's.
    (rf"{_Q}(?:d|p|q|dp|dq|qi|k){_Q}: ?{_Q}([\w-]{{43,}}){_Q}", _token(43, Verdict.PRIVATE), r"kty[\\\"': ]+\w"),
    (
        r"LS0tLS1CRUdJTi(?:BQUklWQVRF|BSU0EgUFJJVkFURS|BFQyBQUklWQVRF|BPUEVOU1NIIFBSSVZBVEU)[A-Za-z0-9+/]{40,}={0,2}",
        _always,
        "LS0tLS1CRUdJTiB[QSFP]",
    ),
    (r"Private-Lines: \d+\s+((?:[A-Za-z0-9+/=]{20,}\s+)*[A-Za-z0-9+/=]{20,})", _always, "Private-Lines: "),
)

SHAPES = (
    *(shape for shape in first.SHAPES if shape.rule in ("private_key", "jwt")),
    Shape(
        "bearer_token",
        Level.SECRETS,
        r"\b[Bb]earer +([\w.~+/|:-]{15,}[\w~+/-]=*)",
        _bearer,
        r"[Bb]earer[ +][\w.~+/|:-]{12}",
    ),
    *(Shape("credential", Level.SECRETS, *place) for place in _PLACES),
)
LEADS = (
    Lead("credential", Level.SECRETS, _CALLED, _in_a_call, rf"{_CALLED}[^()\n]*{_Q}[\w+/-]*{values.MIXED}"),
    Lead("credential", Level.SECRETS, r"\b(?:data|stringData):", _in_a_kubernetes_secret, "kind: Secret"),
    Lead(
        "credential",
        Level.SECRETS,
        rf"(?:,|\| +){_SECRET_COLUMN} *[,|\r\n]",
        _in_a_column,
        rf"(?:,|\| +){_SECRET_COLUMN} *[,|\r\n\\]",
    ),
)
