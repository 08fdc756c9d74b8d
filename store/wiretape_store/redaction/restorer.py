"""Putting values back in the place of their placeholders."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from hashlib import sha256
from itertools import accumulate

from wiretape_protocols.limits import IN_MEMORY
from wiretape_protocols.wire.headers import Headers
from wiretape_store.redaction import placeholders
from wiretape_store.redaction.editing import Edit, Finder, apply, apply_to_chunks, scan_for
from wiretape_store.redaction.editing.escapes import IN_PROSE
from wiretape_store.step import Body


class Restorer(Finder):
    """Gives the edits that replace each placeholder by its value, where that is known."""

    def __init__(self, value_of: Callable[[bytes], bytes | None]) -> None:
        self._value_of = value_of

    def hot_spots(self, data: bytes) -> Callable[[int], int]:
        return lambda start: data.find(b"redacted", start)

    def in_text(self, text: bytes, key: str = "") -> list[Edit]:
        found = ((match, self._value_of(placeholders.written(match))) for match in placeholders.ANY.finditer(text))
        return [Edit(*match.span(), IN_PROSE.escape(value, match[0])) for match, value in found if value]


def restored(body: Body, headers: Headers, values: Mapping[bytes, bytes], *, response: bool) -> Body:
    """A stored body with these values in the place of their placeholders."""
    data = body.read() if body.redacted and body.size <= IN_MEMORY else b""
    if not any(placeholder in data for placeholder in values):
        return body
    is_socket = any(chunk.frame for chunk in body.chunks[:1])
    ends = (lambda _: accumulate(chunk.size for chunk in body.chunks)) if is_socket else None
    edits = scan_for(Restorer(values.get), headers, response=response, message_ends=ends).scan(data, True)[1]
    data = apply(data, edits)
    return replace(body.holding(data, apply_to_chunks(body.chunks, edits)), sha256=sha256(data).hexdigest())
