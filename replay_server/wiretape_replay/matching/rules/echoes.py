"""The finder that puts today's made-up values where an answer repeats the recorded ones."""

from collections.abc import Callable, Iterable

from wiretape_protocols.patterns import AnyOf, any_of, regex
from wiretape_replay.matching.rules.rule import Taken
from wiretape_store.redaction.editing import Edit, Finder
from wiretape_store.redaction.editing.escapes import IN_PROSE, View

_MAX_KEPT = 512
_WORD_GOES_ON = regex(rb"[A-Za-z0-9]")


class Echoes(Finder):
    def __init__(self) -> None:
        self._today: dict[bytes, bytes] = {}
        self._compiled: AnyOf | None = None

    def __bool__(self) -> bool:
        return bool(self._today)

    def learn(self, recorded: Iterable[Taken], received: Iterable[Taken]) -> None:
        for old, new in _pairs(recorded, received):
            if self._today.get(old, old) != new:
                self._today.pop(old, None)
                self._today.update({old: new} if old != new else {})
                self._compiled = None
        while len(self._today) > _MAX_KEPT:
            del self._today[next(iter(self._today))]

    def agreement(self, recorded: Iterable[Taken], received: Iterable[Taken]) -> int:
        """How far a step's masked values are the request's, or are known to stand for them."""
        ours, theirs = ([item.value.encode() for item in side] for side in (recorded, received))
        return sum(new in (old, self._today.get(old)) for old, new in zip(ours, theirs, strict=False))

    def hot_spots(self, data: bytes) -> Callable[[int], int]:
        trigger = self._patterns().trigger
        return lambda start: match.start() if (match := trigger.search(data, start)) else -1

    def in_text(self, text: bytes, key: str = "") -> list[Edit]:
        view = View(text, IN_PROSE)
        return self._edits(text) or [view.to_raw(edit) for edit in (self._edits(view.text) if view.escapes else ())]

    def _edits(self, text: bytes) -> list[Edit]:
        return [
            Edit(match.start(), match.end(), self._today[match[0]])
            for match in self._patterns().whole.finditer(text)
            if not _WORD_GOES_ON.match(text, match.end())
        ]

    def _patterns(self) -> AnyOf:
        if self._compiled is None:
            self._compiled = any_of(self._today)
        return self._compiled


def _pairs(recorded: Iterable[Taken], received: Iterable[Taken]) -> list[tuple[bytes, bytes]]:
    ours, theirs = ([item for item in side if item.masked] for side in (recorded, received))
    aligned = zip(ours, theirs, strict=True) if len(ours) == len(theirs) else ()
    return [(old.value.encode(), new.value.encode()) for old, new in aligned if old.echoes]
