"""Giving the other roots to a TLS context that was made with the tap's CA alone, if it comes to need them.

Loading the public roots is most of what it costs to make a client, so a tap that only replays offers one. But such a
client may be kept, and later reach a real host: in an unmarked test, or past the tap to a database.
"""

import re
import ssl
import sys
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cache, wraps
from pathlib import Path
from typing import Any

ANY_HOST = ["*"]


class OneRoot:
    """The two sets of roots of one tap. A handshake is with the tap unless its host is among `live_hosts`."""

    def __init__(self, alone: str, bundle: str, port: int) -> None:
        self.live_hosts = ANY_HOST
        self.port = port
        # The files go with the tap, and a context may outlive it.
        self.bundle = Path(bundle).read_text("ascii", "ignore")
        _BY_CERTIFICATE[ssl.PEM_cert_to_DER_cert(Path(alone).read_text("ascii"))] = self
        _install()

    def is_enough_for(self, host: str | bytes | None) -> bool:
        """A pattern's port is disregarded, since a handshake does not name one."""
        if host is None:
            return not self.live_hosts
        name = (host.decode() if isinstance(host, bytes) else host).lower()
        patterns = (form for each in self.live_hosts for form in (each, re.sub(r"[\[\]]|:[\d*?]+$", "", each)))
        return not any(fnmatchcase(name, pattern.lower()) for pattern in patterns)


_BY_CERTIFICATE: dict[bytes, OneRoot] = {}


@cache
def _install() -> None:
    for name in ("wrap_socket", "wrap_bio"):
        setattr(ssl.SSLContext, name, _completing(getattr(ssl.SSLContext, name)))
    sys.addaudithook(_hear)


def _completing(wrap: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(wrap)
    def wrap_with_all_roots(context: ssl.SSLContext, *arguments: Any, **options: Any) -> Any:
        if context.cert_store_stats()["x509"] == 1:
            roots = _BY_CERTIFICATE.get(b"".join(context.get_ca_certs(binary_form=True)))
            if roots and not roots.is_enough_for(options.get("server_hostname")):
                context.load_verify_locations(cadata=roots.bundle)
        return wrap(context, *arguments, **options)

    return wrap_with_all_roots


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "socket.connect" and isinstance(arguments[1], tuple):
        for roots in list(_BY_CERTIFICATE.values()):
            if arguments[1][1:2] != (roots.port,):
                roots.live_hosts = ANY_HOST
