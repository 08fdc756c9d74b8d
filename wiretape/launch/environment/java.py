"""Java reads neither the proxy variables nor PEM files: it takes system properties and a key store."""

import hashlib
import os
import re
import shutil
import struct
from binascii import a2b_base64
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from wiretape.launch.environment.lists import JAVA_TOOL_OPTIONS
from wiretape_store import files

_PASSWORD = "changeit"

# What precedes a certificate, and ends in its length: in a JKS file, and in a PKCS #12 file that is not encrypted.
_BEFORE_CERTIFICATE = (rb"\0\x05X\.509\0\0", rb"\x2a\x86\x48\x86\xf7\x0d\x01\x09\x16\x01\xa0\x82..\x04\x82")


def tool_options(url: str, bundle: Path, inherited: Mapping[str, str]) -> str:
    tap = urlsplit(url)
    properties = {
        "http.proxyHost": tap.hostname,
        "http.proxyPort": tap.port,
        "https.proxyHost": tap.hostname,
        "https.proxyPort": tap.port,
        "http.nonProxyHosts": "",
        "javax.net.ssl.trustStore": trust_store(bundle, inherited),
        "javax.net.ssl.trustStoreType": "JKS",
        "javax.net.ssl.trustStorePassword": _PASSWORD,
    }
    if tap.password:
        # Lets the program's Authenticator answer a CONNECT. The token stays out: the JVM prints these options.
        properties["jdk.http.auth.tunneling.disabledSchemes"] = ""
    words = " ".join(f"-D{name}={_quoted(str(value))}" for name, value in properties.items())
    return JAVA_TOOL_OPTIONS.adding([f"-Dwiretape=( {words} -Dwiretape=)"], inherited)


def trust_store(bundle: Path, inherited: Mapping[str, str]) -> Path:
    """The bundle's roots, and those that Java trusted before."""
    blocks = bundle.read_bytes().split(b"-----")[2::4]
    content = _jks(list(dict.fromkeys([*_decoded(blocks), *_earlier_roots(inherited)])))
    path = bundle.with_name(f"java-{content[-6:].hex()}.jks")
    if not path.exists():
        files.write_atomically(path, content)
    return path


def _decoded(blocks: Sequence[bytes]) -> Iterator[bytes]:
    for block in blocks:
        with suppress(ValueError):
            yield a2b_base64(block)


def _quoted(value: str) -> str:
    """The JVM knows both kinds of quotes, and no escapes."""
    return '"' + value.replace('"', '"\'"\'"') + '"' if re.search(r"""[\s"']""", value) else value


def _jks(certificates: Sequence[bytes]) -> bytes:
    """JKS, since every Java reads it, and PKCS #12 would mean parsing each certificate at every start."""
    parts = [struct.pack(">III", 0xFEEDFEED, 2, len(certificates))]
    for number, certificate in enumerate(certificates):
        parts += struct.pack(">IH6sQH5sI", 2, 6, b"%06d" % number, 0, 5, b"X.509", len(certificate)), certificate
    body = b"".join(parts)
    seal = hashlib.sha1(_PASSWORD.encode("utf-16-be") + b"Mighty Aphrodite" + body, usedforsecurity=False)
    return body + seal.digest()


def _earlier_roots(inherited: Mapping[str, str]) -> list[bytes]:
    words = JAVA_TOOL_OPTIONS.theirs(inherited.get("JAVA_TOOL_OPTIONS", ""))
    given = dict(re.sub(r"""(["'])(.*?)\1""", r"\2", word).partition("=")[::2] for word in words)
    file = given.get("-Djavax.net.ssl.trustStore") or _default_store(inherited)
    try:
        content = Path(file).read_bytes() if file else b""
    except OSError:
        return []
    found = [
        content[match.end() : match.end() + int.from_bytes(match[1])]
        for marker in _BEFORE_CERTIFICATE
        for match in re.finditer(marker + b"(..)", content, re.DOTALL)
    ]
    if found or not content:
        return found
    return _decrypted(content, given.get("-Djavax.net.ssl.trustStorePassword", _PASSWORD))


def _default_store(inherited: Mapping[str, str]) -> Path | None:
    home = inherited.get("JAVA_HOME")
    if not home and (program := shutil.which("java", path=inherited.get("PATH", ""))):
        home = os.path.dirname(os.path.dirname(os.path.realpath(program)))
    stores = (Path(home, part, "security", "cacerts") for part in ("lib", "jre/lib")) if home else ()
    return next(filter(os.path.exists, stores), None)


def _decrypted(content: bytes, password: str) -> list[bytes]:
    from cryptography.hazmat.primitives.serialization import Encoding, pkcs12

    try:
        store = pkcs12.load_pkcs12(content, password.encode())
    except ValueError:  # Java could not have opened it either.
        return []
    return [entry.certificate.public_bytes(Encoding.DER) for entry in (store.cert, *store.additional_certs) if entry]
