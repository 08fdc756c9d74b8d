"""Installing the peers that are not among wiretape's own dependencies. They are kept inside the environment."""

import subprocess
import sys
from pathlib import Path

from benchmarks.bench import BenchError

TIMEFORK_VERSION = "0.3.3"

_FOLDER = Path(sys.prefix, "peers")
TIMEFORK_PROGRAM = _FOLDER / f"timefork-{TIMEFORK_VERSION}/bin/timefork"


def install_timefork() -> None:
    if not TIMEFORK_PROGRAM.exists():
        _run(sys.executable, "-m", "venv", TIMEFORK_PROGRAM.parents[1])
        _run(TIMEFORK_PROGRAM.with_name("pip"), "install", f"timefork=={TIMEFORK_VERSION}")


def _run(*words: str | Path) -> None:
    if (done := subprocess.run(words, capture_output=True, text=True)).returncode:
        raise BenchError(f"a peer could not be installed:\n{done.stderr[-2000:]}")
