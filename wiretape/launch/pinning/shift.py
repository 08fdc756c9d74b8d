"""Setting a command's clock back: the preloads for Python and Node, libfaketime for the rest."""

import math
import os
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from glob import glob
from pathlib import Path
from typing import Self

from wiretape.launch.environment.lists import PRELOADS, node_require

_CLOCK = PRELOADS / "clock"
_LIBRARY_FOLDERS = ("/usr/lib/*", "/usr/lib", "/usr/lib64", "/usr/local/lib")
_PRELOADED = ("node", "nodejs", "python", "python3", *(f"python3.{minor}" for minor in range(8, 20)))


@dataclass(frozen=True, slots=True)
class ClockShift:
    """How far a command's wall clock is moved from the real one."""

    microseconds: int = 0
    anchor: int | None = None
    """The wanted wall clock less the monotonic one. A preload that steers by it makes up only what is still
    lacking, and so never shifts what libfaketime has. Only on Linux do all runtimes share a monotonic clock.
    """

    @classmethod
    def to(cls, start: datetime) -> Self:
        wanted = round(start.timestamp() * 1e6)
        anchor = wanted - time.monotonic_ns() // 1000 if sys.platform == "linux" else None
        return cls(wanted - time.time_ns() // 1000, anchor)


def preload_variables(environment: Mapping[str, str], spool: Path) -> dict[str, str]:
    require = node_require(_CLOCK / "clock.cjs")
    return {
        "WIRETAPE_PINS": str(spool),
        "PYTHONPATH": os.pathsep.join(filter(None, (str(_CLOCK), environment.get("PYTHONPATH")))),
        "NODE_OPTIONS": f"{require} {environment.get('NODE_OPTIONS', '')}".rstrip(),
    }


def faketime_variables(environment: Mapping[str, str], shift: ClockShift) -> dict[str, str]:
    """Empty without libfaketime, and where the user already runs under it."""
    preloaded = environment.get("LD_PRELOAD", "")
    library = _library(environment) if sys.platform == "linux" and "libfaketime" not in preloaded else None
    if not library:
        return {}
    return {
        "LD_PRELOAD": f"{preloaded} {library}".lstrip(),
        "FAKETIME": f"{math.ceil(shift.microseconds / 1e6):+d}",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
        "FAKETIME_SKIP_CMDS": ",".join(_PRELOADED),
        "NO_FAKE_STAT": "1",
    }


def _library(environment: Mapping[str, str]) -> str | None:
    import shutil

    program = shutil.which("faketime", path=environment.get("PATH"))
    beside = [str(Path(program).resolve().parent.parent / "lib")] if program else []
    patterns = (f"{folder}/faketime/libfaketime.so.1" for folder in (*beside, *_LIBRARY_FOLDERS))
    return next((found for pattern in patterns for found in sorted(glob(pattern), reverse=True)), None)
