"""Reading Ed25519 keys, in OpenSSH's form or as PEM."""

import re
from collections.abc import Callable
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from wiretape_protocols.errors import UsageError
from wiretape_protocols.wire.user_text import decode_text

_MAX_FILE = 64 * 1024
_MAKE_ONE = "Make one: ssh-keygen -t ed25519 -f KEY"
_PRIVATE = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY-----")
_PEM_PUBLIC = re.compile(rb"-----BEGIN [A-Z ]*PUBLIC KEY-----")
_SSH_PUBLIC = re.compile(rb"(?:ssh|ecdsa|sk)-[\w@.-]+[ \t]+AAAA[A-Za-z0-9+/=]+")


def private_key(path: Path, passphrase: Callable[[], str]) -> Ed25519PrivateKey:
    """`passphrase` is called only for a key that has one."""
    data = _read(path)
    if not _PRIVATE.search(data):
        if _PEM_PUBLIC.search(data) or _SSH_PUBLIC.search(data):
            raise UsageError(f"{path} is a public key, and signing takes the private one: often the file without .pub")
        raise UsageError(f"{path} is not a private key in OpenSSH's form or PEM. {_MAKE_ONE}")
    load = serialization.load_ssh_private_key if b"BEGIN OPENSSH" in data else serialization.load_pem_private_key
    locked = False
    try:
        try:
            key = load(data, None)
        except (TypeError, ValueError) as error:  # Which of the two depends on the release of cryptography.
            if not (locked := "password" in str(error).lower()):
                raise
            key = load(data, passphrase().encode(errors="surrogateescape"))
    except (TypeError, ValueError):
        raise UsageError(f"the passphrase does not open {path}" if locked else f"the key {path} is damaged") from None
    except UnsupportedAlgorithm as error:
        raise UsageError(f"cannot use the key {path}: {error}. {_MAKE_ONE}") from None
    if not isinstance(key, Ed25519PrivateKey):
        raise _other_kind(path, key)
    return key


def public_key(path: Path) -> Ed25519PublicKey:
    data = _read(path)
    if _PRIVATE.search(data):
        raise UsageError(f"{path} is a private key, and checking takes the public one: often {path}.pub")
    lines = _SSH_PUBLIC.findall(data)
    if len(lines) > 1:
        raise UsageError(f"{path} holds {len(lines)} keys. Give a file with the signer's alone")
    try:
        key = serialization.load_ssh_public_key(lines[0]) if lines else serialization.load_pem_public_key(data)
    except (ValueError, UnsupportedAlgorithm):
        raise UsageError(f"{path} is not a public key in OpenSSH's form or PEM") from None
    if not isinstance(key, Ed25519PublicKey):
        raise _other_kind(path, key)
    return key


def _read(path: Path) -> bytes:
    try:
        with open(path.expanduser(), "rb") as file:
            data = file.read(_MAX_FILE)
    except OSError as error:
        raise UsageError(f"cannot read the key {path}: {error.strerror}") from None
    lines = decode_text(data, "replace").splitlines()
    return "".join(line.strip() + "\n" for line in lines).encode()


def _other_kind(path: Path, key: object) -> UsageError:
    kind = re.sub(r"(Private|Public)Key$", "", type(key).__name__)
    return UsageError(f"{path} is a key of the kind {kind}, and wiretape signs with Ed25519 alone. {_MAKE_ONE}")
