"""The certificate authority that a tap's clients trust.

`cryptography` takes a fifth of replay's start to import, so a kept authority is read without it, and so are the
certificates that it has issued before.
"""

import hashlib
import ssl
import tempfile
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self

from wiretape_store import files

_MAX_HOSTS = 1024
_CERTIFICATE = b"-----BEGIN CERTIFICATE-----"


class Authority:
    """A CA's key and certificate. It issues a certificate for each host that a client asks the tap for.

    With a folder for `leaves`, it keeps those certificates there for later taps.
    """

    def __init__(self, private_pem: bytes, expires: datetime, leaves: Path | None = None) -> None:
        self.private_pem = private_pem
        self.certificate_pem = private_pem[private_pem.index(_CERTIFICATE) :]
        self.expires = expires
        self._leaves = leaves
        self._contexts: dict[tuple[str, tuple[str, ...]], ssl.SSLContext] = {}

    @classmethod
    def create(cls, lifetime: timedelta, leaves: Path | None = None) -> Self:
        from wiretape_replay.tap import certificates

        expires = datetime.now(UTC) + lifetime
        return cls(certificates.new_authority(expires), expires, leaves)

    @classmethod
    def from_file(cls, content: bytes, leaves: Path | None = None) -> Self:
        """Raises ValueError on anything that `to_file` did not write."""
        label, _, pem = content.partition(b"\n")
        authority = cls(pem, datetime.fromisoformat(label.decode().partition("until ")[2].partition(",")[0]), leaves)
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
            if len(self._contexts) >= _MAX_HOSTS:
                self._contexts.clear()
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.set_alpn_protocols(protocols)
            context.num_tickets = 0
            self._load_leaf(context, host)
            self._contexts[host, protocols] = context
        return context

    def _load_leaf(self, context: ssl.SSLContext, host: str) -> None:
        """`ssl` reads keys from paths only."""
        if self._leaves:
            with suppress(OSError):  # A home that is full or read-only costs only time.
                context.load_cert_chain(self._kept_leaf(self._leaves, host))
                return
        with tempfile.NamedTemporaryFile(delete_on_close=False) as file:
            file.write(self.issue(host))
            file.close()
            context.load_cert_chain(file.name)

    def _kept_leaf(self, folder: Path, host: str) -> Path:
        """The file of the host's key and certificate, written if it is missing or damaged."""
        name = hashlib.sha256(self.certificate_pem + host.encode()).hexdigest()
        path = folder / f"{name[:32]}.pem"

        def labelled(pem: bytes) -> bytes:
            return f"{hashlib.sha256(name.encode() + pem).hexdigest()}\n".encode() + pem

        with suppress(FileNotFoundError):
            content = path.read_bytes()
            if content == labelled(content.partition(b"\n")[2]):
                return path
        folder.mkdir(mode=0o700, exist_ok=True)
        if len(kept := list(folder.glob("*.pem"))) >= _MAX_HOSTS:
            for old in kept:
                old.unlink(missing_ok=True)
        files.write_atomically(path, labelled(self.issue(host)), mode=0o600)
        return path
