"""Shifts and pins reads inside the agent. Standard library only; `launch/pinning/spool.py` is the other end."""

import json
import os


def install() -> None:
    folder = os.environ.get("WIRETAPE_PINS")
    if not folder or not os.path.isdir(folder):  # A process may outlive its tap.
        return
    with open(os.path.join(folder, "plan.json"), "rb") as file:
        plan = json.load(file)
    from . import clock

    if plan["pinned"]:
        from . import randomness
        from .reads import Reads

        reads = Reads(folder, plan)
        clock.install(plan, reads)
        randomness.install(reads)
    else:
        clock.install(plan, None)
