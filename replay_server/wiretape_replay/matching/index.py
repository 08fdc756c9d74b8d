"""The recorded steps of one endpoint, by the canonical form of their requests.

A stored request is read only when it could be the one that is asked for. The store writes the beginning of a request as
a copy from the one that it continues, and once that one has been read, the copy shows a turn that the later request
must hold. So the later one waits, with all that continue it, until a request comes that holds this turn too. A
conversation is thereby read one step ahead of the agent, and other threads not at all. That only saves work:
before a request is given up on, every step is read.
"""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Container, Iterable, Iterator
from heapq import heappop, heappush
from operator import attrgetter

from wiretape_calls.stored_requests import SharedStretch, shared_beginning
from wiretape_protocols.wire.json_members import Split
from wiretape_replay.matching.canonical import CanonicalBody, CanonicalPart
from wiretape_replay.matching.normaliser import Normaliser
from wiretape_store.format.run import Run
from wiretape_store.step import Step


class StepQueue:
    """The steps that answer one request, in recorded order."""

    __slots__ = ("_passed", "missed", "steps")

    def __init__(self, steps: list[Step] | None = None) -> None:
        self.steps = steps or []
        self.missed = 0
        """How often it was asked for after its last step had been played."""
        self._passed = 0

    def add(self, step: Step) -> None:
        if self.steps and step.number < self.steps[-1].number:
            self._passed = 0
        insort(self.steps, step, key=attrgetter("number"))

    def unplayed(self, played: Container[int]) -> Iterator[Step]:
        steps = self.steps
        while self._passed < len(steps) and steps[self._passed].number in played:
            self._passed += 1
        return (steps[at] for at in range(self._passed, len(steps)) if steps[at].number not in played)


class StepIndex:
    """The steps that have one target. `add` them all in their order, `search` for a body, and then look in `by_key`."""

    def __init__(self, run: Run, normaliser: Normaliser, played: Container[int]) -> None:
        self.all = StepQueue()
        self.steps = self.all.steps
        self.bodies: dict[int, CanonicalBody] = {}
        """Of the steps that have been read, by number."""
        self.by_key: dict[bytes, StepQueue] = {}
        self.with_secrets: list[int] = []
        """The numbers of those whose body holds a secret, in order."""
        self._by_size: dict[int, StepQueue] = {}
        """All that have been read, by their number of parts."""
        self._run = run
        self._normaliser = normaliser
        self._played = played
        self._shared: dict[int, SharedStretch] = {}
        self._followers: dict[int, dict[int, bytes]] = {}
        """For a step that has been read: those that continue it, each with the turn that it was left to wait for."""
        self._steady_from = 0
        """The offset from which no step differs from the one that it continues, until their shared stretch ends."""
        # Each step that is yet to be read is in one of these four.
        self._due: list[int] = []
        """A heap of those that may equal any request."""
        self._continuing: dict[int, list[int]] = {}
        """Those that continue a step that is itself unread, by that step."""
        self._waiting: dict[bytes, list[int]] = {}
        """Those that are known to hold a turn, by its key."""
        self._passed_over: list[int] = []
        """Those that were played by their bytes. They matter only once a request finds nothing else."""

    def add(self, step: Step) -> None:
        self.steps.append(step)
        if step.request.ended is None:
            return
        self._continuing[step.number] = []
        shared = shared_beginning(self._run, step)
        # A step that branches off must not wait for turns that come after the branch. It goes under an earlier one.
        while shared and (before := self._shared.get(shared.step)) and shared.end <= before.end:
            shared = shared._replace(step=before.step)
        if shared and shared.step in self._continuing:
            self._shared[step.number] = shared
            self._steady_from = max(self._steady_from, shared.start)
            self._continuing[shared.step].append(step.number)
        else:
            heappush(self._due, step.number)

    def step(self, number: int) -> Step:
        return self._run.step(number)

    def equals_of(self, step: Step) -> StepQueue:
        """For a step that has been read."""
        return self.by_key[self.bodies[step.number].key]

    def has_unplayed(self, played: Container[int]) -> bool:
        return any(step.number not in played for step in reversed(self.steps))

    def of_size(self, parts: int, played: Container[int]) -> Iterator[Step]:
        """The steps that have been read, have so many parts and are not among `played`, in order."""
        queue = self._by_size.get(parts, StepQueue())
        return queue.unplayed(played) if played is self._played else (s for s in queue.steps if s.number not in played)

    def search(self, wanted: CanonicalBody, is_settled_by: Callable[[Step], bool], *, thorough: bool) -> Iterator[None]:
        """Read the steps that can equal a body, earliest first, and pause after each so that others get a turn.

        It stops early once the earliest unplayed step that is equal is known, if `is_settled_by` that one. If none is
        equal, a `thorough` search goes on to read every step.
        """
        judged = None
        while True:
            if self._waiting:
                # A body that could not be parsed shows no turns, and may still equal one that begins with sound ones.
                self._release(self._waiting.keys() & wanted.keys if wanted.has_turns else list(self._waiting))
            queue = self.by_key.get(wanted.key)
            first = queue and next(queue.unplayed(self._played), None)
            if self._due:
                if first and first is not judged and first.number < self._due[0] and is_settled_by(judged := first):
                    return
                self._read_next()
            elif first or not thorough:
                return
            elif self._waiting:
                self._release(list(self._waiting))
            else:
                yield from self.read_played()
                return
            yield

    def read_played(self) -> Iterator[None]:
        """Read the steps that a search passed over because they had been played."""
        while self._passed_over:
            self._read(self._passed_over[0])
            heappop(self._passed_over)
            yield

    def read_ahead(self) -> Step | None:
        """Read one more of the steps that may equal any request, if there is one."""
        return self._read_next() if self._due else None

    def read_on(self, step: Step) -> None:
        """After a hit, read what the search for the next request of its thread would have to."""
        followers = self._followers.get(step.number, {})
        further = (turn for following in followers for turn in self._followers.get(following, {}).values())
        turns = [turn for turn in (*followers.values(), *further) if turn in self._waiting]
        self._release(set(turns))
        for _ in turns:
            self.read_ahead()

    def _release(self, turns: Iterable[bytes]) -> None:
        for key in turns:
            for number in self._waiting.pop(key):
                heappush(self._due, number)

    def _read_next(self) -> Step:
        number = self._due[0]
        split = None
        if number in self._played:
            heappush(self._passed_over, number)
        else:
            split = self._read(number)
        # Only now, so that a step that is damaged fails every search that needs it, and not just the first.
        heappop(self._due)
        for later in self._continuing.pop(number):
            if split and (turn := _last_turn_within(split, self._steady_from, self._shared[later].end)):
                self._waiting.setdefault(turn, []).append(later)
                self._followers.setdefault(number, {})[later] = turn
            else:
                heappush(self._due, later)
        return self._run.step(number)

    def _read(self, number: int) -> Split[CanonicalPart] | None:
        step = self._run.step(number)
        body, split = self._normaliser.step_body(step)
        self.bodies[number] = body
        self.by_key.setdefault(body.key, StepQueue()).add(step)
        self._by_size.setdefault(len(body.kept), StepQueue()).add(step)
        if body.has_secrets:
            insort(self.with_secrets, number)
        return split


def _last_turn_within(split: Split[CanonicalPart], start: int, end: int) -> bytes | None:
    """The key of the last turn between two offsets that the rules leave something of."""
    turns, within = split.items or [], range(bisect_left(split.bounds, start), bisect_right(split.bounds, end) - 1)
    return next((turns[at].key for at in reversed(within) if turns[at].key), None)
