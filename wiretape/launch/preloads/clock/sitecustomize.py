"""Loaded by the agent's own Python, 3.8 or later. It then makes way for the sitecustomize that it hides."""

import os
import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec


def _load() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    try:
        import_module("_wiretape_clock").install()
    except Exception as error:
        print(f"wiretape: this Python keeps its own clock and randomness: {error!r}", file=sys.stderr)
    # Off the path, so that the next one cannot chain back to this one.
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    spec = PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        module = sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(module)


if __name__ == "sitecustomize":
    _load()
