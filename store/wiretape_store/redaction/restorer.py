"""The finder that puts personal identifiers back into an answer, once a request has shown them."""

from collections.abc import Callable, Mapping

from wiretape_store.redaction import placeholders
from wiretape_store.redaction.editing import Edit, Finder
from wiretape_store.redaction.editing.escapes import IN_PROSE


class Restorer(Finder):
    """Gives the edits that replace each tagged placeholder by its value, where that is known."""

    def __init__(self, values: Mapping[bytes, bytes]) -> None:
        self._values = values

    def hot_spots(self, data: bytes) -> Callable[[int], int]:
        return lambda start: data.find(b"redacted", start)

    def in_text(self, text: bytes, key: str = "") -> list[Edit]:
        return [
            Edit(*match.span(), IN_PROSE.escape(self._values[match[2]], match[0]))
            for match in placeholders.ANY.finditer(text)
            if match[2] in self._values
        ]
