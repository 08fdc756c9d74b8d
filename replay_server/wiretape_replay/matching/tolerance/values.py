"""Walking a recorded JSON value and today's side by side, for the differences that nothing excuses."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from wiretape_protocols.providers.call import Part, PartKind, Place
from wiretape_protocols.providers.provider import Provider
from wiretape_protocols.wire import exact_json, loose
from wiretape_protocols.wire.json_paths import path_text
from wiretape_replay.matching.content import BodyKind, Content
from wiretape_replay.matching.difference import ABSENT, Difference, content_differences
from wiretape_replay.matching.reordered import other_order
from wiretape_replay.matching.tolerance.drift import Drift, DriftKind, Tolerance
from wiretape_replay.matching.tolerance.machines import Machines
from wiretape_replay.matching.tolerance.pairs import Pairs
from wiretape_replay.matching.tolerance.results import by_call_id, results_in

_NOTHING = object()
_CACHE_MARK = "cache_control"
_LONGEST_LABELLED = 200
LONGEST_REPORTED = 10_000


class Reordering(NamedTuple):
    """The blocks of a turn whose results came in another order."""

    recorded: list[Any]
    received: list[Any]
    partners: list[int]
    """For each recorded block, the index of today's."""


@dataclass(slots=True)
class Walk:
    """One comparison. Its methods give the differences that count, and it collects those that it lets through.

    At every level of tolerance a known pair of values is no difference, results pair by their call ids, and a tool
    call's arguments compare by value. `noise` adds the machines' facts, and the noise in tools' results.
    """

    tolerance: Tolerance
    machines: Machines
    pairs: Pairs
    """A draft, to which the values that are to be echoed are added."""
    provider: Provider | None
    """None unless the request is a model call."""
    drift: list[tuple[str, Drift]] = field(default_factory=list)
    """Each with the path at which it stands."""
    reordering: Reordering | None = None
    """Set by `turn`."""
    is_shuffled: bool = False
    """Set once text was found to be in another order, other than by `reordering`."""
    aligns: bool = False
    """Lists are aligned, and not compared by position. That is for showing a difference, never for finding a hit."""
    _names_order: bool = False
    """A list in another order is given as one difference. That is work which only an explanation needs."""

    def contents(self, recorded: Content, received: Content) -> Iterator[Difference]:
        """Compare two whole bodies."""
        old, new = recorded.value, received.value
        self._names_order = True
        if recorded.kind is not received.kind or recorded.kind is BodyKind.BYTES:
            yield from self.unexcused(content_differences(recorded, received))
        elif self.provider and (ours := self.provider.split(old)[1]) and (theirs := self.provider.split(new)[1]):
            for key in old | new:
                if key == self.provider.turns_field:
                    yield from self._turns(self.provider, ours, theirs)
                else:
                    yield from self.value(old.get(key, _NOTHING), new.get(key, _NOTHING), (key,))
        else:
            yield from self.value(old, new, ())

    def unexcused(self, differences: Iterable[Difference]) -> Iterator[Difference]:
        """For differences outside JSON, such as those of two URLs."""
        return filter(None, (self._aligned(each.recorded, each.received, each.path) for each in differences))

    def turn(self, ours: Sequence[Any], i: int, theirs: Sequence[Any], j: int, place: Place) -> Iterator[Difference]:
        """Compare one turn of each conversation."""
        assert self.provider
        old, new = ours[i], theirs[j]
        recorded, received = results_in(self.provider, ours, i), results_in(self.provider, theirs, j)
        if i != j:
            old, new = _unmarked(old), _unmarked(new)
        if recorded and received and not (recorded[0].place or received[0].place):
            yield from self._result(old, new, recorded[0], received[0], place)
        elif recorded and received and (holder := recorded[0].place[:-1]) == received[0].place[:-1]:
            yield from self._blocks(old, new, holder, (recorded, received), place)
        else:
            calls = (part for part in self.provider.read_turn(old, ()).parts if part.kind is PartKind.TOOL_CALL)
            arguments = frozenset((*place, *call.text_place) for call in calls if call.text_place)
            yield from self.value(old, new, place, arguments=arguments)

    def value(
        self, old: Any, new: Any, place: Place, *, is_result: bool = False, arguments: frozenset[Place] = frozenset()
    ) -> Iterator[Difference]:
        """`arguments` are the places of strings that hold a tool call's arguments as JSON."""
        inner = partial(self.value, is_result=is_result, arguments=arguments)
        if _same(old, new):
            return
        if isinstance(old, dict) and isinstance(new, dict):
            # A key may itself be an id or a path.
            if old.keys() == new.keys() or self.text(_json(old), _json(new), place, is_result=is_result):
                for key in old | new:
                    yield from inner(old.get(key, _NOTHING), new.get(key, _NOTHING), (*place, key))
        elif isinstance(old, list) and isinstance(new, list):
            may_be_named = self._names_order and not (is_result and self.tolerance is Tolerance.TOOLS)
            yield from _lists(old, new, place, inner, names_order=may_be_named, aligns=self.aligns)
        elif isinstance(old, str) and isinstance(new, str):
            difference = self.text(old, new, place, is_result=is_result)
            holds_json = place in arguments or (is_result and self.tolerance is not Tolerance.NONE)
            if difference and not (holds_json and self._is_alike_as_json(old, new, place, is_result=is_result)):
                yield difference
        elif not (_is_number(old) and _is_number(new)) or self.text(_json(old), _json(new), place, is_result=is_result):
            yield Difference(path_text(place), _json(old), _json(new), in_text=False)

    def text(self, old: str, new: str, place: Place, *, is_result: bool = False) -> Difference | None:
        """Compare two texts. A short one in a result is read with its field's name, which says what it is."""
        name = place[-1] if place else None
        is_short = len(old) < _LONGEST_LABELLED and "\n" not in old + new[:_LONGEST_LABELLED]
        is_labelled = is_result and is_short and isinstance(name, str) and name not in ("content", "text", "output")
        return self._aligned(old, new, path_text(place), f"{name}: " if is_labelled else "", is_result=is_result)

    def _aligned(self, old: str, new: str, path: str, label: str = "", *, is_result: bool = False) -> Difference | None:
        from wiretape_replay.matching.tolerance.alignment import align  # A replay that rules suffice for needs none.

        is_strict, stands = self.tolerance is Tolerance.NONE, is_result and self.tolerance is Tolerance.TOOLS
        pairs, machines = self.pairs.draft(), None if is_strict else self.machines
        drift, mismatch = align(
            label + old, label + new, pairs, machines, is_result=is_result and not is_strict, to_the_end=stands
        )
        for pair in pairs.own.items() if stands or not mismatch else ():
            self.pairs.add(*pair)
        if mismatch:
            i, j = (max(0, at - len(label)) for at in mismatch)
            return Difference(path, old, new, parting=(i, j))
        self.drift += [(path, each) for each in drift]
        self.is_shuffled |= any(each.kind is DriftKind.ORDER for each in drift)
        return None

    def _turns(self, provider: Provider, ours: list[Any], theirs: list[Any]) -> Iterator[Difference]:
        shared, name = min(len(ours), len(theirs)), provider.turns_field
        ids = partial(call_id, provider, ours), partial(call_id, provider, theirs)
        if self.aligns:
            for at, i, j in _aligned_items(ours, theirs, ids):
                if i is None or j is None:
                    yield from self.value(_item(ours, i), _item(theirs, j), (name, at))
                elif not _same(ours[i], theirs[j]):
                    yield from self.turn(ours, i, theirs, j, (name, at))
            return
        differing = [at for at in range(shared) if not _same(ours[at], theirs[at])]
        for at, partner in sorted(by_call_id(differing, shared, *ids).items()):
            yield from self.turn(ours, at, theirs, partner, (name, at))
        for at in range(shared, max(len(ours), len(theirs))):
            yield from self.value(_item(ours, at), _item(theirs, at), (name, at))

    def _blocks(
        self, old: Any, new: Any, holder: Place, results: tuple[list[Part], list[Part]], place: Place
    ) -> Iterator[Difference]:
        """Compare turns that have a list of blocks at `holder`, of which some are results."""
        [name] = holder
        ours, theirs = old[name], new[name]
        yield from self.value(old | {name: None}, new | {name: None}, place)
        recorded, received = ({part.place[-1]: part for part in side} for side in results)
        size = max(len(ours), len(theirs))
        ids = partial(_id_at, recorded), partial(_id_at, received)
        partners = by_call_id(range(size), size, *ids)
        if any(at != partner for at, partner in partners.items()):
            self.reordering = Reordering(ours, theirs, [partners[at] for at in range(size)])
            ours, theirs = _unmarked(ours), _unmarked(theirs)
        by_position = ((at, at, partner) for at, partner in sorted(partners.items()))
        for at, i, j in _aligned_items(ours, theirs, ids) if self.aligns else by_position:
            where = (*place, name, at)
            if i is not None and j is not None and i in recorded and j in received:
                yield from self._result(ours[i], theirs[j], recorded[i], received[j], where)
            else:
                yield from self.value(_item(ours, i), _item(theirs, j), where)

    def _result(self, old: Any, new: Any, recorded: Part, received: Part, place: Place) -> Iterator[Difference]:
        ours, theirs = (f"{part.name} {part.id}" for part in (recorded, received))
        if ours != theirs and self.text(ours, theirs, place):  # Which call it answers is no part of the result.
            yield from self.value(old, new, place)
        elif self.tolerance is not Tolerance.TOOLS:
            yield from self.value(old, new, place, is_result=True)
        elif differences := list(self.value(old, new, place, is_result=True)):
            shown = next((each for each in differences if each.in_text), None)
            texts = shown.excerpts(LONGEST_REPORTED) if shown else (_json(old), _json(new))
            drift = Drift(DriftKind.TOOL_RESULT, *(text[:LONGEST_REPORTED] for text in texts))
            self.drift.append((path_text(place), drift))

    def _is_alike_as_json(self, old: str, new: str, place: Place, *, is_result: bool) -> bool:
        """In a result this only takes the escapes off its strings, and the order of its keys still counts."""
        with suppress(ValueError, RecursionError):
            ours, theirs = exact_json.loads(old.encode()), exact_json.loads(new.encode())
            if isinstance(ours, dict | list) and not (is_result and _keys(ours) != _keys(theirs)):
                self.is_shuffled |= _keys(ours) != _keys(theirs)
                return not list(self.value(ours, theirs, place, is_result=is_result))
        return False


def _lists(
    old: list[Any],
    new: list[Any],
    place: Place,
    inner: Callable[..., Iterator[Difference]],
    *,
    names_order: bool,
    aligns: bool,
) -> Iterator[Difference]:
    def item_by_item(items: list[Any]) -> Iterator[Difference]:
        by_position = ((at, at, at) for at in range(max(len(old), len(items))))
        for at, i, j in _aligned_items(old, items) if aligns else by_position:
            yield from inner(_item(old, i), _item(items, j), (*place, at))

    if first := next(differences := item_by_item(new), None):
        if names_order and (order := other_order(old, new, place)):
            first = Difference(path_text(place), _json(old), _json(new), in_text=False, is_reordered=True)
            differences = item_by_item([new[at] for at in order])
        yield first
        yield from differences


def _aligned_items(
    old: Sequence[Any], new: Sequence[Any], call_ids: Sequence[Callable[[int], str]] = ()
) -> Iterator[tuple[int, int | None, int | None]]:
    """The index that an item is reported at, which is the recorded one if it has that, then its index in each list."""
    from wiretape_replay.matching.list_alignment import partners_in  # A replay without a miss needs none.

    return (((j or 0) if i is None else i, i, j) for i, j in partners_in(old, new, call_ids))


def call_id(provider: Provider, turns: Sequence[Any], index: int) -> str:
    """The id of the call that a turn answers, if it is one result and nothing else."""
    results = results_in(provider, turns, index)
    return results[0].id if len(results) == 1 and provider.read_turn(turns[index], ()).parts == (*results,) else ""


def _id_at(results: dict[str | int, Part], index: int) -> str:
    return results[index].id if index in results else ""


def _unmarked(value: Any) -> Any:
    """An agent puts its cache mark on whichever result came last."""
    if isinstance(value, dict):
        return {key: _unmarked(item) for key, item in loose.without(value, _CACHE_MARK).items()}
    return list(map(_unmarked, value)) if isinstance(value, list) else value


def _keys(value: Any) -> list[Any]:
    """The keys of all its objects, in the order in which they were written."""
    if isinstance(value, dict):
        return [(key, _keys(item)) for key, item in value.items()]
    return list(filter(None, map(_keys, value))) if isinstance(value, list) else []


def _item(items: Sequence[Any], index: int | None) -> Any:
    return items[index] if index is not None and index < len(items) else _NOTHING


def _same(old: Any, new: Any) -> bool:
    """Python's own equality takes `true` for `1`, and rounds long numbers."""
    return bool(old == new) and (isinstance(old, str) or _json(old) == _json(new))


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _json(value: Any) -> str:
    return ABSENT if value is _NOTHING else exact_json.dumps(value).decode()
