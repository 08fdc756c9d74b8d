"""Editing URLs and headers."""

import re
from functools import partial
from urllib.parse import quote

from wiretape_protocols.patterns import regex
from wiretape_protocols.wire.headers import Headers
from wiretape_store.redaction.editing.edits import Edit, Found, apply, found_in
from wiretape_store.redaction.editing.finder import Finder
from wiretape_store.redaction.editing.json_scan import value_edits
from wiretape_store.redaction.editing.text import form_edits

_URL = regex(rb"[^/]*//[^/?]*([^?]*)\??(.*)", re.DOTALL)
# An exchange cannot be replayed without these as they were.
_STRUCTURAL = frozenset({"host", "content-type", "content-length"})


def url_edits(finder: Finder, url: bytes) -> list[Edit]:
    """In the path and the query. The host is what a step is found by."""
    match = _URL.fullmatch(url)
    if not match:
        return []
    edits = [
        edit._replace(new=quote(edit.new, safe="%").encode()).moved(match.start(1))
        for edit in value_edits(finder, match[1])
    ]
    return edits + [edit.moved(match.start(2)) for edit in form_edits(match[2], partial(value_edits, finder))]


def header_edits(finder: Finder, headers: Headers) -> tuple[Headers, tuple[Found, ...]]:
    fields = "".join([f'"{name}": {value}\n' for name, value in headers])
    if not finder.is_hot(fields.encode("latin-1", "replace")):
        return headers, ()
    edited = []
    found: tuple[Found, ...] = ()
    for name, value in headers:
        raw = value.encode("latin-1", "replace")
        # A header that names a credential has been dealt with, and its scheme or attributes are to stay.
        key = "" if "[redacted:" in value else name
        edits = [] if name.lower() in _STRUCTURAL else value_edits(finder, raw, key)
        found += found_in(edit.within(name.lower()) for edit in edits)
        edited.append((name, apply(raw, edits).decode("latin-1") if edits else value))
    return tuple(edited), found
