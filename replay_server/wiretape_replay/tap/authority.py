"""The certificate authority that a tap's clients trust.

`cryptography` takes a fifth of replay's start to import, so a kept authority is read without it.
"""

import hashlib
import ssl
import tempfile
from datetime import UTC, datetime, timedelta
from typing import Self

_MAX_CONTEXTS = 1024
_CERTIFICATE = b"-----BEGIN CERTIFICATE-----"


class Authority:
    def __init__(self, private_pem: bytes, expires: datetime) -> None:
        self.private_pem = private_pem
        self.certificate_pem = private_pem[private_pem.index(_CERTIFICATE) :]
        self.expires = expires
        self._contexts: dict[tuple[str, tuple[str, ...]], ssl.SSLContext] = {}

    @classmethod
    def create(cls, lifetime: timedelta) -> Self:
        from wiretape_replay.tap import certificates

        expires = datetime.now(UTC) + lifetime
        return cls(certificates.new_authority(expires), expires)

    @classmethod
    def from_file(cls, content: bytes) -> Self:
        """Raises ValueError on anything that `to_file` did not write."""
        label, _, pem = content.partition(b"\n")
        authority = cls(pem, datetime.fromisoformat(label.decode().partition("until ")[2].partition(",")[0]))
        if authority.to_file() != content:
            raise ValueError("it does not match its hash")
        return authority

    def to_file(self) -> bytes:
        """PEM readers skip the first line."""
        label = f"wiretape CA, valid until {self.expires.isoformat()}, {hashlib.sha256(self.private_pem).hexdigest()}\n"
        return label.encode() + self.private_pem

    def issue(self, host: str) -> bytes:
        """A key and its certificate for the host, as PEM."""
        from wiretape_replay.tap import certificates

        return certificates.issue(self.private_pem, host)

    def server_context(self, host: str, protocols: tuple[str, ...]) -> ssl.SSLContext:
        context = self._contexts.get((host, protocols))
        if context is None:
            if len(self._contexts) >= _MAX_CONTEXTS:
                self._contexts.clear()
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.set_alpn_protocols(protocols)
            context.num_tickets = 0
            with tempfile.NamedTemporaryFile(delete_on_close=False) as file:  # ssl reads keys from paths only.
                file.write(self.issue(host))
                file.close()
                context.load_cert_chain(file.name)
            self._contexts[host, protocols] = context
        return context
