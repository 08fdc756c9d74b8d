"""The one spelling of a request's URL that is stored and matched."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

from wiretape_protocols.patterns import regex

DEFAULT_PORTS = {"http": 80, "https": 443}

_URL = regex(r"([A-Za-z][A-Za-z0-9+.-]*)://(?:[^/?#]*@)?([^/?#]*)([^?]*)(\?.*)?", re.DOTALL)
_AUTHORITY = regex(r"(?:\[([0-9A-Fa-f:.]+)\]|([\w.~%-]+))(?::(\d{0,5}))?", re.ASCII)
_PRINTABLE = "".join(map(chr, range(0x21, 0x7F)))


class Url(NamedTuple):
    """An absolute URL, with its scheme and host in lower case and its port filled in. `parse_url` makes one."""

    scheme: str
    host: str
    port: int
    path: str
    query: str
    """With its question mark, or empty."""

    @property
    def authority(self) -> str:
        return join_authority(self.host, None if self.port == DEFAULT_PORTS.get(self.scheme, 0) else self.port)

    @property
    def target(self) -> str:
        return self.path + self.query

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}{self.path}{self.query}"


@lru_cache(maxsize=1024)
def parse_url(text: str) -> Url:
    """Raises ValueError. A user name and password are dropped."""
    match = _URL.fullmatch(text)
    if not match:
        raise ValueError("it is not an absolute URL")
    scheme = match[1].lower()
    host, port = split_authority(match[2], DEFAULT_PORTS.get(scheme, 0))
    return Url(scheme, host, port, match[3] or "/", match[4] or "")


def split_authority(text: str, default_port: int) -> tuple[str, int]:
    match = _AUTHORITY.fullmatch(text)
    if not match or int(match[3] or 0) > 65535:
        raise ValueError(f"{text[:80]!r} is not a host with an optional port")
    return (match[1] or match[2]).lower(), int(match[3]) if match[3] else default_port


def join_authority(host: str, port: int | None) -> str:
    name = f"[{host}]" if ":" in host else host
    return name if port is None else f"{name}:{port}"


def target_text(target: bytes) -> str:
    """A request target as text: bytes that a URL may not hold are escaped, and all else is left."""
    return quote(target, safe=_PRINTABLE)
