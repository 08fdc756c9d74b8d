"""Echoes: where an answer repeats a value that the agent made up, it gets today's value in that one's place."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from wiretape_protocols.patterns import regex
from wiretape_replay.matching.rules.rule import Taken
from wiretape_store.redaction.editing import Edit, Finder
from wiretape_store.redaction.editing.escapes import IN_PROSE, View

_MAX_KEPT = 1024
"""Beyond those that the latest request holds."""
_WORD = regex(rb"[A-Za-z0-9]+")


class Echoes(Finder):
    """Learns today's value for each recorded one from the requests that match, and finds the recorded ones in answers.

    There is a new value with nearly every request, so they are searched for one by one and no pattern is compiled.
    """

    def __init__(self) -> None:
        self._today: dict[str, str] = {}
        self._by_word: dict[bytes, dict[bytes, bytes]] = {}
        """The pairs that differ, by the longest stretch of the recorded value that no escaping touches."""

    def __bool__(self) -> bool:
        return bool(self._by_word)

    def today(self, recorded: str) -> str | None:
        return self._today.get(recorded)

    def learn(self, recorded: Sequence[Taken], received: Sequence[Taken]) -> None:
        """Takes what masks took out of two requests that match."""
        if len(recorded) != len(received):
            return
        pairs = {old.value: new.value for old, new in zip(recorded, received, strict=True) if old.echoes}
        if not pairs.items() <= self._today.items():
            for old, new in [pair for pair in pairs.items() if pair not in self._today.items()]:
                self._set(old, new)
            extra = max(0, len(self._today) - len(pairs) - _MAX_KEPT)
            for old in list(islice((old for old in self._today if old not in pairs), extra)):
                self._set(old, old)
                del self._today[old]

    def agreements(self, recorded: Iterable[Taken], received: Iterable[Taken]) -> Iterator[bool]:
        """For each masked value of a step, whether it is the request's, or is known to stand for that."""
        pairs = zip(recorded, received, strict=False)
        return (new.value in (old.value, self._today.get(old.value)) for old, new in pairs)

    def hot_spots(self, data: bytes) -> Callable[[int], int]:
        places = dict.fromkeys(filter(data.__contains__, self._by_word), -1)

        def next_hot(start: int) -> int:
            for word in [word for word, place in places.items() if place < start]:
                places[word] = data.find(word, start)
                if places[word] < 0:
                    del places[word]
            return min(places.values(), default=-1)

        return next_hot

    def in_text(self, text: bytes, key: str = "") -> list[Edit]:
        view = View(text, IN_PROSE)
        return self._edits(text) or [view.to_raw(edit) for edit in (self._edits(view.text) if view.escapes else ())]

    def _edits(self, text: bytes) -> list[Edit]:
        """Of values that overlap, the first is taken, and of those the longest."""
        found = []
        for word in filter(text.__contains__, self._by_word):
            for old, new in self._by_word[word].items():
                start = -1
                while (start := text.find(old, start + 1)) >= 0:
                    found.append((start, -len(old), new))
        edits: list[Edit] = []
        done = 0
        for start, size, new in sorted(found):
            if start >= done:
                done = start - size
                if not text[done : done + 1].isalnum():
                    edits.append(Edit(start, done, new))
        return edits

    def _set(self, old: str, new: str) -> None:
        self._today.pop(old, None)
        self._today[old] = new
        value = old.encode()
        word = max(_WORD.findall(value), key=len, default=value)[:32]
        if old != new:
            self._by_word.setdefault(word, {})[value] = new.encode()
        elif self._by_word.get(word, {}).pop(value, None) is not None and not self._by_word[word]:
            del self._by_word[word]
