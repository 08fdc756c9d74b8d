"""Choosing among steps that are equal but for headers which do not count by themselves."""

from collections import Counter
from collections.abc import Callable, Container, Iterator, Mapping
from enum import IntEnum
from functools import lru_cache
from itertools import islice

from wiretape_protocols.patterns import regex
from wiretape_replay.matching.difference import ABSENT, Difference
from wiretape_replay.matching.header_roles import FILTERABLE, is_incidental, names_the_caller
from wiretape_replay.matching.index import StepQueue
from wiretape_replay.matching.rules.echoes import Echoes
from wiretape_replay.matching.target import IN_THE_URL, OtherHeaders
from wiretape_store.redaction import placeholders
from wiretape_store.redaction.rules.names import is_credential_header
from wiretape_store.step import Origin, Step

_MOST_COMPARED = 256
_LOOKS_FRESH = regex(r"[0-9a-fA-F]{8}|\d:\d\d|\d\.\d{3}|^\d+\.\d+$|(?=[A-Za-z]*\d)[A-Za-z0-9]{12}|[A-Za-z]{20}")


class Gap(IntEnum):
    """How far a header of today's is from the recorded one."""

    NONE = 0
    UNPAIRED = 1
    """Both are credentials or fresh ids, and neither has a partner yet."""
    SLIGHT = 2
    """Only one of them has a credential, or it is a label that SDKs spell in their own ways."""
    OTHER = 3


class _Columns:
    """The headers that tell the steps of one queue apart, each with its steps by value."""

    def __init__(self, steps: list[Step], headers_of: Callable[[Step], OtherHeaders]) -> None:
        self.size = len(steps)
        self.eligible: dict[tuple[tuple[str, str], ...], StepQueue] = {}
        """The steps that have these values."""
        rows = [(step, headers_of(step)) for step in steps]
        varied = {name for step in steps for name in _varies_by(step)}
        self.by_name: dict[str, dict[str, list[Step]]] = {}
        for name in varied.union(*(headers for _, headers in rows)):
            column: dict[str, list[Step]] = {}
            for step, headers in () if is_incidental(name) else rows:
                if name in headers or _has_all_its_headers(step):
                    column.setdefault(headers.get(name, ""), []).append(step)
            if len(column) > 1 or (column and name in varied):
                self.by_name[name] = column


class HeaderChoice:
    """Lets the other headers of a request decide among the steps of one run that equal it.

    A header decides if its value differs among those steps, or if an answer's `Vary` names it. The request then gets
    only steps that have its value. An id that the agent makes anew for each run cannot be among those, so it is paired
    with the recorded one at its first hit. So is a credential, which never rules a step out, as it may be a dummy.
    """

    def __init__(self, headers_of: Callable[[Step], OtherHeaders], echoes: Echoes) -> None:
        self.differing: Counter[str] = Counter()
        """For each header, how many hits had another value than the recorded one."""
        self.recorded: set[tuple[str, str]] = set()
        """The names and values in the steps that the matcher has seen."""
        self._headers_of = headers_of
        self._echoes = echoes
        self._today: dict[tuple[str, str], str] = {}
        self._partner: dict[tuple[str, str], str] = {}
        self._shown: set[str] = set()
        """Today's credentials that have a partner."""
        self._columns: dict[StepQueue, _Columns] = {}
        self._compared: tuple[OtherHeaders, OtherHeaders] = {}, {}
        self._differing: list[str] = []
        """The names in which those two differ. Nearly every call of an agent compares the same two."""

    def gap(self, step: Step, today: OtherHeaders) -> Gap:
        return max(self._gaps(step, today), default=Gap.NONE)

    def nearest(self, queue: StepQueue, today: OtherHeaders, played: Container[int]) -> Iterator[Step]:
        """The unplayed steps that may answer, and of those the ones whose headers are nearest, in order."""
        first = next(queue.unplayed(played), None)
        if first and not self.gap(first, today):
            free = islice(queue.unplayed(played), _MOST_COMPARED)
            return (step for step in free if step is first or not self.gap(step, today))
        free = islice(self.eligible(queue, today).unplayed(played), _MOST_COMPARED)
        gaps = [(sum(self._gaps(step, today)), step) for step in free]
        least = min((gap for gap, _ in gaps), default=0)
        return (step for gap, step in gaps if gap == least)

    def eligible(self, queue: StepQueue, today: OtherHeaders) -> StepQueue:
        """The steps that no header rules out, played or not."""
        columns = self._columns_of(queue)
        asked = ((name, self._asked(name, today.get(name, ""), column)) for name, column in columns.by_name.items())
        wanted = tuple((name, value) for name, value in asked if value is not None)
        if wanted and wanted not in columns.eligible:
            fewest = min((columns.by_name[name].get(value, []) for name, value in wanted), key=len)
            steps = [step for step in fewest if all(self._headers_of(step).get(n, "") == v for n, v in wanted)]
            columns.eligible[wanted] = StepQueue(steps)
        return columns.eligible[wanted] if wanted else queue

    def ruling_out(self, queue: StepQueue, step: Step, today: OtherHeaders) -> list[Difference]:
        """If no step of a queue is eligible, the headers in which this one differs."""
        if self.eligible(queue, today).steps:
            return []
        deciding = self._columns_of(queue).by_name
        found = ((name, old, new) for name, old, new in self._changes(step, today) if name in deciding)
        return [
            Difference(f"header {name}", old or ABSENT, new or ABSENT)
            for name, old, new in found
            if self._asked(name, new, deciding[name]) is not None
        ]

    def note(self, step: Step, today: OtherHeaders) -> None:
        """The step is played."""
        if not _has_all_its_headers(step):  # These would have counted, had the step kept them.
            self.differing.update(FILTERABLE.intersection(today).difference(self._headers_of(step)))
        for name, old, new in self._changes(step, today):
            if _differ_as_credentials(name, old, new):
                ours, theirs = _placeholders_in(old), _placeholders_in(new)
                for pair in zip(ours, theirs, strict=True) if len(ours) == len(theirs) else ():
                    self._echoes.pair_secrets(*pair)
                self._shown.update(theirs)
            elif not is_incidental(name):
                self.differing[name] += 1
                if self._is_fresh(name, old) and self._is_fresh(name, new) and (name, new) not in self.recorded:
                    self._today[name, old], self._partner[name, new] = new, old

    def _changes(self, step: Step, today: OtherHeaders) -> list[tuple[str, str, str]]:
        """The name and both values of each header that differs and may matter."""
        recorded = self._headers_of(step)
        if recorded == today:
            return []
        if self._compared != (recorded, today):
            self._compared = recorded, today
            self._differing = sorted({name for name, _ in recorded.items() ^ today.items()})
        return [
            (name, recorded.get(name, ""), today.get(name, ""))
            for name in self._differing
            if name in recorded or _has_all_its_headers(step)
            if not is_incidental(name) or name in _varies_by(step)
        ]

    def _gaps(self, step: Step, today: OtherHeaders) -> Iterator[Gap]:
        for name, old, new in self._changes(step, today):
            if _differ_as_credentials(name, old, new):
                yield self._gap_of_credentials(_placeholders_in(old), _placeholders_in(new))
            elif name in ("content-type", "accept"):
                yield Gap.SLIGHT
            elif self._today.get((name, old)) != new:
                is_taken = (name, old) in self._today or (name, new) in self._partner or (name, new) in self.recorded
                is_open = not is_taken and self._is_fresh(name, old) and self._is_fresh(name, new)
                yield Gap.UNPAIRED if is_open else Gap.OTHER

    def _gap_of_credentials(self, ours: tuple[str, ...], theirs: tuple[str, ...]) -> Gap:
        partners = tuple(map(self._echoes.today, ours))
        if partners == theirs:
            return Gap.NONE
        if len(ours) != len(theirs):
            return Gap.SLIGHT
        return Gap.OTHER if any(partners) or self._shown.intersection(theirs) else Gap.UNPAIRED

    def _asked(self, name: str, value: str, column: Mapping[str, object]) -> str | None:
        """The recorded value that a step must have, or None if any will do."""
        if _placeholders_in(value + next(filter(None, column), "")):
            # One that is in the run is a token that this replay gave out, so it says for certain who is asking.
            return value if value in column and value and sum(map(bool, column)) > 1 else None
        if value in column:
            return value
        if (partner := self._partner.get((name, value))) in column:
            return partner
        values = filter(None, (value, *islice(column, 8)))
        is_fresh = (name, value) not in self.recorded and all(self._is_fresh(name, each) for each in values)
        return None if is_fresh else value

    def _columns_of(self, queue: StepQueue) -> _Columns:
        columns = self._columns.get(queue)
        if columns is None or columns.size != len(queue.steps):
            columns = self._columns[queue] = _Columns(queue.steps, self._headers_of)
        return columns

    @staticmethod
    def _is_fresh(name: str, value: str) -> bool:
        return bool(_LOOKS_FRESH.search(value)) and not names_the_caller(name)


def _has_all_its_headers(step: Step) -> bool:
    """A cassette may have had some filtered out, and a step that was written by hand has next to none."""
    return step.origin not in (Origin.IMPORTED, Origin.EDITED)


def _varies_by(step: Step) -> list[str]:
    headers = step.response.headers if step.response else ()
    return [each.strip().lower() for name, value in headers if name.lower() == "vary" for each in value.split(",")]


@lru_cache(maxsize=1024)
def _differ_as_credentials(name: str, old: str, new: str) -> bool:
    if "redacted" not in old + new:
        return False
    if is_credential_header(name.partition(" ")[0]) or name == IN_THE_URL or not (old and new):
        return True
    return placeholders.for_matching(old.encode()) == placeholders.for_matching(new.encode())


@lru_cache(maxsize=1024)
def _placeholders_in(value: str) -> tuple[str, ...]:
    found = placeholders.ANY.finditer(value.encode(errors="replace"))
    return tuple(placeholders.written(match).decode() for match in found)
