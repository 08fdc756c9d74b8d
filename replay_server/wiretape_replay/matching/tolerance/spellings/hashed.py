"""The values of one machine that are known by length and hash, arranged for looking text up."""

from collections.abc import Iterable

from wiretape_store.format.folders import check_of

type Entry = tuple[str, int, str]
"""A role, a size and a check: a `Folder` or a `Fact`."""

_NONE: frozenset[str] = frozenset()


class Hashed:
    """Says which roles a piece of text has on one machine."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._roles: dict[tuple[int, str], frozenset[str]] = {}
        for role, size, check in entries:
            self._roles[size, check] = self._roles.get((size, check), _NONE) | {role}
        self.sizes = sorted({size for size, _ in self._roles if 0 < size <= 4096}, reverse=True)
        """In bytes, the longest first."""

    def roles_of(self, value: bytes) -> frozenset[str]:
        return self._roles.get((len(value), check_of(value)), _NONE)

    def roles_with(self, check: str) -> frozenset[str]:
        return _NONE.union(*(self._roles.get((size, check), _NONE) for size in self.sizes))


def by_role(entries: Iterable[Entry]) -> dict[str, set[Entry]]:
    roles: dict[str, set[Entry]] = {}
    for role, size, check in entries:
        roles.setdefault(role, set()).add((role, size, check))
    return roles


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
