"""What secret stores answer: objects in which one field shows that another, with a plain name, holds a secret.

That field may come before the secret or after it, or stand in the object around it. So a text that has one of the marks
is read into objects first. It may be JSON, a dict that Python printed or a literal of JavaScript, whole or cut short.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from wiretape_protocols.patterns import regex
from wiretape_store.redaction.policy import Level
from wiretape_store.redaction.rules.rulebook import Hit, Lead, Verdict, compiled
from wiretape_store.redaction.rules.second.printed import verdict_on_cookie, verdict_on_password

_MARKS = (
    r"kindQ: *QSecret(?:List)?Q|SecureStringQ|CONCEALEDQ|sensitiveQ: *[Tt]rue|pass(?:Q)?: *Q"
    r"|(?:lease_duration|computed|Plaintext|secretBundleContent|secretValue|dataCrc32c|httpOnly)Q:"
    r"|\.vault\.[a-z.]+\\?/(?:deleted)?secrets\\?/[\w\\/-]+Q|/secrets/[\w-]+/versions/\w+Q"
)
"""`Q` is a quote."""
_UNESCAPED_MARKS = _MARKS.replace("Q", "[\"']")
# A quote before `{"name":` is what is left of a string whose escapes were taken off.
_TOKEN = regex(
    rb"""(?:(?<!\\)"(?!\{"\w++":)((?:[^"\\\n]++|\\.)*+)"|(?<![\w\\])'((?:[^'\\\n]++|\\.)*+)'|(\w++))"""
    rb"([ \t]*+:)?|([\[\]{},])"
)
_IN_KEY_VAULT = regex(rb"\.vault\.[a-z.]+\\?/(?:deleted)?secrets")
_IN_SECRET_MANAGER = regex(rb"projects/.*/secrets/.*/versions/")
# A store also keeps the settings that go with a secret. Taken for credentials, they would no longer count in matching.
_IS_A_SETTING = regex(
    rb"(?i)(?:user(?:name)?|login|host(?:name)?|port|name(?:space)?|database|region|bucket|path|type|env(?:ironment)?"
    rb"|time|version|crt|certificate)\Z"
)


@dataclass(slots=True)
class _Object:
    """The fields of one object. Those in a list count as the list's own, if they are objects."""

    name: bytes
    words: dict[bytes, bytes] = field(default_factory=dict)
    """The value of each field that is a string, a number or a constant."""
    starts: dict[bytes, int] = field(default_factory=dict)
    """Where those that are strings begin."""
    children: list["_Object"] = field(default_factory=list)

    def inside(self, *names: bytes) -> list["_Object"]:
        return [child for child in self.children if child.name in names]

    def has(self, *names: bytes) -> bool:
        return all(name in self.words for name in names)


def _objects(text: bytes) -> list[_Object]:
    found = [_Object(b"")]
    open_ones, name = [(found[0], b"")], b""
    for token in _TOKEN.finditer(text):
        current, list_name = open_ones[-1]
        group = 1 if token[1] is not None else 2 if token[2] is not None else 3
        if token[4]:
            name = token[group]
            continue
        if token[5] == b"{":
            found.append(child := _Object(name or list_name))
            current.children.append(child)
            open_ones.append((child, b""))
        elif token[5] == b"[":
            open_ones.append((current, name))
        elif token[5] in (b"}", b"]"):
            del open_ones[max(1, len(open_ones) - 1) :]
        elif name and not token[5]:
            current.words[name] = token[group]
            if group < 3:
                current.starts[name] = token.start(group)
        name = b""
    return found


def _secret_fields(each: _Object) -> Iterator[tuple[_Object, bytes]]:
    """The fields that an object shows to be secret: its own, or those of objects inside it."""
    word = each.words.get
    if word(b"kind") in (b"Secret", b"SecretList"):  # Kubernetes
        for secret in (each, *each.inside(b"items")):
            yield from _all_of(secret.inside(b"data", b"stringData"))
    if each.has(b"lease_duration"):  # Vault and OpenBao. Version 2 of their kv store wraps the data once more.
        for data in each.inside(b"data"):
            yield from _all_of(data.inside(b"data") or [data])
    is_googles = _IN_SECRET_MANAGER.match(word(b"name", b"")[:400])
    yield from ((payload, b"data") for payload in each.inside(b"payload") if is_googles or payload.has(b"dataCrc32c"))
    if (
        _IN_KEY_VAULT.search(word(b"id", b""))  # Azure
        or word(b"type") == b"CONCEALED"  # 1Password
        or word(b"sensitive") in (b"true", b"True")  # Terraform
    ):
        yield each, b"value"
    if word(b"Type") == b"SecureString":  # AWS's Parameter Store
        yield each, b"Value"
    if each.has(b"KeyId"):  # AWS's KMS
        yield each, b"Plaintext"
    if each.name == b"secretBundleContent":  # Oracle
        yield each, b"content"
    if each.has(b"raw", b"computed") and not _IS_A_SETTING.search(each.name) and each.name.isupper():  # Doppler
        yield from ((each, b"raw"), (each, b"computed"))
    if each.has(b"secretKey"):  # Infisical
        yield each, b"secretValue"
    if each.name == b"auth" or each.has(b"host", b"user"):  # nodemailer and its kind
        yield each, b"pass"
    if each.has(b"httpOnly") and verdict_on_cookie(word(b"name", b""), word(b"value", b"")) is Verdict.CREDENTIAL:
        yield each, b"value"  # A browser's cookies


def _all_of(objects: list[_Object]) -> Iterator[tuple[_Object, bytes]]:
    for each in objects:
        names = (name for name, value in each.words.items() if len(value) >= 6 and not value.isdigit())
        yield from ((each, name) for name in names if not _IS_A_SETTING.search(name[-32:]))


def _secrets(text: bytes) -> dict[int, bytes]:
    """By where each begins."""
    fields = (found for each in _objects(text) for found in _secret_fields(each))
    return {each.starts[name]: each.words[name] for each, name in fields if name in each.starts}


def starts_of_secrets(document: bytes, start: int) -> frozenset[int]:
    """For JSON that is walked string by string, from `start` on. A document within a string is not looked into."""
    return frozenset(_secrets(document) if compiled(_UNESCAPED_MARKS).search(document, start) else ())


def _in_prose(text: bytes, start: int, end: int) -> Iterator[Hit]:
    yield from (Hit(at, at + len(value), verdict_on_password(value)) for at, value in sorted(_secrets(text).items()))
    yield Hit(len(text), len(text), Verdict.ORDINARY)  # All of it has been read, so no later mark needs a look.


_ROW = regex(rb"\r?\n([\w.-]++) {2,}+(\S++)")


def _in_a_table(text: bytes, start: int, end: int) -> Iterator[Hit]:
    """As `vault kv get` prints it."""
    while row := _ROW.match(text, end):
        if len(row[2]) >= 6 and not _IS_A_SETTING.search(row[1][-32:]):
            yield Hit(*row.span(2), verdict_on_password(row[2]))
        end = row.end()


LEADS = (
    Lead("credential", Level.SECRETS, _UNESCAPED_MARKS, _in_prose, _MARKS.replace("Q", r"\\*[\"']")),
    Lead("credential", Level.SECRETS, r"= Data =+\s+Key +Value\s+-+ +-+", _in_a_table, "== Data =="),
)
