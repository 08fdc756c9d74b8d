"""The account of what was taken out of one run."""

import hashlib
from collections import Counter
from collections.abc import Iterable

from wiretape_store.redaction.editing import Found
from wiretape_store.step import Redaction

_MAX_SEEN = 20_000
_MAX_REQUESTS = 4096


class Ledger:
    """Counts a run's redactions by rule, and notices requests that redaction has made equal."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._seen: set[int] = set()
        self._requests: dict[int, tuple[int, bytes]] = {}

    def enter(self, part: str, found: Iterable[Found]) -> list[Redaction]:
        """A conversation brings the same value at the same place in every call, and is entered once."""
        entries = []
        for item in found:
            if (mark := hash((part, item))) not in self._seen:
                if len(self._seen) >= _MAX_SEEN:
                    self._seen.clear()
                self._seen.add(mark)
                entries.append(Redaction(item.rule, f"{part} {item.place[:200]}".rstrip()))
        return self.carry_over(entries)

    def carry_over(self, entries: Iterable[Redaction]) -> list[Redaction]:
        entries = list(entries)
        self.counts.update(entry.rule for entry in entries)
        return entries

    def twin_of(self, number: int, stored: object, secrets: bytes) -> int | None:
        """An earlier step that is stored as this one is, and was sent with other secrets."""
        if len(self._requests) >= _MAX_REQUESTS:
            del self._requests[next(iter(self._requests))]
        earlier, theirs = self._requests.setdefault(hash(stored), (number, secrets))
        return earlier if theirs != secrets else None


def fingerprint(so_far: bytes, found: Iterable[Found]) -> bytes:
    """Stands for the secrets of one request, in memory."""
    for item in found:
        if not item.tagged:
            so_far = hashlib.sha256(so_far + item.value).digest()[:16]
    return so_far
