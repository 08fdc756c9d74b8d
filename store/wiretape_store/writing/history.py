"""What a writer remembers of the bodies that it wrote last, so that it works only on what is new in the next."""

from typing import NamedTuple

from wiretape_protocols.limits import IN_MEMORY, Limits
from wiretape_protocols.overlap import CommonStretch, common_prefix, longest_beginning
from wiretape_protocols.recent import Earlier, RecentBodies
from wiretape_protocols.wire.headers import Headers
from wiretape_protocols.wire.json_depth import depth_bound
from wiretape_store.bodies.hashing import ResumableHash
from wiretape_store.bodies.objects import Objects
from wiretape_store.bodies.packing import Packer, StoredBody
from wiretape_store.bodies.pieces import Layout, ObjectPiece, Piece
from wiretape_store.redaction.editing import Edit
from wiretape_store.redaction.redactor import Redactor, Scanned

_WORTH_KEEPING = 64
_MAY_BE_LOST = 256
_LARGE = 32 * 1024


class _Work(NamedTuple):
    """All that was found out about one body."""

    scanned: Scanned
    stored: StoredBody
    hashed: ResumableHash
    depth: int | None


class History:
    """One run's recent bodies, with the redactor, packer and limits that all of its bodies share.

    A body is kept as it was on the wire, which is what redaction needs, and as it was stored, which is what hashing
    and packing need. Unless something was taken out of it, those are one object.
    """

    def __init__(self, objects: Objects, redactor: Redactor, limits: Limits) -> None:
        self.redactor = redactor
        self.limits = limits
        self.recent = recent = RecentBodies[_Work]()
        self.packer = Packer(objects, lambda: (earlier.notes.stored for earlier in recent))

    def nearest(self, raw: bytes, *, is_request: bool) -> Earlier[_Work] | None:
        """The body that a new one continues. Of equals the oldest, since the packer searches the latest anyway."""
        earlier = self.recent.nearest(raw)
        if earlier and is_request and (further := self.recent.past_differences(raw, earlier)) is not earlier:
            return further
        # Equals are looked for where they are likely: the two soon part, or an answer has quoted its request.
        if earlier and (earlier.shared < len(earlier.data) // 2 or earlier.notes.stored.body < 0):
            beginning = memoryview(raw)[: earlier.shared]
            *_, oldest = (each for each in self.recent if each.data.startswith(beginning))
            return oldest._replace(shared=earlier.shared)
        return earlier


class Stored(NamedTuple):
    """What a line needs to know of a whole body."""

    pieces: list[Piece]
    sha256: str
    too_deep: bool


class WholeBody:
    """Takes a body that is all there through `edits` and then `store`, both from the recent body that it continues."""

    def __init__(self, history: History, body: int, headers: Headers) -> None:
        self._history = history
        self._body = body
        self._headers = headers
        self._raw: bytes | None = None
        self._earlier: Earlier[_Work] | None = None
        self._scanned = Scanned([])

    def edits(self, raw: bytes) -> list[Edit]:
        self._raw, self._earlier = raw, self._history.nearest(raw, is_request=self._body > 0) if raw else None
        earlier = self._earlier.notes.scanned if self._earlier else None
        self._scanned = self._history.redactor.scan_whole(raw, self._headers, earlier, response=self._body < 0)
        return self._scanned.edits

    def store(self, data: bytes) -> Stored:
        """`data` is the body once it is redacted."""
        history, limit = self._history, self._history.limits.json_depth
        earlier, shared = self._continued(data)
        work = earlier.notes if earlier else None
        pieces, copied = history.packer.pack(data, work.stored if work else None)
        hashed = ResumableHash.of(data, work.hashed if work else None, shared)
        depth = depth_bound(data, limit, work.depth if work else None, shared) if self._body > 0 else None
        if _WORTH_KEEPING <= len(data) <= IN_MEMORY:
            done = _Work(self._scanned, StoredBody(self._body, data, Layout.of(pieces)), hashed, depth)
            # An answer may quote all of its request, which the next request will still continue.
            same_side = work is not None and (work.stored.body > 0) == (self._body > 0)
            history.recent.add(self._raw or data, done, _superseded(earlier, copied) if same_side else None)
        return Stored(pieces, hashed.digest, (depth or 0) > limit)

    def _continued(self, data: bytes) -> tuple[Earlier[_Work] | None, int]:
        """The recent body to go on from, and how many bytes the two begin with alike as they are stored."""
        if earlier := self._earlier:
            content = earlier.notes.stored.content
            if data is self._raw and content is earlier.data:
                return earlier, earlier.shared
            return earlier, common_prefix(data, content)
        return longest_beginning(data, [(each, each.notes.stored.content) for each in self._history.recent])


def _superseded(earlier: Earlier[_Work] | None, copied: list[CommonStretch]) -> Earlier[_Work] | None:
    """The earlier body, as one that is shared whole, if the new one holds nearly all of it or has moved on from it.

    A long common beginning is not enough: threads that have one system prompt would keep pushing each other out.
    """
    if earlier is None:
        return None
    layout = earlier.notes.stored.layout
    lost = layout.size - sum(stretch.size for stretch in copied)
    if lost <= min(layout.size // 10, max(_MAY_BE_LOST, layout.size // 200)) or _has_moved_on(layout, copied):
        return earlier._replace(shared=len(earlier.data))
    return None


def _has_moved_on(earlier: Layout, copied: list[CommonStretch]) -> bool:
    """Whether a body keeps the large thing that the earlier one added, as when it drops only an old screenshot."""
    added = sum(piece.size for piece in earlier.pieces if isinstance(piece, ObjectPiece))
    if not _LARGE <= added <= earlier.size // 2:
        return False
    parts = (part for stretch in copied for part in earlier.overlap(stretch.offset, stretch.size))
    return sum(size for piece, _, size in parts if isinstance(piece, ObjectPiece)) >= 0.9 * added
