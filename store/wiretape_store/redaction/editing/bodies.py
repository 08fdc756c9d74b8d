"""Choosing how to walk a body, from its headers and its first bytes."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from wiretape_protocols.patterns import regex
from wiretape_protocols.wire import multipart
from wiretape_protocols.wire.framing import Framing, frame_ends, framing_of
from wiretape_protocols.wire.headers import Headers, boundary_of, media_type
from wiretape_store.redaction.editing import wrappers
from wiretape_store.redaction.editing.edits import Edit
from wiretape_store.redaction.editing.finder import Finder, Scan
from wiretape_store.redaction.editing.json_scan import LOOKS_LIKE_JSON, JsonScan, value_edits
from wiretape_store.redaction.editing.streams import StreamScan
from wiretape_store.redaction.editing.text import LONG, TextScan, form_edits

_UNWRAP = {
    Framing.EVENTS: wrappers.plain_event,
    Framing.LINES: wrappers.plain_event,
    Framing.AWS_EVENTS: wrappers.aws_event,
    Framing.GRPC: wrappers.grpc_message,
    Framing.WEBSOCKET: wrappers.websocket_message,
}
_MEDIA = regex(r"(?:image/(?!svg)|audio/|video/|font/|application/(?:pdf|zip|gzip|x-tar)$)")
# Some providers stream under a JSON or a plain type.
_UNLABELLED = ((regex(rb"(?:data|event): "), Framing.EVENTS), (regex(rb'\{"[^\n]*\}\r?\n\{"'), Framing.LINES))
# Without `alt=sse`, Gemini streams its events as the items of one JSON list.
_GEMINI_LIST = regex(rb'\[\s*+\{\s*+"candidates"')
_ENOUGH_TO_TELL = 2048

type Ends = Callable[[bytes], Iterator[int]]


def scan_for(finder: Finder, headers: Headers, *, response: bool, message_ends: Ends | None = None) -> Scan:
    """`message_ends` is given for a WebSocket, whose bytes do not show where its messages end."""
    if message_ends:
        return StreamScan(finder, message_ends, _UNWRAP[Framing.WEBSOCKET], joined=response)
    if (framing := framing_of(headers)) is not Framing.DOCUMENT:
        return _stream(finder, framing, response=response)
    if boundary := boundary_of(headers):
        return _MultipartScan(finder, boundary)
    return _DocumentScan(finder, media_type(headers), response=response)


def edits_in(finder: Finder, data: bytes, headers: Headers, *, response: bool) -> list[Edit]:
    return scan_for(finder, headers, response=response).scan(data, True)[1]


def is_json(data: bytes, headers: Headers) -> bool:
    """Whether `scan_for` would walk this request as one JSON document."""
    plain = framing_of(headers) is Framing.DOCUMENT and not boundary_of(headers)
    return plain and bool(LOOKS_LIKE_JSON.match(data))


def _stream(finder: Finder, framing: Framing, *, response: bool) -> Scan:
    return StreamScan(finder, partial(frame_ends, framing=framing), _UNWRAP[framing], joined=response)


def _candidate_ends(data: bytes) -> Iterator[int]:
    return (match.end() for match in re.finditer(rb'\}\s*+,\s*+(?=\{\s*+"candidates")', data))


class _DocumentScan:
    def __init__(self, finder: Finder, media: str, *, response: bool = False) -> None:
        self._finder = finder
        self._media = media
        self._response = response
        self._scan: Scan | None = None

    def scan(self, data: bytes, final: bool) -> tuple[int, list[Edit]]:
        if self._scan is None:
            lines_needed = 2 if data.startswith((b"{", b"[")) else 1
            if not final and len(data) < _ENOUGH_TO_TELL and data.count(b"\n") < lines_needed:
                return 0, []
            self._scan = self._choose(data)
        return self._scan.scan(data, final)

    def _choose(self, data: bytes) -> Scan:
        finder = self._finder
        for pattern, framing in _UNLABELLED if self._response else ():
            if pattern.match(data):
                return _stream(finder, framing, response=True)
        if self._response and _GEMINI_LIST.match(data):
            return StreamScan(finder, _candidate_ends, wrappers.plain_event, joined=True)
        if LOOKS_LIKE_JSON.match(data) and finder.takes_for_json(data):
            return JsonScan(finder)
        if _MEDIA.match(self._media) or wrappers.is_binary(data):
            return TextScan(finder, finder.in_binary, by_line=False)
        if "json" in self._media:
            return JsonScan(finder)
        if self._media == "application/x-www-form-urlencoded" and not re.search(rb"\s", data[:LONG].rstrip()):
            return _FormScan(finder)
        return TextScan(finder, finder.in_text, by_line=not finder.thorough)


class _FormScan:
    def __init__(self, finder: Finder) -> None:
        self._finder = finder

    def scan(self, data: bytes, final: bool) -> tuple[int, list[Edit]]:
        settled = len(data) if final else data.rfind(b"&") + 1
        return settled, form_edits(data[:settled], partial(value_edits, self._finder))


class _FieldScan:
    """A part that is named like a credential."""

    def __init__(self, finder: Finder, name: str) -> None:
        self._finder = finder
        self._name = name

    def scan(self, data: bytes, final: bool) -> tuple[int, list[Edit]]:
        return (len(data), value_edits(self._finder, data, self._name)) if final else (0, [])


class _MultipartScan:
    def __init__(self, finder: Finder, boundary: bytes) -> None:
        self._finder = finder
        self._boundary = boundary
        self._part: Scan | None = None
        self._name = ""
        self._in_parts = True

    def scan(self, data: bytes, final: bool) -> tuple[int, list[Edit]]:
        edits: list[Edit] = []
        position = 0
        while True:
            if self._part is None:
                head = multipart.read_head(data, position, position + LONG, self._boundary)
                if head is None and not final and len(data) - position < LONG:
                    return position, edits
                self._in_parts = head is not None  # Past the last part, or in a body that has none, all is text.
                head = head or multipart.PartHead((), position, position)
                # The boundary is left alone: the header that names it is not edited with it.
                found = value_edits(self._finder, data[head.start : head.end])
                edits += [edit.moved(head.start) for edit in found]
                self._begin(head.headers, named=not found)
                position = head.end
            assert self._part
            end, is_closed = multipart.content_end(data, position, self._boundary)
            last = not (is_closed and self._in_parts)
            if not self._in_parts or (last and final):
                end = len(data)
            settled, found = self._part.scan(data[position:end], final or not last)
            edits += [edit.moved(position).within(self._name) for edit in found]
            position += settled
            if last:
                return position, edits
            self._part = None

    def _begin(self, headers: Headers, *, named: bool) -> None:
        self._name = multipart.field_name(headers) if named else ""
        if self._finder.claims(self._name):
            self._part = _FieldScan(self._finder, self._name)
        else:
            self._part = _DocumentScan(self._finder, media_type(headers))
