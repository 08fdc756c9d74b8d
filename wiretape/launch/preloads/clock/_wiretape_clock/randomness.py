"""`random` and `uuid`. SystemRandom, `secrets` and os.urandom are left alone.

What is pinned for a call of `random` is a seed, so a shuffle of any length is one read. Each seed is
drawn by itself, and says nothing of any other generator's state.
"""

from __future__ import annotations

import os
import random
import uuid
from collections.abc import Callable
from typing import Any

from .patching import replace_function
from .reads import Reads

_STATE_FUNCTIONS = ("seed", "getstate", "setstate")


def install(reads: Reads) -> None:
    seeded = False
    initialise = random.Random.__init__

    def pinned_seed() -> Any:
        return reads.read("random", lambda: int.from_bytes(os.urandom(6), "big"))

    def draw(original: Any, /, *args: Any, **kwargs: Any) -> Any:
        seed = None if seeded else pinned_seed()
        return (original if seed is None else getattr(random.Random(seed), original.__name__))(*args, **kwargs)

    def seed(original: Callable[..., None], a: Any = None, version: int = 2) -> None:
        nonlocal seeded
        original(a, version)
        seeded = a is not None  # The program has chosen its sequence, and must get it.

    def getstate(original: Callable[[], Any]) -> Any:
        nonlocal seeded
        if not seeded and (pinned := pinned_seed()) is not None:  # Restoring it must repeat the draws after it.
            random.seed(pinned)
        return original()

    def setstate(original: Callable[[Any], None], state: Any) -> None:
        nonlocal seeded
        original(state)
        seeded = True

    def new_generator(self: random.Random, x: Any = None) -> None:
        initialise(self, pinned_seed() if x is None and not isinstance(self, random.SystemRandom) else x)

    def new_uuid(original: Callable[..., uuid.UUID], *args: Any, **kwargs: Any) -> uuid.UUID:
        fresh = original(*args, **kwargs)
        pinned = reads.read("uuid", fresh.__str__)
        return fresh if pinned is None else uuid.UUID(pinned)

    for name in random.__all__:
        if name.islower() and name not in _STATE_FUNCTIONS:
            replace_function(random, name, draw)
    replace_function(random, "seed", seed)
    replace_function(random, "getstate", getstate)
    replace_function(random, "setstate", setstate)
    random.Random.__init__ = new_generator  # type: ignore[method-assign]
    for name in ("uuid1", "uuid4", "uuid6", "uuid7"):
        replace_function(uuid, name, new_uuid)
    if hasattr(os, "register_at_fork"):  # `random` seeds itself afresh in a child.
        os.register_at_fork(after_in_child=lambda: seed(lambda *_: None))
