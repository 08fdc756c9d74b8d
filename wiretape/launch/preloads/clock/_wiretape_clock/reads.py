"""One process's reads: the recorded ones while they last, then fresh ones, which are written down."""

from __future__ import annotations

import json
import os
import sys
from _thread import RLock  # type: ignore[attr-defined,unused-ignore]
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any

from .callers import checksum, hint_of, own_caller, site_of


class _Queue:
    def __init__(self, values: list[Any], hints: list[int]) -> None:
        self._left = dict(enumerate(values))
        self._earliest = 0
        self._by_hint: dict[int, deque[int]] = {}
        for index, hint in enumerate(hints):
            self._by_hint.setdefault(hint, deque()).append(index)

    def take(self, hint: int) -> Any:
        if indexes := self._by_hint.get(hint):
            return self._left.pop(indexes.popleft())
        self._by_hint.clear()  # The arguments change from run to run, so a later match would be chance.
        while self._left:
            self._earliest += 1
            if self._earliest - 1 in self._left:
                return self._left.pop(self._earliest - 1)
        return None


class Reads:
    """This process's pinned reads: `read` gives the recorded value, or a fresh one that it tells the tap of."""

    def __init__(self, folder: str, plan: dict[str, Any]) -> None:
        self._folder = folder
        self._plan = plan
        self._lineage: list[str] = []
        self._reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=self._forking, after_in_child=self._forked)

    def read(self, source: str, fresh: Callable[[], Any]) -> Any:
        """None when the caller is not the agent's own code."""
        frame = own_caller()
        if frame is None:
            return None
        site, hint = site_of(frame), hint_of(frame)
        with self._lock:
            if self._file is None:
                self._claim()
            queue = self._queues.get((source, site))
            value = queue.take(hint) if queue else None
            if value is None:
                value = fresh()
                written = self._written[source, site] = self._written.get((source, site), 0) + 1
                if written <= self._plan["site_limit"] + 1:  # One more shows that the limit was passed.
                    self._write([source, site, value, hint])
            return value

    def _reset(self) -> None:
        self._lock = RLock()  # A signal handler may read while its thread is reading.
        self._file: str | None = None
        self._queues: dict[tuple[str, str], _Queue] = {}
        self._written: dict[tuple[str, str], int] = {}
        self._forks = 0

    def _forking(self) -> None:
        self._forks += 1

    def _forked(self) -> None:
        self._lineage.append(str(self._forks))
        self._reset()

    def _claim(self) -> None:
        """Become the first recorded process that is like this one and that no other has become."""
        self._file = ""
        argv = getattr(sys, "argv", None) or [""]
        program = "python " + os.path.basename(argv[0])
        workers = sys.modules.get("multiprocessing.process")
        name = workers.current_process().name if workers else "MainProcess"
        hint = checksum([*map(str, argv[1:]), *self._lineage, name])
        alike = [process for process in self._plan["processes"] if process["program"] == program]
        alike.sort(key=lambda process: process["hint"] != hint)
        with suppress(OSError):
            number = next(filter(self._create, (process["number"] for process in alike)), None)
            if number is None:
                next(filter(self._create, count(self._plan["next"])))
            else:
                with open(os.path.join(self._folder, f"{number}.json"), "rb") as file:
                    self._queues = {(kind, site): _Queue(*rest) for kind, site, *rest in json.load(file)}
            self._write([program, hint])

    def _create(self, number: int) -> bool:
        file = os.path.join(self._folder, f"{number}.reads")
        try:
            open(file, "xb").close()
        except FileExistsError:
            return False
        self._file = file
        return True

    def _write(self, line: list[Any]) -> None:
        # Opened each time: the agent may close every descriptor, or be killed.
        with suppress(OSError), open(self._file or "", "ab", buffering=0) as file:
            file.write(json.dumps(line).encode() + b"\n")
