"""Judging whether a request is a recorded one but for what is tolerated, at the cost of what is new in it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import compress, count, islice
from operator import ne
from typing import Any, NamedTuple, overload

from wiretape_protocols.patterns import regex
from wiretape_protocols.providers.provider import Provider
from wiretape_protocols.wire import exact_json
from wiretape_replay.matching.canonical import CanonicalBody, CanonicalPart, documents_of
from wiretape_replay.matching.content import BodyKind, Content
from wiretape_replay.matching.rules import Taken
from wiretape_replay.matching.tolerance.drift import Drift, DriftKind, Tolerance
from wiretape_replay.matching.tolerance.machines import Machines
from wiretape_replay.matching.tolerance.pairs import Pairs
from wiretape_replay.matching.tolerance.results import by_call_id
from wiretape_replay.matching.tolerance.values import Reordering, Walk, call_id

type _Keys = tuple[bytes, bytes]
"""Those of a recorded part and of today's."""

_NO_PART = CanonicalPart(b"")
_TOKEN = regex("\u2039".encode() + rb"|\[redacted(?::\w+:[a-p]{3})?\]")
"""What a mask leaves, or a secret's placeholder."""


class Side(Sequence[Any]):
    """One of two bodies that are compared, as the parts that its rules leave something of.

    As a sequence it gives each turn parsed, and an empty object for a field. Nothing is parsed until it is asked for.
    """

    def __init__(self, body: CanonicalBody, turns_field: str, whole: Callable[[], Content]) -> None:
        """`whole` is called only for a part that was too long to keep."""
        self.body = body
        self._turns_field = turns_field
        self._whole = whole
        self._documents: dict[int, Any] = {}

    def __len__(self) -> int:
        return len(self.body.kept)

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Any]: ...
    def __getitem__(self, index: Any) -> Any:
        return self.document(index)[self._turns_field][0] if index in self.body.turns else {}

    def text(self, index: int) -> bytes:
        part = self.body.kept[index]
        return self._long_texts[part.key] if part.text is None else part.text

    def document(self, index: int) -> Any:
        if index not in self._documents:
            text = self.text(index)
            is_bytes = self.body.shape == BodyKind.BYTES.encode()
            self._documents[index] = text.decode(errors="surrogateescape") if is_bytes else exact_json.loads(text)
        return self._documents[index]

    @cached_property
    def _long_texts(self) -> dict[bytes, bytes]:
        return {CanonicalPart(text).key: text for text in documents_of(self._whole(), self._turns_field)[1]}


class _Said:
    """The text of each distinct part that one side has shown so far."""

    def __init__(self) -> None:
        self._keys: set[bytes] = set()
        self._text = bytearray()

    def holds(self, latest: CanonicalBody, value: str) -> bool:
        if new := latest.keys - self._keys:
            self._keys |= new
            for part in compress(latest.kept, map(new.__contains__, latest.kept_keys)):
                self._text += part.text or b""
        return value.encode(errors="replace") in self._text


class Fit(NamedTuple):
    """How a request is a recorded one, but for what is tolerated."""

    drift: list[tuple[str, Drift]]
    """Only that of the parts which no earlier request had."""
    pairs: Pairs
    recorded: Sequence[CanonicalPart]
    received: Sequence[CanonicalPart]
    """With `recorded`, the parts of both in such an order that the values which masks took out pair up."""
    judged: dict[_Keys, bool]
    """The parts that were found alike, and whether the masked values of each pair up in the order that they have."""

    @property
    def cost(self) -> tuple[bool, int]:
        """Of several steps that fit, the one with the least is played."""
        return any(drift.kind is DriftKind.TOOL_RESULT for _, drift in self.drift), len(self.drift)


class Comparer:
    """Compares today's requests with those of one run, and remembers what it has let through.

    An agent resends its conversation, noise and all. So each pair of a recorded part and today's is walked once, and
    after `accept` it passes by its two keys.
    """

    def __init__(self, tolerance: Tolerance, machines: Machines) -> None:
        self.tolerance = tolerance
        self.machines = machines
        self.pairs = Pairs()
        self._accepted: set[_Keys] = set()
        self._unsteady: set[_Keys] = set()
        self._call_ids: dict[bytes, str] = {}
        self._then, self._today = _Said(), _Said()

    def walk(
        self, provider: Provider | None = None, level: Tolerance | None = None, bodies: tuple[bytes, bytes] = (b"", b"")
    ) -> Walk:
        """One that changes nothing here. A value that stands in the other side's body is no fresh id."""
        pairs = self.pairs.draft(lambda old, new: _holds(bodies[1], old) or _holds(bodies[0], new))
        return Walk(level or self.tolerance, self.machines, pairs, provider)

    def unsettled(self, recorded: CanonicalBody, received: CanonicalBody) -> list[int]:
        """The parts of two bodies of one size that are neither equal nor known to be alike."""
        ours, theirs, accepted = recorded.kept_keys, received.kept_keys, self._accepted
        return [at for at in compress(count(), map(ne, ours, theirs)) if (ours[at], theirs[at]) not in accepted]

    def fit(
        self,
        ours: Side,
        theirs: Side,
        provider: Provider | None,
        stands_in: Callable[[bytes, bytes], bool] = lambda *_: False,
    ) -> Fit | None:
        """None if some difference counts. `stands_in` says whether two parts differ only at a redacted secret."""
        if ours.body.shape != theirs.body.shape or len(ours) != len(theirs):
            return None
        today, then = partial(self._today.holds, theirs.body), partial(self._then.holds, ours.body)
        pairs = self.pairs.draft(lambda old, new: today(old) or then(new))
        ids = partial(self._call_id, provider, ours), partial(self._call_id, provider, theirs)
        places = self.unsettled(ours.body, theirs.body)
        # It takes two results to change places.
        partners = by_call_id(places, len(ours), *ids) if len(places) > 1 else dict(zip(places, places, strict=True))
        fit = Fit([], pairs, recorded := list(ours.body.kept), received := list(theirs.body.kept), {})
        for i, j in sorted(partners.items()):
            old, new = ours.body.kept[i], theirs.body.kept[j]
            received[i] = new
            if old.key == new.key or (old.key, new.key) in self._accepted:
                continue
            walk = Walk(self.tolerance, self.machines, pairs, provider)
            if any(_differences(walk, ours, i, theirs, j)) and not (
                old.secret_edges and stands_in(ours.text(i), theirs.text(j))
            ):
                return None
            fit.drift.extend(walk.drift)
            masked = _paired(old.masked, new.masked, walk)
            is_steady = fit.judged[old.key, new.key] = masked == (old.masked, new.masked)
            if not is_steady:
                recorded[i], received[i] = CanonicalPart(b"", masked[0]), CanonicalPart(b"", masked[1])
        for at in self._unsteady_places(recorded, received):
            recorded[at] = received[at] = _NO_PART
        recorded += ours.body.gone
        received += theirs.body.gone
        return fit

    def can_excuse(self) -> bool:
        """Whether `fit` can find two bodies alike that are not equal, and hold no tool's call or result."""
        return bool(self.tolerance is not Tolerance.NONE or self.pairs.own)

    def accept(self, fit: Fit) -> None:
        """The step that it was found for is played."""
        self._accepted.update(fit.judged)
        self._unsteady.update(keys for keys, is_steady in fit.judged.items() if not is_steady)
        for pair in fit.pairs.own.items():
            self.pairs.add(*pair)

    def _unsteady_places(self, recorded: list[CanonicalPart], received: list[CanonicalPart]) -> list[int]:
        """Their masked values were paired when they first came."""
        pairs = zip(recorded, received, strict=True) if self._unsteady else ()
        return [at for at, (old, new) in enumerate(pairs) if (old.key, new.key) in self._unsteady]

    def _call_id(self, provider: Provider | None, side: Side, index: int) -> str:
        if provider is None or index not in side.body.turns:
            return ""
        if (key := side.body.kept_keys[index]) not in self._call_ids:
            self._call_ids[key] = call_id(provider, side, index)
        return self._call_ids[key]


def _holds(body: bytes, value: str) -> bool:
    return value.encode(errors="replace") in body


def _differences(walk: Walk, ours: Side, i: int, theirs: Side, j: int) -> Iterator[object]:
    if walk.provider and i in ours.body.turns and j in theirs.body.turns:
        return walk.turn(ours, i, theirs, j, (walk.provider.turns_field, i - ours.body.turns.start))
    return walk.value(ours.document(i), theirs.document(j), ())


def _paired(
    recorded: tuple[Taken, ...], received: tuple[Taken, ...], walk: Walk
) -> tuple[tuple[Taken, ...], tuple[Taken, ...]]:
    """What masks took out of two parts, so ordered that they pair up. Nothing, where that order is not known."""
    if walk.is_shuffled or len(recorded) != len(received):
        return (), ()
    if not (received and walk.reordering):
        return recorded, received
    moved = _in_recorded_order(received, walk.reordering)
    return (recorded, moved) if len(moved) == len(recorded) else ((), ())


def _in_recorded_order(masked: Iterable[Taken], reordering: Reordering) -> tuple[Taken, ...]:
    """Each mask left a token in the block that it took a value out of."""
    rest = iter(masked)
    shares = [list(islice(rest, len(_TOKEN.findall(exact_json.dumps(block))))) for block in reordering.received]
    return tuple(taken for partner in reordering.partners for taken in shares[partner])
