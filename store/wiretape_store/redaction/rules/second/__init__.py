"""Version 2 of the rules, which new runs are redacted by.

A value is taken for its vendor's mark (`vendors`), for its name (`names`, in `settings` and `heads`), or for its place
(`printed`, `formats`, `vaults`). How it looks (`values`) never suffices, or ids and signatures would go too.
"""

from collections.abc import Collection, Iterable

from wiretape_protocols.patterns import regex
from wiretape_store.redaction.rules.rulebook import Hit, Rulebook, Verdict
from wiretape_store.redaction.rules.second import (
    formats,
    heads,
    names,
    personal,
    printed,
    settings,
    values,
    vaults,
    vendors,
)
from wiretape_store.redaction.rules.second.names import Says, says

_TABLE_OF_TOML = regex(rb"\s*\[\[[A-Za-z][\w.-]*\]\]\s*\n")
_KIND_OF_KEY = regex(rb"RSA|EC|OKP|oct")
_NAME_OF_AN_AZURE_KEY = regex(rb"key[12]")


class Second(Rulebook):
    """Only what is plainly a credential is exempt from matching."""

    shapes = (
        *formats.SHAPES[:2],
        *vendors.SHAPES,
        *formats.SHAPES[2:],
        *printed.LEADS,
        settings.LEAD,
        *formats.LEADS,
        *vaults.LEADS,
        printed.SENTENCES,
        *personal.SHAPES,
    )
    credential_fields = f"{names.PASSWORD_ENDINGS}|{names.KEY_ENDINGS}"
    doubtful_fields = names.DOUBTFUL_ENDINGS
    has_wide_triggers = True
    reads_lists_as_commands = True

    @property
    def quoted_fields(self) -> str:
        """Only a password holds escapes. Any other field in prose is a setting like the rest."""
        return names.PASSWORD_ENDINGS

    @property
    def field_trigger(self) -> str:
        named = r"(?:pass(?:word|wd|phrase)|secret_?(?:string|binary|key_base)|verifier|key_?id|keys)[\w-]*\\*\""
        beside = r"(?:[\w-](?:key|token|secret|pass|sessi?o?n?id|[_.]sid|_session))\\*\""
        beside += r"|SecureString|(?:kty|keyName)[\\\": ]+\w"
        in_json = rf"(?:{self.doubtful_fields}|secret_?id|[_-]pw)(?:[_-]?(?:\d|data|value|bin))?\"\s*:"
        unseen_marks = r"\\u002[27]|%2[27]|\\u001b|\x1b"
        return f"(?i:{named}|{beside}|{in_json})|{unseen_marks}"

    def takes_for_json(self, text: bytes) -> bool:
        return not _TABLE_OF_TOML.match(text)

    def field_rank(self, name: str) -> int:
        said = says(name)
        return 2 if said >= Says.KEY else int(bool(said))

    def field(self, rank: int, name: str, value: bytes) -> Verdict:
        if rank < 2 and name.lower() in ("cookie", "set-cookie"):
            holds_one = any(printed.COOKIES.hits(b"cookie: " + value))
            return Verdict.CREDENTIAL if holds_one else Verdict.ORDINARY
        if rank < 2:
            return names.verdict_on_doubtful(says(name), value)
        return Verdict.ORDINARY if values.is_no_secret(value) else Verdict.CREDENTIAL

    def quoted_field(self, rank: int, name: str, value: bytes) -> Verdict:
        if not (said := says(name)):  # The user has named it.
            return self.field(rank, name, value)
        return settings.verdict_on_setting(said, name.encode("latin-1"), value, settings.Written.LITERAL)

    def field_beside(self, name: str, value: bytes) -> str:
        if name == "kty" and (kind := _KIND_OF_KEY.fullmatch(value)):
            return "k" if kind[0] == b"oct" else "d"
        if name == "Type" and value == b"SecureString":
            return "Value"
        if name == "keyName" and _NAME_OF_AN_AZURE_KEY.fullmatch(value):
            return "value"
        is_named = name in ("name", "key", "Name", "Key") and len(value) <= 64
        if is_named and heads.plainly_names_a_credential(value.decode("latin-1")):
            return "Value" if name[0].isupper() else "value"
        return ""

    def strings_by_context(self, document: bytes, start: int) -> Collection[int]:
        return vaults.starts_of_secrets(document, start)

    def header(self, name: str, value: str) -> Verdict:
        return heads.verdict_on_header(name, value)

    def parameter(self, name: str, value: str, url: str) -> Verdict:
        return heads.verdict_on_parameter(name, value.encode(errors="replace"), url)

    def in_paths(self, text: bytes) -> Iterable[Hit]:
        return heads.secrets_in_paths(text)

    def in_command(self, line: bytes) -> Iterable[Hit]:
        return (hit for lead in (printed.OPTIONS, settings.LEAD) for hit in lead.hits(line))

    def is_plain_cookie(self, name: str, value: str) -> bool:
        return heads.is_plain_cookie(name, value.encode(errors="replace"))

    def is_telling_cookie(self, name: str, value: str) -> bool:
        return heads.is_session_cookie(name, value.encode(errors="replace"))
