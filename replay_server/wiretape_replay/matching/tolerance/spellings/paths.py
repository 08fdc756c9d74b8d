"""One machine's folders against another's: as paths, however these are escaped, and as the hashes of paths."""

import string
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from wiretape_protocols.patterns import regex
from wiretape_replay.matching.tolerance.drift import DriftKind, Stretch
from wiretape_replay.matching.tolerance.spellings import ESCAPE, start_together
from wiretape_replay.matching.tolerance.spellings.hashed import Entry, Hashed, by_role, encoded
from wiretape_store.format.facts import Role
from wiretape_store.format.folders import Folder, check_of

_OWN_ROLES = frozenset({"working", "home", "temporary", Role.REPOSITORY})
_SLASH = regex(r"/|\\(?<!\\\\)|%(?:2[Ff]|5[Cc])")
"""No path starts in the middle of a run of backslashes."""
_ROOTS = ("/", "%", "\\/", "\\\\")
_OPENING = regex(r"(?:~|[A-Za-z](?::|%3[Aa]))\Z")
"""What may stand before a path's first slash."""
_RUNS_INTO_A_PATH = frozenset(string.ascii_letters + string.digits + "_.~/\\-")
_BEFORE_A_PATH = regex(rf"(?:{ESCAPE}|:(?:\\*/){{2,3}}|(?:^|\s)-[A-Za-z]|\.\.\.)\Z")
_NAME_GOES_ON = regex(r"[0-9A-Za-zÀ-џ_-]|\.\w")
_IS_ESCAPED = regex(r"%[0-9A-Fa-f]{2}|\\[/\\ u]|^[A-Za-z]:")
_UNIT = regex(r"(?s)%([0-9A-Fa-f]{2})|\\+u([0-9a-fA-F]{4})|\\+([/ ])|(\\)+|.")
_DIGEST = regex(r"(?<![0-9A-Za-z])[0-9a-f]{12,64}(?![0-9A-Za-z])")
_SLUG = regex(r"(?<![\w-])-[0-9A-Za-z-]+")
_MAX_GUESSES = 60_000
_LONGEST_ESCAPE = 16
"""How many characters may spell one byte, in JSON that is nested a few times."""
_SEARCHED_WHOLE = 32_768
"""Each slash in so many characters of a text is tried. An agent names its folder early."""


class _Path(NamedTuple):
    """A known folder in a text."""

    start: int
    end: int
    value: bytes
    roles: frozenset[str]
    is_plain: bool
    """It is written as a program would take it: from the root, and with no escape."""


class Paths:
    """The folders of two machines."""

    def __init__(self, ours: Sequence[Entry], theirs: Sequence[Entry]) -> None:
        old, new = (by_role(entry for entry in side if _is_a_path(entry[0])) for side in (ours, theirs))
        self._differing = {role for role in old.keys() & new.keys() if len(old[role] | new[role]) > 1}
        self._ours, self._theirs = (Hashed(set().union(*side.values())) for side in (old, new))

    def explain(self, recorded: str, i: int, received: str, j: int) -> Iterator[Stretch]:
        """The longest comes first."""
        if not (self._differing and self._ours.sizes and self._theirs.sizes):
            return
        for old in _paths_around(recorded, i, self._ours):
            for new in _paths_around(received, j, self._theirs):
                roles = old.roles & new.roles & self._differing
                if (
                    roles
                    and old.value != new.value
                    and start_together(recorded[old.start : i], received[new.start : j])
                ):
                    spans = (old.start, old.end), (new.start, new.end)
                    yield Stretch(DriftKind.FOLDER, *spans, _echoes(old, new, roles))
        yield from self._digests(recorded, i, received, j)

    def _digests(self, recorded: str, i: int, received: str, j: int) -> Iterator[Stretch]:
        """The SHA-256 of a path begins with its check, so even an old run knows it."""
        for lead in range(min(11, i, j) + 1):
            if old := _DIGEST.match(recorded, i - lead):
                new = _DIGEST.match(received, j - lead)
                are_two = new and len(old[0]) == len(new[0]) and old[0][:12] != new[0][:12]
                if new and are_two and self._ours.roles_with(old[0][:12]) & self._theirs.roles_with(new[0][:12]):
                    yield Stretch(DriftKind.FOLDER, old.span(), new.span(), echoes=True)
            if not recorded[i - lead - 1 : i - lead].isalnum():
                break


def paths_in(text: str, folders: Sequence[Folder]) -> Iterator[tuple[str, str]]:
    """The role and the path of each of these folders that stands in a text, or in the beginning of a long one."""
    known = Hashed(folders)
    for start in _starts(text, 0, min(len(text), _SEARCHED_WHOLE)) if known.sizes else ():
        yield from _with_roles(_paths_at(text, start, start, known))


def paths_near(text: str, at: int, folders: Sequence[Folder]) -> Iterator[tuple[str, str]]:
    """Likewise for those that stand at one place."""
    known = Hashed(folders)
    return _with_roles(_paths_around(text, at, known) if known.sizes else ())


def _with_roles(paths: Iterable[_Path]) -> Iterator[tuple[str, str]]:
    return ((role, path.value.decode(errors="replace")) for path in paths for role in path.roles)


def path_of_slug(text: str, at: int, folder: Folder) -> str | None:
    """The path of a folder whose slug stands at that place. A slug has lost only what stood between its words."""
    for match in _SLUG.finditer(text, max(at - folder.size, 0), at + folder.size + 1):
        if match.start() <= at <= match.end() and len(match[0]) == folder.size:
            return _unslugged(match[0], folder.check)
    return None


@lru_cache(maxsize=64)
def _unslugged(slug: str, check: str) -> str | None:
    template, gaps = "/" + slug[1:].replace("-", "%s"), slug.count("-") - 1
    for marks in ("/", "/-", "/-_", "/-_.", "/-_. "):
        if len(marks) ** gaps <= _MAX_GUESSES:
            for guess in product(marks, repeat=gaps):
                if check_of((template % guess).encode()) == check:
                    return template % guess
    return None


def _is_a_path(role: str) -> bool:
    return role in _OWN_ROLES or role.startswith(Role.PARENT)


def _starts(text: str, first: int, last: int) -> Iterator[int]:
    """Each place from `first` to `last` at which a path can start: no word or other path runs into it."""
    for slash in _SLASH.finditer(text, first, last + len("C%3A%5C")):
        start = slash.start()
        if text.endswith(("~", ":", "%3A", "%3a"), 0, start):
            opening = _OPENING.search(text, max(start - 4, first), start)
            if opening and opening.start() <= last and _is_clear_before(text, opening.start()):
                yield opening.start()
        if start <= last and text.startswith(_ROOTS, start) and _is_clear_before(text, start):
            yield start


def _is_clear_before(text: str, start: int) -> bool:
    before = text[start - 1 : start]
    if before not in _RUNS_INTO_A_PATH or (text[start] == "%" and not before.isalnum()):
        return True
    return bool(_BEFORE_A_PATH.search(text, max(start - 16, 0), start))


def _paths_around(text: str, at: int, known: Hashed) -> Iterator[_Path]:
    first = max(at - 3 * known.sizes[0], 0)  # Each byte may be escaped.
    for start in _starts(text, max(text.rfind("\n", first, at), first), at):
        yield from _paths_at(text, start, at, known)


def _paths_at(text: str, start: int, reaching: int, known: Hashed) -> Iterator[_Path]:
    """The known folders that start there and go at least as far as `reaching`, the longest first."""
    piece = text[start : start + known.sizes[0]]
    data = encoded(piece)
    readings: list[tuple[bytes, Sequence[int] | None]] = [(data, None)]
    if _IS_ESCAPED.search(text[start : start + len(piece) + 2]):
        readings.append(_unescaped(text, start, known.sizes[0]))
    for size in known.sizes:
        for data, ends in readings:
            if size > len(data):
                continue
            value = data[:size]
            end = ends[size - 1] if ends else start + len(value.decode(errors="ignore"))
            if end >= reaching and not _NAME_GOES_ON.match(text, end) and (roles := known.roles_of(value)):
                yield _Path(start, end, value, roles, ends is None and not value.startswith(b"~"))
                break


def _unescaped(text: str, start: int, most: int) -> tuple[bytes, list[int]]:
    """The bytes that a path stands for, and where in the text each of them ends."""
    data, ends = bytearray(), list[int]()
    is_form = text.startswith("%", start)
    for unit in _UNIT.finditer(text, start, start + most * _LONGEST_ESCAPE):
        if unit[1]:
            data.append(int(unit[1], 16))
        else:
            meant = chr(int(unit[2], 16)) if unit[2] else unit[3] or unit[4] or unit[0]
            data += b" " if is_form and meant == "+" else encoded(meant)
        ends += [unit.end()] * (len(data) - len(ends))
        if len(data) >= most:
            break
    if data[1:2] == b":":  # Windows takes either slash, and a drive in either case.
        data = data[:1].upper() + data[1:].replace(b"/", b"\\")
    return bytes(data), ends


def _echoes(old: _Path, new: _Path, roles: frozenset[str]) -> bool:
    if old.is_plain and not new.is_plain:
        return False  # An answer that names the folder plainly would get the escapes.
    if roles & _OWN_ROLES:
        return True
    # A parent such as `/tmp`, `/usr` or the home folder holds much that has nothing to do with the working folder.
    return not old.roles & _OWN_ROLES and old.value.count(b"/") + old.value.count(b"\\") > 1
