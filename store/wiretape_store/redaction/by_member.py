"""Redacting a conversation one message at a time, so that what is sent again is not scanned again."""

from itertools import compress
from typing import NamedTuple

from wiretape_protocols.limits import IN_MEMORY
from wiretape_protocols.wire.headers import Headers
from wiretape_protocols.wire.json_members import Member, Splitter
from wiretape_store.redaction.editing import Edit, apply
from wiretape_store.redaction.editing.bodies import is_json
from wiretape_store.redaction.editing.json_scan import JsonScan
from wiretape_store.redaction.redactor import Redactor

_WORTH_SPLITTING = 2048
_ROOM = 4 * IN_MEMORY


class _Replacement(NamedTuple):
    size: int
    """Of the member's value as it was sent."""
    value: bytes


class _NeedsWholeBody(Exception):
    """What is to be taken out of this member, or of another, depends on both."""


class MemberRedactor:
    """Gives the same bytes as `Redactor.body`, and scans each distinct field and turn of a request only once."""

    def __init__(self, redactor: Redactor, turns_field: str) -> None:
        self._redactor = redactor
        self._splitter = Splitter(turns_field, self._redacted, room=_ROOM)
        self._version = redactor.known.version
        policy, detector = redactor.policy, redactor.detector
        has_paths = policy.paths or any(kept.startswith("$") for kept in policy.keep)
        self._by_member = detector is not None and not has_paths and not detector.claims(turns_field)

    def body(self, data: bytes, headers: Headers) -> bytes:
        """The very same object if there is nothing to take out."""
        if self._by_member and len(data) >= _WORTH_SPLITTING and is_json(data, headers):
            known = self._redactor.known
            if self._version != known.version:  # A credential that was learned since may stand in an old message.
                self._version = known.version
                self._splitter.forget(known.trigger.search)
            try:
                split = self._splitter.split(data)
            except _NeedsWholeBody:
                split = None
            if split:
                items = split.items or ()
                changed = [(split.spans[name][1], new) for name, new in split.fields.items()]
                changed += compress(zip(split.bounds[1:], items, strict=True), items)
                return apply(data, sorted(Edit(end - new.size, end, new.value) for end, new in changed if new))
        return self._redactor.body(data, headers)

    def _redacted(self, member: Member) -> _Replacement | None:
        detector, document = self._redactor.detector, member.document
        assert detector
        if member.position is None and detector.claims_beside(member.name, member.value[1:-1]):
            raise _NeedsWholeBody
        if not (edits := JsonScan(detector).scan(document, True)[1]):
            return None
        start = document.rindex(member.value)
        if edits[0].start < start:  # In its name.
            raise _NeedsWholeBody
        return _Replacement(len(member.value), apply(member.value, [edit.moved(-start) for edit in edits]))
