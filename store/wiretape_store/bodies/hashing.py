"""SHA-256 of bodies that begin as an earlier one did. Comparing bytes is many times faster than hashing them."""

from hashlib import sha256
from typing import TYPE_CHECKING, NamedTuple

from wiretape_protocols.limits import IN_MEMORY
from wiretape_protocols.overlap import longest_beginning

if TYPE_CHECKING:
    from hashlib import _Hash

_STRIDE = 16 * 1024
_WORTH_RESUMING = 3 * _STRIDE
_MAX_EARLIER = 8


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
    def __init__(self) -> None:
        self._earlier: list[tuple[bytes, list[_Hash]]] = []
        """Each with the state of its hash at every stride."""

    def of(self, data: bytes) -> "_Hash":
        if not _WORTH_RESUMING <= len(data) <= IN_MEMORY:
            return sha256(data)
        nearest, shared = longest_beginning(data, [(index, kept[0]) for index, kept in enumerate(self._earlier)])
        states = [sha256()]
        if nearest is not None:
            earlier, known = self._earlier[nearest]
            states = known[: shared // _STRIDE + 1]
            if shared > 0.8 * len(earlier):
                del self._earlier[nearest]
        view, state = memoryview(data), states[-1].copy()
        for start in range((len(states) - 1) * _STRIDE, len(data), _STRIDE):
            state.update(view[start : start + _STRIDE])
            if start + _STRIDE <= len(data):
                states.append(state.copy())
        self._earlier.append((data, states))
        while len(self._earlier) > _MAX_EARLIER or sum(len(kept) for kept, _ in self._earlier) > IN_MEMORY:
            del self._earlier[0]
        return state

    def address(self, data: bytes) -> str:
        return self.of(data).hexdigest()
