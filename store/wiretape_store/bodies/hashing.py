"""SHA-256 of bodies that begin as an earlier one did. Comparing bytes is many times faster than hashing them."""

from hashlib import sha256
from typing import TYPE_CHECKING, NamedTuple

from wiretape_protocols.limits import IN_MEMORY
from wiretape_protocols.recent import RecentBodies

if TYPE_CHECKING:
    from hashlib import _Hash

_STRIDE = 16 * 1024
_WORTH_RESUMING = 3 * _STRIDE


class ResumableHash(NamedTuple):
    """The SHA-256 of a body, with its state at every stride, from which the hash of a later body can go on."""

    digest: str
    states: list["_Hash"]

    @staticmethod
    def of(data: bytes, earlier: "ResumableHash | None" = None, shared: int = 0) -> "ResumableHash":
        """`earlier` is the hash of a body that has the same first `shared` bytes."""
        states = earlier.states[: shared // _STRIDE] if earlier else []
        view, state = memoryview(data), states[-1].copy() if states else sha256()
        for end in range((len(states) + 1) * _STRIDE, len(data) + 1, _STRIDE):
            state.update(view[end - _STRIDE : end])
            states.append(state.copy())
        state.update(view[len(states) * _STRIDE :])
        return ResumableHash(state.hexdigest(), states)


class Hashes:
    """Hashes the requests that come to a tap, each from where it parts from a recent one."""

    def __init__(self) -> None:
        self._recent = RecentBodies[ResumableHash]()

    def hexdigest(self, data: bytes) -> str:
        if not _WORTH_RESUMING <= len(data) <= IN_MEMORY:
            return sha256(data).hexdigest()
        earlier = self._recent.nearest(data)
        hashed = ResumableHash.of(data, earlier.notes, earlier.shared) if earlier else ResumableHash.of(data)
        self._recent.add(data, hashed, earlier)
        return hashed.digest
