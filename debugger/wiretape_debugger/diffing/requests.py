"""Requests in the form in which they are compared.

The requests of a conversation add up to the square of its length. So a model call is split into its fields and turns,
each distinct one is brought into that form once for both runs, and only those that differ are looked at again. Any
other request is worked on whole. Both ways give the same key and the same differences.
"""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from hashlib import sha256
from itertools import accumulate, chain, compress, count, takewhile
from operator import attrgetter, itemgetter, ne
from typing import Any

from wiretape_calls.stored_requests import StoredRequests
from wiretape_debugger.diffing import made_up
from wiretape_debugger.diffing.bodies import ComparedBody, without_tags
from wiretape_debugger.diffing.tolerating import Tolerator
from wiretape_debugger.diffing.values import differences, list_differences
from wiretape_protocols.providers import TURNS_FIELDS, first_and_last, is_model_request, turns_field_at
from wiretape_protocols.providers.provider import Provider
from wiretape_protocols.wire import exact_json
from wiretape_protocols.wire.json_members import Member, Split
from wiretape_protocols.wire.json_paths import path_text
from wiretape_protocols.wire.loose import parse
from wiretape_protocols.wire.urls import Url
from wiretape_replay.matching.content import BodyKind, Content, may_be_json
from wiretape_replay.matching.difference import ABSENT, Difference
from wiretape_replay.matching.rules import RuleSet
from wiretape_store.redaction import placeholders
from wiretape_store.step import Step

ENDS = 2048
"""How much of each end of a body is sampled, to tell which steps are alike."""

type _WorkedOut = tuple[Content, list[made_up.MadeUpId], list[bytes]]
"""A member as an object that holds nothing else, and the ids and the tags that were taken out of it."""


class _CannotSplit(Exception):
    """This member cannot be worked on apart from the rest of its request."""


class ComparedMember:
    """One field or one turn, less what the rules disregard and what a provider made up.

    Most members are equal to their counterparts, so only the key is kept, and the value is worked out again if asked.
    """

    def __init__(self, member: Member, work_out: Callable[[Member], _WorkedOut]) -> None:
        self._member, self._work_out = member, work_out
        self.is_turn = member.position is not None
        content, self.ids, self.tags = work_out(member)
        self.key = sha256(content.canonical).digest() if content.canonical else b""
        """Empty if the rules have left nothing of it."""

    @cached_property
    def as_sent(self) -> Any:
        return parse(self._member.value)

    @cached_property
    def value(self) -> Any:
        value = self._work_out(self._member)[0].value[self._member.name]
        return value if self._member.position is None else value[0]


class WholeRequest:
    """What is kept of a request that was parsed whole, so that it need not be parsed again.

    Two requests are equal if their `key`, `ids` and `tags` agree. `newest` is a key for a conversation's last turn.
    """

    def __init__(self, body: ComparedBody, url: Url) -> None:
        self.ids, self.tags = body.ids, body.tags
        value = body.content.value
        is_object = body.content.kind is BodyKind.JSON and isinstance(value, dict)
        self.key = _object_key(value, turns_field_at(url)) if is_object else body.content.key
        self.newest = _newest(value)


class SplitRequest:
    """A model call's request as its members. Its `key`, `ids`, `tags` and `newest` are as in `WholeRequest`."""

    def __init__(self, split: Split[ComparedMember], turns_field: str, *, masked: bool) -> None:
        self.turns_field = turns_field
        self.fields = {name: member for name, member in split.fields.items() if member.key}
        self.turns = list(filter(attrgetter("key"), split.items or ()))
        self._masked = masked
        starts = {name: span[0] for name, span in split.spans.items()} | {turns_field: split.bounds[0]}
        self._names = sorted([*self.fields, turns_field], key=starts.__getitem__)
        self._sent = [*split.fields.values(), *(split.items or ())]
        self.key = _joined_key(map(attrgetter("key"), self._sorted_members), has_turns=True)

    @property
    def _sorted_members(self) -> Iterator[ComparedMember]:
        groups = (self.turns if name == self.turns_field else [self.fields[name]] for name in sorted(self._names))
        return chain.from_iterable(groups)

    @property
    def ids(self) -> tuple[bytes, ...]:
        return made_up.in_order(chain.from_iterable(map(attrgetter("ids"), self._sent)))

    @property
    def tags(self) -> tuple[int, ...]:
        return made_up.pattern_of(chain.from_iterable(map(attrgetter("tags"), self._sorted_members)))

    @property
    def newest(self) -> bytes | None:
        return self.turns[-1].key if self.turns else None

    @property
    def has_tags(self) -> bool:
        return any(map(attrgetter("tags"), self._sent))

    def names(self) -> list[str]:
        """In the order in which their differences are reported. Masking and taking tags out both sort an object."""
        return sorted(self._names) if self._masked or self.has_tags else self._names

    def ends(self) -> bytes:
        """The canonical form without its middle turns. The first and the last `ENDS` bytes are those of the whole."""
        first, last = _enough(self.turns), _enough(self.turns[::-1])
        kept = self.turns if first + last >= len(self.turns) else self.turns[:first] + self.turns[-last:]
        fields = {name: member.value for name, member in self.fields.items()}
        return exact_json.dumps(fields | {self.turns_field: [turn.value for turn in kept]})


class RequestSplitter:
    """Splits the model calls of two runs into members that both runs share, and finds where two such calls differ."""

    def __init__(self, rules: RuleSet, made: Container[bytes], tolerator: Tolerator, *, other_salt: bool) -> None:
        """`made` holds the ids that providers made. With `other_salt`, the runs' tags cannot be compared."""
        self._rules, self._made, self._other_salt = rules, made, other_salt
        self._requests: dict[object, StoredRequests[ComparedMember]] = {}
        # A change stays in every later request of its conversation.
        self._between = lru_cache(maxsize=8192)(self._member_differences)
        self._tolerator = tolerator

    def split(self, step: Step, url: Url) -> SplitRequest | None:
        """None if the request has to be worked on whole."""
        field, rules = turns_field_at(url), self._rules
        if (positions := rules.fixed_turns(url, field)) is None or not may_be_json(b"{}", step.request.headers):
            return None
        key = field, rules.paths_for(url), rules.masks_for(url)
        if key not in self._requests:
            read = partial(ComparedMember, work_out=partial(self._work_out, url))
            self._requests[key] = StoredRequests(read, positions)
        try:
            split = self._requests[key].split(step, field)
        except _CannotSplit:
            return None
        if not split or not split.items or "jsonrpc" in split.fields:
            return None
        fields = {name: member.as_sent for name, member in split.fields.items()}
        if not is_model_request("POST", str(url), fields, [turn.as_sent for turn in first_and_last(split.items)]):
            return None
        return SplitRequest(split, field, masked=bool(rules.masks_for(url)))

    def differences(self, a: SplitRequest, b: SplitRequest, provider: Provider | None) -> Iterator[Difference]:
        """For two requests that keep their turns in the same field."""
        sort, before = (
            (a.has_tags, b.has_tags),
            [dict(zip(side.turns[1:], side.turns, strict=False)) for side in (a, b)],
        )

        def between(ours: ComparedMember, theirs: ComparedMember, path: str = "$") -> list[Difference]:
            found = self._between(ours, theirs, (before[0].get(ours), before[1].get(theirs)), provider, sort)
            return [replace(each, path=path + each.path[1:]) for each in found]

        for name in dict.fromkeys([*a.names(), *b.names()]):
            path, ours, theirs = path_text([name], "$"), a.fields.get(name), b.fields.get(name)
            if name == a.turns_field:
                turns = b.turns if self._tolerator.is_strict else _settled(a.turns, b.turns, between)
                yield from list_differences(a.turns, turns, path, between)
            elif not (ours and theirs):
                old, new = (exact_json.dumps(each.value).decode() if each else ABSENT for each in (ours, theirs))
                yield Difference(path, old, new, in_text=False)
            elif ours.key != theirs.key:
                yield from between(ours, theirs, path)

    def _member_differences(
        self,
        a: ComparedMember,
        b: ComparedMember,
        before: tuple[ComparedMember | None, ComparedMember | None],
        provider: Provider | None,
        sort: tuple[bool, bool],
    ) -> list[Difference]:
        """The paths start from the member. The turns `before` tell a tool's result from a user's words."""
        ours, theirs = (
            exact_json.loads(exact_json.dumps(member.value)) if is_sorted else member.value
            for member, is_sorted in zip((a, b), sort, strict=True)
        )
        found = list(differences(ours, theirs))
        if not a.is_turn:
            return self._tolerator.in_field(found, ours, theirs)
        old, new = ([turn.as_sent] if turn else [] for turn in before)
        return self._tolerator.in_turn(found, [*old, ours], [*new, theirs], provider)

    def _work_out(self, url: Url, member: Member) -> _WorkedOut:
        document, ids = made_up.without_ids(member.document, self._made)
        try:
            value = exact_json.loads(placeholders.for_matching(document))
            value = self._rules.value(value, url, [], model_call=True, position=member.position)
            content = Content(BodyKind.JSON, value, exact_json.dumps(value))
        except (ValueError, RecursionError):
            raise _CannotSplit from None
        if (value == {} and member.position is None) or (member.position is not None and value == {member.name: []}):
            return Content(BodyKind.JSON, value, b""), ids, []
        content, tags = without_tags(content) if self._other_salt else (content, [])
        # A rule has taken all the turns or renamed the field, or two keys differ only in their tags.
        if not content.value or member.name not in content.value or (tags and made_up.tags_in(content.canonical)):
            raise _CannotSplit
        return content, ids, tags


def _settled(
    a: list[ComparedMember], b: list[ComparedMember], between: Callable[[ComparedMember, ComparedMember], object]
) -> list[ComparedMember]:
    """B's turns, with A's in the place of those that are alike. Noise can make a turn equal to the wrong one."""
    turns = list(b)
    for at in compress(count(), map(ne, map(attrgetter("key"), a), map(attrgetter("key"), b))):
        if not between(a[at], b[at]):
            turns[at] = a[at]
        elif len(a) != len(b):
            break
    return turns


def _enough(turns: Sequence[ComparedMember]) -> int:
    """How many turns, from the first, fill a sample."""
    sizes = accumulate(len(exact_json.dumps(turn.value)) for turn in turns)
    return 1 + sum(1 for _ in takewhile(lambda size: size < ENDS, sizes))


def _object_key(value: dict[str, Any], turns_field: str) -> bytes:
    turns = value.get(turns_field)
    has_turns = isinstance(turns, list) and all(isinstance(turn, dict) for turn in turns)
    members = (
        {name: each}
        for name, whole in sorted(value.items(), key=itemgetter(0))
        for each in ([[turn] for turn in whole] if has_turns and name == turns_field else [whole])
    )
    return _joined_key(map(_member_key, members), has_turns=has_turns)


def _member_key(document: dict[str, Any]) -> bytes:
    return sha256(exact_json.dumps(document)).digest()


def _joined_key(keys: Iterator[bytes], *, has_turns: bool) -> bytes:
    """An empty list of turns has no member, and still differs from none."""
    return sha256((b"turns" if has_turns else b"fields") + b"".join(keys)).digest()


def _newest(value: Any) -> bytes | None:
    """The key of a conversation's last turn."""
    for name in TURNS_FIELDS if isinstance(value, dict) else ():
        if isinstance(turns := value.get(name), list) and turns:
            return _member_key({name: turns[-1:]})
    return None
