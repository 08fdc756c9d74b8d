"""Redaction of the parts of an exchange."""

from wiretape_store.headers import Headers
from wiretape_store.redaction import credentials


class Redactor:
    def __init__(self) -> None:
        self.count = 0

    def headers(self, headers: Headers) -> Headers:
        return tuple([(name, credentials.clean_header(name, value, self._found)) for name, value in headers])

    def url(self, url: str, *, doubtful_too: bool = False) -> str:
        return credentials.clean_url(url, self._found, doubtful_too=doubtful_too)

    def text(self, text: str) -> str:
        return credentials.clean_url(text, self._found)

    def command(self, command: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(credentials.clean_command(list(command), self._found))

    def _found(self, value: str) -> None:
        self.count += 1
