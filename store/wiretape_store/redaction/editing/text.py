"""Bodies with no structure to respect, and forms."""

from collections.abc import Callable
from urllib.parse import unquote_plus

from wiretape_protocols.patterns import regex
from wiretape_store.redaction.editing.edits import Edit
from wiretape_store.redaction.editing.escapes import FORM, View
from wiretape_store.redaction.editing.finder import CLAIMED, Finder

LONG = 64 * 1024
"""Text is held back until a natural end, or until it is this long."""

_MARGIN = 8 * 1024
_CONTEXT = 256
_FIELD = regex(rb"(?:([^&=]*+)=)?([^&]*+)")


def settle(data: bytes, cut: int, edits: list[Edit]) -> tuple[int, list[Edit]]:
    """Move a cut so that it parts no edit from the words that lead up to it."""
    begun = data.rfind(b"-----BEGIN ", max(0, cut - _MARGIN), cut)
    if begun >= 0 and data.find(b"-----END ", begun, cut) < 0:  # A key goes on for many lines.
        cut = begun
    for edit in edits:
        if edit.start - _CONTEXT < cut < edit.end < len(data) - _MARGIN // 2:
            cut = edit.end
            break
    for edit in reversed(edits):
        if edit.start < cut < edit.end + (edit.end == len(data)):
            cut = max(0, edit.start - _CONTEXT)
    return cut, [edit for edit in edits if edit.end <= cut]


def long_cut(data: bytes) -> int:
    """Near the end, between words if there are any, and never inside an escape."""
    cut = len(data) - _MARGIN
    if (space := data.rfind(b" ", cut - _MARGIN, cut)) > 0:
        return space + 1
    while cut > 0 and (escape := data.rfind(b"\\", max(0, cut - 12), cut)) >= 0:
        if cut < len(data) - 2 * _MARGIN and data[escape - 1] != data[escape]:
            return escape
        cut = escape
    return cut


class TextScan:
    """The `Scan` for prose or binary data. It settles whole lines if `by_line`, and otherwise only long stretches."""

    def __init__(self, finder: Finder, find: Callable[[bytes], list[Edit]], *, by_line: bool) -> None:
        self._finder = finder
        self._find = find
        self._by_line = by_line

    def scan(self, data: bytes, final: bool) -> tuple[int, list[Edit]]:
        if final:
            return len(data), self._edits(data)
        cut = long_cut(data) if len(data) > LONG else data.rfind(b"\n") + 1 if self._by_line else 0
        return settle(data, cut, self._edits(data)) if cut else (0, [])

    def _edits(self, data: bytes) -> list[Edit]:
        return self._find(data) if self._finder.is_hot(data) else []


def form_edits(data: bytes, value_edits: Callable[[bytes, str], list[Edit]]) -> list[Edit]:
    edits = []
    redeems_a_code = b"grant_type=authorization_code" in data
    for field in _FIELD.finditer(data):
        name = ""
        for group in (1, 2):
            if field[group]:
                view = View(field[group], FORM)
                key = CLAIMED if redeems_a_code and name == "code" else name
                found = [view.to_raw(edit) for edit in value_edits(view.text, key)]
                edits += [edit.moved(field.start(group)).within(name) for edit in found]
                name = "(redacted)" if found else unquote_plus(field[group].decode(errors="replace"))
    return edits
