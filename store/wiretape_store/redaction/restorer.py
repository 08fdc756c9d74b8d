"""The finder that puts values back into an answer."""

from collections.abc import Callable

from wiretape_store.redaction import placeholders
from wiretape_store.redaction.editing import Edit, Finder
from wiretape_store.redaction.editing.escapes import IN_PROSE


class Restorer(Finder):
    """Gives the edits that replace each placeholder by its value, where that is known."""

    def __init__(self, value_of: Callable[[bytes], bytes | None]) -> None:
        self._value_of = value_of

    def hot_spots(self, data: bytes) -> Callable[[int], int]:
        return lambda start: data.find(b"redacted", start)

    def in_text(self, text: bytes, key: str = "") -> list[Edit]:
        found = ((match, self._value_of(placeholders.written(match))) for match in placeholders.ANY.finditer(text))
        return [Edit(*match.span(), IN_PROSE.escape(value, match[0])) for match, value in found if value]
