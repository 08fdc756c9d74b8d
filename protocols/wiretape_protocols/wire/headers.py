"""HTTP header lists."""

from collections.abc import Iterable

from wiretape_protocols.patterns import regex

type Headers = tuple[tuple[str, str], ...]
"""Ordered pairs as they were sent. Each character is one byte, as in Latin-1."""

_BOUNDARY = regex(r'(?i)\s*multipart/.*?boundary=(?:"([^"]+)"|([^\s;]+))')


def from_wire(fields: Iterable[tuple[bytes, bytes]]) -> Headers:
    return tuple([(name.decode("latin-1"), value.decode("latin-1")) for name, value in fields])


def header(headers: Headers, name: str) -> str:
    """The values of a lower-case name, joined by commas; empty when it is absent."""
    return ", ".join([value for key, value in headers if key.lower() == name])


def media_type(headers: Headers) -> str:
    return header(headers, "content-type").partition(";")[0].strip().lower()


def head_size(headers: Headers) -> int:
    return sum([len(name) + len(value) + 4 for name, value in headers])


def boundary_of(headers: Headers) -> bytes:
    match = _BOUNDARY.match(header(headers, "content-type"))
    return (match[1] or match[2]).encode("latin-1") if match else b""


def without(headers: Headers, names: frozenset[str]) -> Headers:
    return tuple([pair for pair in headers if pair[0].lower() not in names])
