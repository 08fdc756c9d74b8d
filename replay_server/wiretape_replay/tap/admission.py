"""Who may use a tap.

On loopback anyone may, except a web page: a browser will send one to any port, and a run holds answers
that are none of its business. On any other address there is a token.
"""

import base64
import hmac
import ipaddress
from contextlib import suppress
from typing import Final

from wiretape_protocols.wire.headers import Headers, header
from wiretape_protocols.wire.urls import split_authority
from wiretape_replay.tap.request import CONTROL_PREFIX, BadRequest

TOKEN_HEADER = "x-wiretape-token"
TOKEN_PREFIX = "/token/"
"""For a client that can only be given a base URL: `/token/TOKEN/https/...`."""

HEALTH = CONTROL_PREFIX + "health"
OWN_HEADERS = frozenset({TOKEN_HEADER, "proxy-authorization", "proxy-connection"})
"""These are for the tap, and reach neither the store nor the provider."""

# Go never sends a request for localhost through a proxy, so it is given this name for it.
LOOPBACK_ALIAS = "loopback.test"
_LOCAL_NAMES = ("localhost", "host.docker.internal", LOOPBACK_ALIAS)


class Admission:
    """Checks that a client may use the tap. Each check raises BadRequest if it may not."""

    def __init__(self, token: str = "") -> None:
        self.token: Final = token

    def admit_to_proxy(self, headers: Headers) -> None:
        """For a CONNECT, or a request for an absolute URL. A web page can send neither."""
        if self.token and not self._is_in(headers, "proxy-authorization"):
            raise BadRequest("this tap needs its token: use http://wiretape:TOKEN@HOST:PORT as the proxy", 407)

    def admit_to_tap(self, path: str, host: str, headers: Headers, *, admitted: bool) -> str:
        """For a base URL or a control route. Returns the path without the token."""
        if path.startswith(TOKEN_PREFIX):
            given, slash, rest = path.removeprefix(TOKEN_PREFIX).partition("/")
            path, admitted = slash + rest, admitted or self._is(given)
        if path == HEALTH:
            return path
        if header(headers, "origin") or header(headers, "sec-fetch-site") not in ("", "none"):
            raise BadRequest("a web page may not use this tap", 403)
        if not self.token:
            if not _is_local(host):  # A page whose own name has been pointed at loopback.
                raise BadRequest("this tap answers only to localhost or to an IP address", 403)
        elif not (admitted or self._is_in(headers, "authorization" if path.startswith(CONTROL_PREFIX) else "")):
            raise BadRequest(
                f"this tap needs its token, in {TOKEN_HEADER} or as {TOKEN_PREFIX}TOKEN before the path", 401
            )
        return path

    def _is_in(self, headers: Headers, name: str) -> bool:
        scheme, _, value = header(headers, name).partition(" ")
        given = [header(headers, TOKEN_HEADER), value]
        if scheme.lower() == "basic":
            with suppress(ValueError):
                given += base64.b64decode(value).decode("latin-1").split(":", 1)
        return any(map(self._is, given))

    def _is(self, given: str) -> bool:
        return hmac.compare_digest(given.encode(), self.token.encode())


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _is_local(authority: str) -> bool:
    try:
        host = split_authority(authority or "localhost", 0)[0]
        return host in _LOCAL_NAMES or host.endswith(".localhost") or bool(ipaddress.ip_address(host))
    except ValueError:
        return False
