"""The private folder through which the tap and the preloads talk. Files need no socket, thread or event loop.

plan.json   the shift, and which processes were recorded
N.json      the recorded reads of process N
N.reads     whoever creates it is process N. A line [program, hint], then [source, site, value, hint]
            for each read that the run did not hold
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import orjson

from wiretape.launch.pinning.reads import ProcessReads, SiteReads
from wiretape.launch.pinning.shift import ClockShift

SITE_LIMIT = 10_000
RUN_LIMIT = 200_000


class Spool:
    """The tap's end of that folder. It writes the recorded reads at the start, and `collect` returns new ones."""

    def __init__(self, folder: Path, shift: ClockShift, recorded: Sequence[ProcessReads], *, pinned: bool) -> None:
        self.fresh: Counter[str] = Counter()
        """By site."""
        self.overflowed: set[str] = set()
        self._folder = folder
        self._offsets: dict[Path, int] = {}
        self._heads: dict[Path, tuple[str, int]] = {}
        self._held: Counter[tuple[int, str, str]] = Counter()
        for process in recorded:
            queues = [[*key, queue.values, queue.hints] for key, queue in process.queues.items()]
            (folder / f"{process.number}.json").write_bytes(orjson.dumps(queues))
            self._held.update({(process.number, *key): len(queue.values) for key, queue in process.queues.items()})
        self.kept = self._held.total()
        plan = {
            "shift": shift.microseconds,
            "anchor": shift.anchor,
            "pinned": pinned,
            "site_limit": SITE_LIMIT,
            "processes": [{"number": each.number, "program": each.program, "hint": each.hint} for each in recorded],
            "next": max((process.number for process in recorded), default=0) + 1,
        }
        (folder / "plan.json").write_bytes(orjson.dumps(plan))

    def collect(self) -> Iterator[ProcessReads]:
        """The fresh reads since the last call, as far as the limits leave room for them."""
        for file in sorted(self._folder.glob("*.reads")):
            queues: dict[tuple[str, str], SiteReads] = {}
            for line in self._new_lines(file):
                with suppress(ValueError, TypeError):
                    self._take(file, line, queues)
            if queues:
                yield ProcessReads(int(file.stem), *self._heads[file], queues)

    def _take(self, file: Path, line: bytes, queues: dict[tuple[str, str], SiteReads]) -> None:
        if file not in self._heads:
            program, hint = orjson.loads(line)
            self._heads[file] = program, hint
            return
        source, site, value, hint = orjson.loads(line)
        key = int(file.stem), source, site
        self.fresh[site] += 1
        if self._held[key] >= SITE_LIMIT or self.kept >= RUN_LIMIT:
            self.overflowed.add(site)
            return
        self._held[key] += 1
        self.kept += 1
        queue = queues.setdefault((source, site), SiteReads())
        queue.values.append(value)
        queue.hints.append(hint)

    def _new_lines(self, file: Path) -> list[bytes]:
        try:
            with open(file, "rb") as opened:
                start = opened.seek(self._offsets.get(file, 0))
                data = opened.read()
        except OSError:
            return []
        whole = data[: data.rfind(b"\n") + 1]
        self._offsets[file] = start + len(whole)
        return whole.splitlines()
