"""The canonical form of a request's body: what is left to compare once spelling and the rules' share are gone.

A JSON object's form is made of parts, one for each field and one for each turn of its conversation. A part is worked
out once for each distinct message, whichever side sends it and however often, so a request costs what is new in it.
Where that cannot be done, the whole body is worked on at once, and gives the same key.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from hashlib import sha256
from itertools import chain
from operator import attrgetter
from typing import Any
from weakref import WeakValueDictionary

from wiretape_protocols.limits import IN_MEMORY
from wiretape_protocols.providers import VOLATILE_FIELDS, is_model_request
from wiretape_protocols.wire import exact_json
from wiretape_protocols.wire.headers import Headers
from wiretape_protocols.wire.json_members import Member, Split, Splitter
from wiretape_protocols.wire.loose import parse
from wiretape_protocols.wire.urls import Url
from wiretape_replay.matching.content import Content, Kind, content_of, may_be_json
from wiretape_replay.matching.rules import RuleSet, Taken
from wiretape_replay.matching.stand_ins import Ends
from wiretape_store.redaction import placeholders

_VOLATILE = frozenset(path[0] for path in VOLATILE_FIELDS)
_LONGEST_KEPT = 64 * 1024
_ROOM_FOR_REQUESTS = 4 * IN_MEMORY
# The shapes of a JSON object. An empty list of turns has no part, and still differs from none.
_TURNS, _FIELDS = b"turns", b"fields"
_KEY = attrgetter("key")


class CanonicalPart:
    """One field or one turn, in canonical form."""

    __slots__ = ("__weakref__", "ends", "ignored", "key", "masked", "text")

    def __init__(self, canonical: bytes, taken: Sequence[Taken] = ()) -> None:
        self.key = sha256(canonical).digest()[:20] if canonical else b""
        """Empty when the rules have left nothing of it."""
        self.text = canonical if len(canonical) <= _LONGEST_KEPT else None
        self.ends = Ends.of(canonical)
        """Set if it holds a redacted secret."""
        self.masked = tuple([item for item in taken if item.masked])
        self.ignored = tuple([item for item in taken if not item.masked])

    @property
    def is_fixed(self) -> bool:
        """Whether every request that matches one with this part has it too."""
        return bool(self.key) and self.ends is None


class CanonicalBody:
    """A body in canonical form. Two bodies match exactly when their keys are equal."""

    def __init__(self, shape: bytes, parts: Sequence[CanonicalPart]) -> None:
        """`parts` are in the order of their fields' names. `shape` tells apart bodies that their parts do not."""
        self.parts = parts
        self.has_turns = shape == _TURNS
        self.key = sha256(shape + b"".join(map(_KEY, parts))).digest()

    @classmethod
    def of(cls, content: Content, turns_field: str) -> "CanonicalBody":
        """From a body that was worked on whole."""
        taken = CanonicalPart(b"", content.taken)
        if content.kind is not Kind.JSON or not isinstance(content.value, dict):
            return cls(content.kind.encode(), [taken, CanonicalPart(content.canonical)])
        turns = content.value.get(turns_field)
        listed = isinstance(turns, list) and all(isinstance(turn, dict) for turn in turns)
        documents = [
            {name: value}
            for name, whole in sorted(content.value.items())
            for value in ([[turn] for turn in whole] if listed and name == turns_field else [whole])
        ]
        return cls(
            _TURNS if listed else _FIELDS, [taken, *(CanonicalPart(exact_json.dumps(each)) for each in documents)]
        )

    @cached_property
    def keys(self) -> frozenset[bytes]:
        return frozenset(map(_KEY, self.parts))

    @cached_property
    def kept(self) -> list[CanonicalPart]:
        """The parts that the rules have left something of."""
        return list(filter(_KEY, self.parts))

    def may_be_stood_in_for(self, received: "CanonicalBody") -> bool:
        """Whether this recorded body holds secrets, and a request seems to differ from it only at those."""
        if len(self.kept) != len(received.kept):
            return False
        return any(part.ends for part in self.kept) and all(
            ours.key == theirs.key or (ours.ends and (theirs.text is None or ours.ends.fit(theirs.text)))
            for ours, theirs in zip(self.kept, received.kept, strict=True)
        )

    def masked(self) -> list[Taken]:
        return list(chain.from_iterable(map(attrgetter("masked"), self.parts)))

    def ignored(self) -> list[Taken]:
        return list(chain.from_iterable(map(attrgetter("ignored"), self.parts)))


class _NeedsWholeBody(Exception):
    """This member cannot be put into canonical form by itself."""


class BodyCanonicaliser:
    """Puts redacted bodies of one endpoint into canonical form: today's requests, and the run's."""

    def __init__(self, rules: RuleSet, url: Url, turns_field: str) -> None:
        """`url` is any that the same rules cover."""
        self._rules = rules
        self._url = url
        self._turns_field = turns_field
        self._parts: WeakValueDictionary[tuple[str, int | None, bytes, bool], CanonicalPart] = WeakValueDictionary()
        positions = rules.fixed_turns(url, turns_field)
        self._by_member = positions is not None
        # Each side continues its own earlier requests, which differ from the other's wherever a rule is needed.
        self._recorded = Splitter(turns_field, self._part, positions or 0)
        self._received = Splitter(turns_field, self._part, positions or 0, room=_ROOM_FOR_REQUESTS)

    def body(
        self, method: str, url: Url, headers: Headers, data: bytes, *, recorded: bool
    ) -> tuple[CanonicalBody, Split[CanonicalPart] | None]:
        """The canonical form, and where its turns lie in the bytes if it was worked out by member."""
        if self._by_member and may_be_json(data, headers):
            try:
                split = (self._recorded if recorded else self._received).split(data)
                if split and "jsonrpc" not in split.fields:  # Which of its ids count depends on the rest of it.
                    return self._joined(split, method, url, data), split
            except _NeedsWholeBody:
                pass
        return CanonicalBody.of(content_of(data, headers, self._rules, url, method), self._turns_field), None

    def _joined(self, split: Split[CanonicalPart], method: str, url: Url, data: bytes) -> CanonicalBody:
        fields = split.fields
        volatile = _VOLATILE.intersection(fields)
        if volatile and is_model_request(method, str(url), _Fields(data, split.spans), _ends(data, split.bounds)):
            members = (Member.of(name, data[slice(*split.spans[name])]) for name in volatile)
            fields = fields | {member.name: self._part(member, model_call=True) for member in members}
        names = sorted(fields)
        before = [fields[name] for name in names if name < self._turns_field]
        parts = before + (split.items or []) + [fields[name] for name in names[len(before) :]]
        return CanonicalBody(_FIELDS if split.items is None else _TURNS, parts)

    def _part(self, member: Member, *, model_call: bool = False) -> CanonicalPart:
        key = (member.name, member.position, member.digest, model_call)
        if (part := self._parts.get(key)) is None:
            part = self._parts[key] = self._work_out(member, model_call=model_call)
        return part

    def _work_out(self, member: Member, *, model_call: bool) -> CanonicalPart:
        taken: list[Taken] = []
        try:
            value = exact_json.loads(placeholders.for_matching(member.document))
            value = self._rules.value(value, self._url, taken, model_call=model_call, position=member.position)
            canonical = exact_json.dumps(value)
        except (ValueError, RecursionError):
            raise _NeedsWholeBody from None
        if value and member.name not in value:  # Its name has changed, and may now be another field's too.
            raise _NeedsWholeBody
        if member.position is None and member.name == self._turns_field and isinstance(value.get(member.name), list):
            raise _NeedsWholeBody  # What kept it from being a list of turns may be gone.
        is_gone = not value or (member.position is not None and not value[member.name])
        return CanonicalPart(b"" if is_gone else canonical, taken)


class _Fields(Mapping[str, Any]):
    """The top-level fields of a request, each parsed only if it is asked for."""

    def __init__(self, data: bytes, spans: Mapping[str, tuple[int, int]]) -> None:
        self._data = data
        self._spans = spans

    def __getitem__(self, name: str) -> Any:
        return parse(self._data[slice(*self._spans[name])])

    def __iter__(self) -> Iterator[str]:
        return iter(self._spans)

    def __len__(self) -> int:
        return len(self._spans)


def _ends(data: bytes, bounds: Sequence[int]) -> list[Any]:
    """The first turn and the last, parsed."""
    indices = sorted({0, len(bounds) - 2}) if len(bounds) > 1 else []
    return [parse(data[bounds[index] : bounds[index + 1]].lstrip(b", \t\r\n")) for index in indices]
