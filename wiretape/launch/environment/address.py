"""Where a tap is, and the two URLs that say so."""

import re
from dataclasses import dataclass, field
from typing import Self

from wiretape_protocols.patterns import regex
from wiretape_protocols.wire.urls import join_authority, split_authority

_URL = regex(r"(?:http://)?(?:wiretape:([\w.~-]+)@)?([^/@\s]+)(?:/token/([\w.~-]+))?/?", re.ASCII)


@dataclass(frozen=True, slots=True)
class TapAddress:
    """A tap's host, port and token. Clients reach it as a proxy at `proxy`, or under the base URL `base`."""

    host: str
    port: int
    token: str = field(default="", repr=False)

    @classmethod
    def parse(cls, url: str) -> Self:
        """Takes the proxy URL, the base URL, HOST:PORT or a port. Raises ValueError."""
        if match := _URL.fullmatch(url):
            host, port = split_authority(re.sub(r"^:?(?=\d+$)", "127.0.0.1:", match[2]), 0)
            if port:
                return cls(host, port, match[1] or match[3] or "")
        raise ValueError("not a tap's address")

    @property
    def origin(self) -> str:
        """Without the token, and so fit for a message."""
        return f"http://{join_authority(self.host, self.port)}"

    @property
    def proxy(self) -> str:
        return self.origin.replace("//", f"//wiretape:{self.token}@") if self.token else self.origin

    @property
    def base(self) -> str:
        return f"{self.origin}/token/{self.token}" if self.token else self.origin


def reachable(host: str) -> str:
    """Where a client on this machine finds a tap that listens on this host."""
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)


def without_token(url: str) -> str:
    """For quoting a URL that could not be parsed."""
    return re.sub(r"[^/]*(?=@)|(?<=/token/)[^/]*", lambda match: match[0] and "…", url)
