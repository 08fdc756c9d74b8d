"""The finder that redacts: a policy's rules, applied to one piece of text at a time."""

import json
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

from wiretape_protocols.patterns import compile_bytes, compile_users, literal, regex
from wiretape_protocols.wire.json_paths import selector
from wiretape_store.redaction import placeholders
from wiretape_store.redaction.editing import Edit, Finder, Found
from wiretape_store.redaction.editing.escapes import IN_PROSE, View
from wiretape_store.redaction.editing.finder import Path
from wiretape_store.redaction.known import KnownValues
from wiretape_store.redaction.policy import Level, Policy
from wiretape_store.redaction.shapes import CREDENTIAL_FIELD, DOUBTFUL_FIELD, SHAPES, Shape

CREDENTIAL = "credential"

_MAX_ESCAPE_LAYERS = 4
_MAX_REMEMBERED = 100_000
# Any escape of a character that can be part of a value. Go's \u003c and its kin cannot.
_ESCAPES = r"\\u00(?:2[0b-fB-F]|3[0-9adAD]|[4-7])|%(?:2[05b-fB-F]|3[0-9adAD]|[4-7][0-9a-fA-F])|\\/"
_CREDENTIAL_HEADER = r"(?i:(?:set-)?cookie|(?:proxy-)?authorization)"
_TOKENLIKE = regex(rb"(?:(?i:bearer|basic|token|key) )?\S{12,}")
_NOT_A_VALUE = regex(rb"string|integer|number|boolean|object|array|null|\s*")
_ID_FIELD = regex(r"(?:^|_)ids?$|[a-z]Ids?$|[tT]oken$|cursor$")


class _RankedEdit(NamedTuple):
    edit: Edit
    rank: int
    """Of two that cover the same bytes, the lower wins."""


class Detector(Finder):
    """Finds what a policy takes out of a text or a field, and gives the edits that put placeholders there."""

    anchored = True  # A card number is not looked for just after a digit.

    def __init__(self, policy: Policy, key: str, known: KnownValues, *, remember: bool) -> None:
        self.known = known
        self.values: dict[bytes, bytes] = {}
        """The value behind each tag that was made, if asked to remember them."""
        self.thorough = bool(policy.patterns or policy.paths)
        self._policy = policy
        self._key = key
        self._remember = remember
        self._own = [compile_users(pattern, "redact-pattern") for pattern in policy.patterns]
        kept_paths = [(selector(path), False) for path in policy.keep if path.startswith("$")]
        self._selectors = [(selector(path), True) for path in policy.paths] + kept_paths
        self._strong = "|".join([CREDENTIAL_FIELD, *(literal(name.encode(errors="replace")) for name in policy.keys)])
        self._own_keys = frozenset(name.lower() for name in policy.keys)
        self._field_rank = lru_cache(maxsize=4096)(self._rank_of)

    def hot_spots(self, data: bytes) -> Callable[[int], int]:
        # Each search keeps its answer until it is passed, or a document with many hits of one kind and
        # none of the other would be searched to its end for each of them.
        shape = known = version = -2

        def next_hot(start: int) -> int:
            nonlocal shape, known, version
            if -1 != shape < start:
                shape = _position(self._trigger, data, start)
            if -1 != known < start or version != self.known.version:
                known = _position(self.known.trigger, data, start) if self.known else -1
                version = self.known.version
            return max(shape, known) if shape < 0 or known < 0 else min(shape, known)

        return next_hot

    def in_text(self, text: bytes, key: str = "") -> list[Edit]:
        """Shapes are looked for with all escapes off, or the `n` of a `\\n` would join the word after it."""
        candidates: list[_RankedEdit] = []
        views: list[View] = []
        plain = text
        while True:
            found = list(self._as_written(plain))
            deeper = View(plain, IN_PROSE) if len(views) < _MAX_ESCAPE_LAYERS else None
            if not (deeper and deeper.escapes):
                found += self._by_shape(plain, cards=not _ID_FIELD.search(key))
            for candidate in found:
                edit = candidate.edit
                for view in reversed(views):
                    edit = view.to_raw(edit)
                candidates.append(_RankedEdit(edit, candidate.rank))
            if not (deeper and deeper.escapes):
                return _without_overlaps(text, candidates)
            views.append(deeper)
            plain = deeper.text

    def in_binary(self, data: bytes) -> list[Edit]:
        secrets = [*self._known(data), *self._by_shape(data, cards=False, up_to=Level.SECRETS)]
        edits = _without_overlaps(data, secrets)
        return [edit._replace(new=b"*" * (edit.end - edit.start)) for edit in edits if edit.found[0].value.strip(b"*")]

    def claims(self, key: str) -> bool:
        return self._field_rank(key) > 0

    def claims_beside(self, key: str, value: bytes) -> str:
        if key == "grant_type" and value == b"authorization_code":
            return "code"
        name = value.decode("latin-1") if key.lower() in ("name", "key") and len(value) <= 64 else ""
        if self._field_rank(name) == 2 or re.fullmatch(_CREDENTIAL_HEADER, name):
            return "Value" if key[0].isupper() else "value"
        return ""

    def in_field(self, key: str, value: bytes) -> list[Edit]:
        doubtful = self._field_rank(key) == 1 and not _TOKENLIKE.fullmatch(value)
        if doubtful or _NOT_A_VALUE.fullmatch(value) or placeholders.ANY.fullmatch(value) or self._is_kept(value):
            return []
        shaped = [found.edit for found in self._by_shape(value, cards=False, up_to=Level.SECRETS)]
        whole = next((edit for edit in shaped if edit.start == 0 and not value[edit.end :].strip()), None)
        if not whole and not re.search(rb"\s", value):
            self.known.learn(value)
        return [self._edit(whole.found[0].rule if whole else CREDENTIAL, value, 0, len(value), tagged=False)]

    def choose(self, document: bytes) -> Mapping[Path, bool]:
        if not self._selectors:
            return {}
        try:
            parsed = json.loads(document)
        except (ValueError, RecursionError):
            return {}
        return {place: choice for select, choice in self._selectors for place in select(parsed)}

    def in_chosen(self, value: bytes) -> list[Edit]:
        if not value or placeholders.ANY.fullmatch(value) or self._is_kept(value):
            return []
        return [self._edit("path", value, 0, len(value), tagged=True)]

    def _as_written(self, text: bytes) -> Iterator[_RankedEdit]:
        """What may itself hold a backslash or a per cent sign, and so is looked for at every layer."""
        yield from self._known(text)
        for match in self._quoted_field.finditer(text):
            name, group = (match[1] or match[3]).decode("latin-1"), 2 if match[1] else 4
            if self.claims(name):
                yield from (
                    _RankedEdit(edit.moved(match.start(group)), 1) for edit in self.in_field(name, match[group])
                )
        for pattern in self._own:
            name, group = next(iter(pattern.groupindex.items()), (b"pattern", 0))
            for match in pattern.finditer(text):
                if match[group] and not self._is_kept(match[group]):
                    rule = name.decode() if name.isascii() else "pattern"
                    yield _RankedEdit(self._edit(rule, text, *match.span(group), tagged=rule != "secret"), 0)

    def _known(self, text: bytes) -> Iterator[_RankedEdit]:
        for match in self.known.pattern.finditer(text) if self.known else ():
            if not self._is_kept(match[0]):
                yield _RankedEdit(self._edit(CREDENTIAL, text, *match.span(), tagged=False), 99)

    def _by_shape(self, text: bytes, *, cards: bool, up_to: Level = Level.STRICT) -> Iterator[_RankedEdit]:
        shapes, which = _shapes(min(self._policy.level, up_to))
        for index in sorted(which.Match(text) or ()):
            shape, pattern = shapes[index]
            if shape.rule == "credit_card" and not cards:
                continue
            position = 0
            while match := pattern.search(text, position):
                start, end = match.span(pattern.groups)
                position = end
                if not shape.check(text, start, end):
                    # A true card may begin inside a false one, as it does after a year.
                    position = start + 4 if shape.rule == "credit_card" and not match[0].isdigit() else end
                elif not self._is_kept(text[start:end]):
                    yield _RankedEdit(self._edit(shape.rule, text, start, end, tagged=shape.tagged), 2 + index)

    def _edit(self, rule: str, text: bytes, start: int, end: int, *, tagged: bool) -> Edit:
        value = text[start:end]
        tag = self._policy.tag(self._key, value) if tagged else ""
        if tag and self._remember and len(self.values) < _MAX_REMEMBERED:
            self.values[tag.encode()] = value
        return Edit(start, end, placeholders.placeholder(rule, tag), (Found(rule, value, tagged=tagged),))

    def _is_kept(self, value: bytes) -> bool:
        keep = self._policy.keep
        return bool(keep) and any(fnmatchcase(value.decode(errors="replace").lower(), glob.lower()) for glob in keep)

    def _rank_of(self, key: str) -> int:
        """2 if the name says that its value is a credential, 1 if it may, 0 if not."""
        words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", key[-64:]).lower()
        if key.lower() in self._own_keys:
            return 2
        if re.match(r"(?:is|has|use|show|requires?|needs?|change|reset|forgot)[_-]", words):
            return 0
        if re.search(f"(?:^|[_.-])(?:{CREDENTIAL_FIELD})$", words):
            return 2
        return int(bool(re.search(f"(?:^|[_.-])(?:{DOUBTFUL_FIELD})$", words)))

    @cached_property
    def _trigger(self) -> Any:
        shapes = [shape.trigger or shape.pattern for shape in SHAPES if shape.level <= self._policy.level]
        field = rf"(?i:{self._strong}|{DOUBTFUL_FIELD})\\*[\"'](?:\s|\\+[nt])*:"
        named = rf"(?:(?i:{self._strong})|{_CREDENTIAL_HEADER}|authorization_code)\\*\""
        return compile_bytes("|".join(f"(?:{part})" for part in (field, named, _ESCAPES, *shapes)))

    @cached_property
    def _quoted_field(self) -> Any:
        """A field of JSON, or of a Python dict, that is quoted in prose."""
        name = rf"([\w.-]{{0,40}}(?i:{self._strong}|{DOUBTFUL_FIELD}))"
        return compile_bytes(rf'"{name}"\s*:\s*"((?:[^"\\\n]|\\.)+)"' + rf"|'{name}'\s*:\s*'((?:[^'\\\n]|\\.)+)'")


@cache
def _shapes(level: Level) -> tuple[list[tuple[Shape, Any]], Any]:
    """The level's shapes, compiled; and a set that says in one pass which of them a text holds."""
    import re2

    shapes = [(shape, compile_bytes(shape.pattern)) for shape in SHAPES if shape.level <= level]
    which = re2.Set.SearchSet(shapes[0][1].options)
    for shape, _ in shapes:
        # In a set, the counted repeat before an address's @ costs seconds for each megabyte of base64.
        which.Add((shape.trigger if shape.rule == "email" else shape.pattern).encode())
    which.Compile()
    return shapes, which


def _position(pattern: Any, data: bytes, start: int) -> int:
    """The last byte of the match, which lies in the token that holds it."""
    match = pattern.search(data, start)
    return int(match.end()) - 1 if match else -1


def _without_overlaps(text: bytes, candidates: list[_RankedEdit]) -> list[Edit]:
    """A placeholder is never redacted again, so that a request which carries one back still matches."""
    taken = [match.span() for match in placeholders.ANY.finditer(text)] if candidates else []
    edits: list[Edit] = []
    for candidate in sorted(candidates, key=lambda found: (found.edit.start, -found.edit.end, found.rank)):
        edit = candidate.edit
        before = bisect_left(taken, (edit.end, 0)) - 1
        if before >= 0 and taken[before][1] > edit.start:
            continue
        if not edits or edit.start >= edits[-1].end:
            edits.append(edit)
        elif edit.end > edits[-1].end and not edit.found[0].tagged:  # No part of a secret may be left over.
            edits.append(edit._replace(start=edits[-1].end))
    return edits
