"""Credentials in headers, URLs and command lines. These stay out of a run at every redaction level."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple
from urllib.parse import quote, unquote_plus

from wiretape_protocols.patterns import regex
from wiretape_store.redaction.rules.names import CREDENTIAL_HEADER, is_credential_header
from wiretape_store.redaction.rules.rulebook import Hit, Rulebook, Verdict

PLACEHOLDER = "[redacted:credential]"

_URL_HEADERS = frozenset({"location", "content-location", "referer", "link", "operation-location", "refresh"})


_PAIR = regex(r"(?<=[?&#;])([\w.%-]+)=([^&#\s\"'<>]+)")
_USERINFO = regex(r"(?<=://)([^/?#\s:@\"'\\]*:)?([^/?#\s\"'\\]+)(?=@)")
_COOKIE = regex(r"(^|;\s*)([^=;]*=)?([^;]+)")
_SCHEME = regex(r"(?i)(?:bearer|basic|token|key|api-?key|digest|negotiate|aws4-hmac-sha256) +")
_SUBPROTOCOL_KEY = regex(r"(?i)((?:api-?key|token|bearer)(?:\.|, *))([^,\s]+)")
_HEADER_IN_TEXT = regex(rf"(?i)((?:^|[\"'=]|-H\s*){CREDENTIAL_HEADER}):(\s*)([^\"'\r\n]+)")
_SECRET_OPTION = r"(?:--(?:[\w-]+-)?(?:key|apikey|token|secret|password|bearer|cookie))"
_OPTION_IN_TEXT = regex(
    rf"(?i)((?:^|\s)(?:{_SECRET_OPTION}[= ]|\w*(?:_KEY|TOKEN|SECRET|PASSWORD)=)[\"']?)([^\s\"'$-][^\s\"']*)"
)
_LOGIN_IN_TEXT = regex(r"((?:^|\s)(?:-[uU]\s*|--(?:proxy-)?user[= ])[\"']?[^\s:\"']*:)([^\s\"']+)")
_COOKIE_IN_TEXT = regex(r"((?:^|\s)-b\s*[\"']?)([\w-]+=[^\"']+)")


class Secret(NamedTuple):
    """A value that is being taken out of a head or a command."""

    value: str
    verdict: Verdict = Verdict.CREDENTIAL
    is_telling: bool = True
    """It is to be taken out wherever else it turns up."""


class Cleaner(NamedTuple):
    """Finds the places in headers, URLs and command lines that can hold a credential, and asks the rules about each."""

    rulebooks: Sequence[Rulebook]
    replace: Callable[[Secret], str] = lambda _: PLACEHOLDER
    """Gives the placeholder."""

    def header(self, name: str, value: str) -> str:
        name = name.lower()
        if name in _URL_HEADERS:
            return self.url(value)
        if name == "sec-websocket-protocol":  # Browsers cannot set headers, so realtime APIs take the key here.
            return _SUBPROTOCOL_KEY.sub(self._after_its_lead, value)
        if name.endswith(("cookie", "cookie2")) and is_credential_header(name):
            # Names and attributes stay, so that a client's cookie jar behaves as it did.
            return _COOKIE.sub(self._cookie, value, count=1 if name.startswith("set-") else 0)
        scheme = match[0] if (match := _SCHEME.match(value)) else ""
        for book in self.rulebooks if value else ():
            if verdict := book.header(name, value[len(scheme) :]):
                return scheme + self.replace(Secret(value[len(scheme) :], verdict))
        return value

    def url(self, text: str) -> str:
        """Works on any text that holds URLs."""

        def parameter(match: re.Match[str]) -> str:
            name, value = unquote_plus(match[1]), unquote_plus(match[2])
            verdict = next(filter(None, (book.parameter(name, value, text) for book in self.rulebooks)), None)
            return f"{match[1]}={quote(self.replace(Secret(value, verdict)), safe='')}" if verdict else match[0]

        def login(match: re.Match[str]) -> str:
            return (match[1] or "") + quote(self.replace(Secret(unquote_plus(match[2]))), safe="")

        for book in self.rulebooks:
            text = self._replaced(text, book.in_paths(_utf8(text)), lambda placeholder: quote(placeholder, safe=""))
        return _PAIR.sub(parameter, _USERINFO.sub(login, text) if "@" in text else text)

    def command(self, command: Sequence[str]) -> list[str]:
        """An argument may be a whole script, as after `sh -c`, so each is searched as text."""

        def header(match: re.Match[str]) -> str:
            name = re.split(r"[\"'=\s]|^-H", match[1])[-1]
            return match[0] if "$" in match[3] else f"{match[1]}:{match[2]}{self.header(name, match[3])}"

        cleaned = []
        for before, argument in zip(["", *command], command, strict=False):
            lead = f"{before} " if re.fullmatch(r"--?[\w-]+", before) else ""
            text = lead + _HEADER_IN_TEXT.sub(header, self.url(argument))
            for pattern in (_OPTION_IN_TEXT, _LOGIN_IN_TEXT):
                text = pattern.sub(self._after_its_lead, text)
            text = _COOKIE_IN_TEXT.sub(lambda match: match[1] + self.header("cookie", match[2]), text)
            cleaned.append(text[len(lead) :])
        for book in self.rulebooks if cleaned else ():
            cleaned = self._across_words(cleaned, book)
        return cleaned

    def _across_words(self, words: list[str], book: Rulebook) -> list[str]:
        """What an option means depends on the program, which is in another word."""
        hits = sorted(book.in_command(_utf8(" ".join(words))))
        cleaned, start = [], 0
        for word in words:
            end = start + len(_utf8(word))
            own = [Hit(a - start, min(b, end) - start, verdict) for a, b, verdict in hits if start <= a < end]
            cleaned.append(self._replaced(word, own))
            start = end + 1
        return cleaned

    def _replaced(self, text: str, hits: Iterable[Hit], spell: Callable[[str], str] = str) -> str:
        data, parts, done = _utf8(text), [], 0
        for start, end, verdict in hits:
            if start >= done and b"redacted" not in data[start:end]:
                secret = Secret(data[start:end].decode(errors="replace"), verdict)
                parts += [data[done:start], spell(self.replace(secret)).encode()]
                done = end
        return b"".join([*parts, data[done:]]).decode(errors="replace") if parts else text

    def _cookie(self, match: re.Match[str]) -> str:
        separator, name, value = match.groups("")
        if (value.endswith("=") and not name) or all(book.is_plain_cookie(name[:-1], value) for book in self.rulebooks):
            return match[0]
        is_telling = any(book.is_telling_cookie(name[:-1], value) for book in self.rulebooks)
        return separator + name + self.replace(Secret(value, is_telling=is_telling))

    def _after_its_lead(self, match: re.Match[str]) -> str:
        return match[1] + self.replace(Secret(match[2]))


def _utf8(text: str) -> bytes:
    return text.encode(errors="replace")
