"""Whose code is making a read, and where."""

from __future__ import annotations

import os
import sys
from binascii import crc32
from functools import lru_cache
from types import FrameType

_HERE = os.path.dirname(__file__)
_LIBRARY_ROOTS = (os.path.dirname(os.__file__) + os.sep, os.path.dirname(os.path.dirname(_HERE)) + os.sep)
_LIBRARY_FOLDERS = {"site-packages", "dist-packages", "__pypackages__"}
# These call a field's default_factory for whoever makes the object.
_GO_BETWEENS = ("/pydantic/main.py", "/pydantic/fields.py", "/pydantic/_internal/_dataclasses.py")
_HINT_FRAMES = 4


def own_caller() -> FrameType | None:
    """None when it is the standard library or an installed package that reads."""
    frame: FrameType | None = sys._getframe(1)
    while frame and _passes_on(frame.f_code.co_filename, frame.f_code.co_name):
        frame = frame.f_back
    return frame if frame and _is_own(frame) else None


def site_of(frame: FrameType) -> str:
    """Without folder or line, so that it outlasts a move and most edits."""
    return f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_code.co_name}"


def hint_of(frame: FrameType | None) -> int:
    """Threads and tasks at one site come in any order, but mostly differ in their arguments."""
    plain = []
    for _ in range(_HINT_FRAMES):
        if frame is None or not _is_own(frame):
            break
        code = frame.f_code
        for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]:
            value = frame.f_locals.get(name)
            if type(value) is str:
                plain.append(value[:200])
            elif type(value) is int:
                plain.append(str(value % 2**64))
        frame = frame.f_back
    return checksum(plain)


def checksum(words: list[str]) -> int:
    """Too short to give away a secret among the words."""
    return crc32("\0".join(words).encode(errors="replace")) & 0xFFFF


def _is_own(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    if file.startswith("<"):
        return not file.startswith("<frozen") and frame.f_globals.get("__name__") == "__main__"
    return _is_own_file(file)


@lru_cache(maxsize=4096)
def _is_own_file(file: str) -> bool:
    return not file.startswith(_LIBRARY_ROOTS) and _LIBRARY_FOLDERS.isdisjoint(file.split(os.sep))


@lru_cache(maxsize=4096)
def _passes_on(file: str, function: str) -> bool:
    generated = file.startswith("<") and function == "__init__"  # By dataclasses or attrs.
    return generated or file.startswith(_HERE) or file.replace(os.sep, "/").endswith(_GO_BETWEENS)
