"""The wall clock. Monotonic clocks, which timeouts use, and the clock of C code such as OpenSSL are left alone."""

from __future__ import annotations

import datetime
import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .patching import replace_class_method, replace_function

if TYPE_CHECKING:
    from .reads import Reads

_real_ns = time.time_ns
_localtime = time.localtime
_EPOCH = datetime.datetime(1970, 1, 1)


class _Clock:
    def __init__(self, plan: dict[str, Any], reads: Reads | None) -> None:
        self._reads = reads
        self._shift: int = plan["shift"]
        if plan["anchor"] is not None:
            self._shift = plan["anchor"] - (_real_ns() - time.monotonic_ns()) // 1000
        self._lead = 0

    def nanoseconds(self) -> int:
        now = _real_ns() + self._shift * 1000
        pinned: int | None = self._reads.read("clock", lambda: now // 1000 + self._lead) if self._reads else None
        if pinned is None:
            return now
        # A replay outruns its recording, and time must not go back when the recorded reads run out.
        self._lead = max(self._lead, pinned - now // 1000)
        return pinned * 1000

    def seconds(self) -> float:
        return self.nanoseconds() // 1000 / 1e6


def install(plan: dict[str, Any], reads: Reads | None) -> None:
    clock = _Clock(plan, reads)

    def from_seconds(original: Callable[..., Any], seconds: float | None = None) -> Any:
        return original(clock.seconds() if seconds is None else seconds)

    def by_id(read: Callable[[], float]) -> Callable[..., Any]:
        return lambda original, which: read() if which == getattr(time, "CLOCK_REALTIME", None) else original(which)

    replace_function(time, "time", lambda _: clock.seconds())
    replace_function(time, "time_ns", lambda _: clock.nanoseconds())
    replace_function(time, "clock_gettime", by_id(clock.seconds))
    replace_function(time, "clock_gettime_ns", by_id(clock.nanoseconds))
    for name in ("localtime", "gmtime", "ctime"):
        replace_function(time, name, from_seconds)
    replace_function(time, "asctime", lambda original, *at: original(*at or [_localtime(clock.seconds())]))
    replace_function(time, "strftime", lambda original, form, *at: original(form, *at or [_localtime(clock.seconds())]))

    if "libfaketime" in os.environ.get("LD_PRELOAD", ""):
        from select import select

        # libfaketime 0.9.10 fails a sleep until a monotonic time, which is how Python sleeps since 3.11.
        replace_function(time, "sleep", lambda _, seconds: select([], [], [], seconds) and None)

    def now(cls: type[datetime.datetime], tz: datetime.tzinfo | None = None) -> datetime.datetime:
        return cls.fromtimestamp(clock.seconds(), tz)

    def utcnow(cls: type[datetime.datetime]) -> datetime.datetime:
        moment = _EPOCH + datetime.timedelta(microseconds=clock.nanoseconds() // 1000)
        return cls.combine(moment.date(), moment.time())

    def today(cls: type[datetime.date]) -> datetime.date:
        return cls.fromtimestamp(clock.seconds())

    replace_class_method(datetime.datetime, "now", now)
    replace_class_method(datetime.datetime, "utcnow", utcnow)
    replace_class_method(datetime.date, "today", today)
