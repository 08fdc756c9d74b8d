"""Run names, and the file names that stand for them on every common file system.

A file name holds only lower-case ASCII, so names that differ in case or in Unicode normalisation
never share a file on macOS or Windows.
"""

import re
from urllib.parse import unquote

from wiretape_protocols.errors import UsageError
from wiretape_protocols.patterns import regex

SUFFIX = ".jsonl"
LAST = "last"
MAX_PART = 200
MAX_NAME = 800

_UNSAFE = regex(r"[^a-z0-9_.,=@~\[\]()-]|^\.|\.$|\.(?=jsonl$)")
_SET_ASIDE = regex(r"(?<=[^/])~(?:old-\d{1,9}|[0-9a-f]{8})$")
_WINDOWS_DEVICE = regex(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)")


def to_path(name: str) -> str:
    """The run's file, relative to the store's `runs` folder."""
    parts = name.split("/")
    if any(part in ("", ".", "..") for part in parts):
        raise UsageError(f"{name!r} cannot name a run: no part of a name may be empty, '.' or '..'")
    if "\\" in name or not name.isprintable():
        raise UsageError(f"{name!r} cannot name a run: it holds a backslash or an unprintable character")
    encoded = [_encode(part) for part in parts]
    lengths = [len(part) for part in (*encoded[:-1], before_it_was_set_aside(encoded[-1]))]  # Any run can be set aside.
    if max(lengths) > MAX_PART or sum(lengths) + len(parts) > MAX_NAME:
        raise UsageError(
            f"{name[:40]!r}… is too long to name a run: as a file name it may have "
            f"{MAX_PART} characters between slashes and {MAX_NAME} in all"
        )
    return "/".join(encoded) + SUFFIX


def from_path(path: str) -> str:
    return unquote(re.sub(r"\+([a-z])", lambda match: match[1].upper(), path.removesuffix(SUFFIX)))


def set_aside(name: str, number: int) -> str:
    """What a run is called once another has taken its place."""
    return f"{name}~old-{number}"


def before_it_was_set_aside(name: str) -> str:
    return _SET_ASIDE.sub("", name)


def is_set_aside(name: str) -> bool:
    """Also true of a replacement that is being written, or that never took its name."""
    return bool(_SET_ASIDE.search(name))


def _encode(part: str) -> str:
    encoded = _UNSAFE.sub(_escape, part)
    return f"%{ord(encoded[0]):02x}{encoded[1:]}" if _WINDOWS_DEVICE.match(encoded) else encoded


def _escape(match: re.Match[str]) -> str:
    char = match[0]
    return "+" + char.lower() if "A" <= char <= "Z" else "".join(f"%{byte:02x}" for byte in char.encode())
