"""The facts that stand in text as whole words: a folder's name and slug, the user, host, system and time zone."""

from collections.abc import Iterator, Sequence

from wiretape_protocols.patterns import regex
from wiretape_replay.matching.tolerance.drift import DriftKind, Stretch
from wiretape_replay.matching.tolerance.spellings import ESCAPE, start_together
from wiretape_replay.matching.tolerance.spellings.hashed import Entry, Hashed, by_role, encoded
from wiretape_store.format.facts import Role

_OF_A_FOLDER = (Role.SLUG, Role.NAME, Role.LOWER_NAME, Role.NAME_SLUG)
_SLUGS = frozenset({Role.SLUG, f"{Role.REPOSITORY} {Role.SLUG}"})
_KINDS: dict[str, DriftKind] = {
    **dict.fromkeys((Role.USER, Role.GROUP), DriftKind.USER),
    **dict.fromkeys((Role.HOST, Role.SHORT_HOST), DriftKind.HOST),
    **dict.fromkeys((Role.RELEASE, Role.VERSION, Role.PLATFORM), DriftKind.SYSTEM),
    **dict.fromkeys((Role.ZONE, Role.SYSTEM_ZONE, Role.ABBREVIATION, Role.STANDARD_TIME), DriftKind.TIME_ZONE),
    **dict.fromkeys((*_OF_A_FOLDER, *(f"{Role.REPOSITORY} {role}" for role in _OF_A_FOLDER)), DriftKind.FOLDER),
}

# A word, with `6.1.0` as one; or a sign that a value may start or end with. Chinese puts no space around a name.
_TOKEN = regex(rf"{ESCAPE}|(?:[0-9A-Za-zÀ-ÖØ-öø-џ]+(?:(?<=\d)\.(?=\d))?)+|[#_()\[\]+-]|(?<!\w)\.|[^\x00-\x7f]")
_NAMES_IT = regex(r"(?:[^\d\s][/\\]|@|-of-)\Z")
"""After this, even a number or a letter or two is a name."""
_HAS_A_LETTER = regex(r"[^\W\d_]")
_SLASH = regex(r"%2[Ff]|\\/")
_ESCAPED_ZONE = regex(r"[A-Z][a-z]+(?:(?:%2[Ff]|\\/)[\w-]+)+")


class Names:
    """The named facts in which two machines differ."""

    def __init__(self, ours: Sequence[Entry], theirs: Sequence[Entry]) -> None:
        old, new = by_role(ours), by_role(theirs)
        self._roles = [role for role in _KINDS if role in old and role in new and old[role] != new[role]]
        self._ours, self._theirs = (
            Hashed(entry for role in self._roles for entry in side[role]) for side in (old, new)
        )

    def explain(self, recorded: str, i: int, received: str, j: int) -> Iterator[Stretch]:
        """The longest comes first."""
        if not (self._ours.sizes and self._theirs.sizes):
            return
        if not (olds := _values_at(recorded, i, self._ours)):
            return
        news = _values_at(received, j, self._theirs)
        for start, end, roles in olds:
            for there, until, others in news:
                old, new = recorded[start:end], received[there:until]
                if old == new or not start_together(recorded[start:i], received[there:j]):
                    continue
                role = next((role for role in self._roles if role in roles and role in others), None)
                if role in _SLUGS and "-" in old.strip("-").replace("_", "-"):
                    lead = int(min(start, there) > 0 and recorded[start - 1] == received[there - 1] == "-")
                    yield Stretch(DriftKind.FOLDER, (start - lead, end), (there - lead, until), echoes=True)
                elif role and _is_a_name(recorded, start, end, role) and _is_a_name(received, there, until, role):
                    yield Stretch(_KINDS[role], (start, end), (there, until))


def _values_at(text: str, at: int, known: Hashed) -> list[tuple[int, int, frozenset[str]]]:
    """The start, end and roles of each known value that holds that place or ends at it, the longest first."""
    reach = known.sizes[0]
    first = max(text.rfind("\n", max(at - reach, 0), at) + 1, at - reach - 24, 0)
    last = text.find("\n", at, at + reach + 2)
    window, at = text[first : at + reach + 2 if last < 0 else last], at - first
    spans = [token.span() for token in _TOKEN.finditer(window)]
    starts = {start: start for start, _ in spans if start <= at}
    ends = {end: end for _, end in spans if end >= at}
    if not window.isascii():  # Sizes are in bytes.
        starts, ends = ({len(encoded(window[:place])): place for place in places} for places in (starts, ends))
    places = [(starts[end - size], ends[end]) for size in known.sizes for end in ends if end - size in starts]
    found = []
    if "%2" in window or "\\/" in window:
        for zone in _ESCAPED_ZONE.finditer(window):
            if zone.start() <= at <= zone.end() and (roles := known.roles_of(encoded(_SLASH.sub("/", zone[0])))):
                found.append((first + zone.start(), first + zone.end(), roles))
    for start, end in places:
        roles = known.roles_of(value := encoded(window[start:end]))
        if b"_" in value and b" " not in value:
            roles |= known.roles_of(value.replace(b"_", b"-")) & _SLUGS
        if roles:
            found.append((first + start, first + end, roles))
    return found


def _is_a_name(text: str, start: int, end: int, role: str) -> bool:
    """A folder called `1` or `v2` must not make `1 passed` equal `2 passed`, nor one version another."""
    kind, size = _KINDS[role], end - start
    if kind in (DriftKind.SYSTEM, DriftKind.TIME_ZONE) or size >= 8:
        return True
    if size >= (3 if kind is DriftKind.FOLDER else 2) and _HAS_A_LETTER.search(text, start, end):
        return True
    return text.startswith("@", end) or bool(_NAMES_IT.search(text, max(start - 4, 0), start))
