"""wiretape records an agent's HTTP traffic and plays it back. The names here are its whole Python API."""

from typing import TYPE_CHECKING

from wiretape.version import VERSION as __version__

if TYPE_CHECKING:
    from wiretape.api import Difference, Miss, ReplayDiverged, Report, Tap, diff, fork, load, record, replay, runs
    from wiretape_store.errors import Damage, RunExists, RunNotFound, WiretapeError
    from wiretape_store.run import Run
    from wiretape_store.step import Step

__all__ = [
    "Damage",
    "Difference",
    "Miss",
    "ReplayDiverged",
    "Report",
    "Run",
    "RunExists",
    "RunNotFound",
    "Step",
    "Tap",
    "WiretapeError",
    "__version__",
    "diff",
    "fork",
    "load",
    "record",
    "replay",
    "runs",
]


def __getattr__(name: str) -> object:
    """On first use: the command line and every pytest run import this package, and most need none of it."""
    if name not in __all__:
        raise AttributeError(f"module 'wiretape' has no attribute {name!r}")
    from wiretape import api
    from wiretape_store import errors

    return getattr(errors if hasattr(errors, name) else api, name)
