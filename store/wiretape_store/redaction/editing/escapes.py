"""Text with its escapes taken off, and the way back to where each byte stood."""

import json
import re
from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

from wiretape_protocols.patterns import regex
from wiretape_store.redaction.editing.edits import Edit

_JSON = rb'\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\["\\/bfnrt]'
_PERCENT = rb"%[0-9a-fA-F]{2}"
_COLOUR = rb"\x1b\[[0-9;]{0,20}[mK]"
_COLOURS_AT_END = regex(rb"(?:%b){1,8}\Z" % _COLOUR)
_NEEDS_JSON_ESCAPE = regex(rb'["\\\x00-\x1f]')


class Escaping(NamedTuple):
    """One way of escaping text: what its escapes look like, and how to escape new text to suit."""

    pattern: re.Pattern[bytes]
    escape: Callable[[bytes, bytes], bytes]
    """Takes new text, and the escaped text that it replaces."""


def _for_json(new: bytes, _: bytes) -> bytes:
    return _NEEDS_JSON_ESCAPE.sub(lambda match: json.dumps(match[0].decode())[1:-1].encode(), new)


def _for_url(new: bytes, _: bytes) -> bytes:
    return quote(new, safe="").encode()


def _as_before(new: bytes, old: bytes) -> bytes:
    return _for_url(new, old) if re.search(_PERCENT, old) else new


JSON_STRING = Escaping(regex(_JSON), _for_json)
FORM = Escaping(regex(_PERCENT + rb"|\+"), _for_url)
IN_PROSE = Escaping(regex(b"|".join([_JSON, _PERCENT, _COLOUR])), _as_before)
"""Text that may quote a piece of JSON or a URL anywhere, or come from a terminal."""


def unescaped(raw: bytes, escaping: Escaping) -> bytes:
    """A `View`'s text, for when there is no need for the way back."""
    return escaping.pattern.sub(lambda match: _plain(match[0]), raw)


class View:
    """Escaped text as it reads. Search its `text`, and turn each edit into one of the raw bytes with `to_raw`."""

    def __init__(self, raw: bytes, escaping: Escaping) -> None:
        self._raw = raw
        self._escaping = escaping
        self.text, self.escapes = escaping.pattern.subn(lambda match: _plain(match[0]), raw)
        self._ends: list[int] = []
        self._shifts: list[int] = []

    def to_raw(self, edit: Edit) -> Edit:
        start, end = self._offset(edit.start), self._offset(edit.end)
        if self._escaping is IN_PROSE and (colours := _COLOURS_AT_END.search(self._raw, max(start, end - 64), end)):
            end = colours.start()
        return Edit(start, end, self._escaping.escape(edit.new, self._raw[start:end]), edit.found)

    def _offset(self, offset: int) -> int:
        if not self._ends:  # Most views are never edited, so the map is made only now.
            self._ends, self._shifts = [0], [0]
            for match in self._escaping.pattern.finditer(self._raw):
                self._shifts.append(self._shifts[-1] + len(match[0]) - len(_plain(match[0])))
                self._ends.append(match.end() - self._shifts[-1])
        return offset + self._shifts[bisect_right(self._ends, offset) - 1]


@lru_cache(maxsize=8192)
def _plain(escape: bytes) -> bytes:
    if escape == b"+":
        return b" "
    if escape.startswith(b"\x1b"):
        return b""
    if escape.startswith(b"%"):
        return bytes([int(escape[1:], 16)])
    text: str = json.loads(b'"%b"' % escape)
    return text.encode(errors="surrogatepass")
