"""Server-sent events (`text/event-stream`): reading them with their offsets, and writing them.

A stream is a row of events, each ended by a blank line. An event is a row of `name: value` lines, called fields.
Reading never fails, since a recording may be cut anywhere: what follows the last blank line is one more event.
"""

from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from wiretape_protocols.patterns import regex

MEDIA_TYPE = "text/event-stream"

_BLANK_LINE = regex(rb"\r?\n\r?\n|\r\r")
_FIELD = regex(rb"(?=[^\r\n])(?:\xef\xbb\xbf)?([^:\r\n]*+)(?:: ?)?([^\r\n]*+)")
_START = regex(rb"(?:\xef\xbb\xbf)?\s*(?:data|event|id|retry|):")


class SseField(NamedTuple):
    """One line of an event. A comment is a field with no name."""

    name: bytes
    value: bytes
    start: int
    """The offset of the value."""


class SseEvent(NamedTuple):
    """The fields up to a blank line."""

    fields: tuple[SseField, ...]
    end: int
    """The offset after the blank line."""

    @property
    def name(self) -> bytes:
        """Empty if it has no `event` field."""
        return next((field.value for field in reversed(self.fields) if field.name == b"event"), b"")

    @property
    def data_lines(self) -> list[bytes]:
        return [field.value for field in self.fields if field.name == b"data"]

    @property
    def data(self) -> bytes:
        return b"\n".join(self.data_lines)


def looks_like_stream(data: bytes) -> bool:
    """Whether the bytes begin with a field or a comment. Gateways often send a stream under another media type."""
    return _START.match(data) is not None


def event_ends(data: bytes) -> Iterator[int]:
    """The offset after each whole event."""
    if b"\r" in data:
        return (match.end() for match in _BLANK_LINE.finditer(data))
    # The usual case, in a tenth of the time that the pattern takes.
    return accumulate([len(event) + 2 for event in data.split(b"\n\n")[:-1]])


def read_events(data: bytes) -> Iterator[SseEvent]:
    start = 0
    for end in event_ends(data):
        yield SseEvent(read_fields(data, start, end), end)
        start = end
    if start < len(data):
        yield SseEvent(read_fields(data, start), len(data))


def read_fields(data: bytes, start: int = 0, end: int | None = None) -> tuple[SseField, ...]:
    """The fields between two offsets, whichever events they belong to."""
    lines = _FIELD.finditer(data, start, len(data) if end is None else end)
    return tuple([SseField(line[1], line[2], line.start(2)) for line in lines])


def read_field(line: bytes) -> SseField:
    """For a reader that splits a stream into lines as it arrives. The line comes without its ending."""
    name, _, rest = line.partition(b":")
    value = rest.removeprefix(b" ")
    return SseField(name, value, len(line) - len(value))


def last_data(tail: bytes) -> bytes:
    """What the last line of a stream carries, or nothing if it was cut. A line of NDJSON carries all of itself."""
    if not tail.endswith(b"\n"):
        return b""
    line = tail.rstrip().rpartition(b"\n")[2]
    field = read_field(line)
    return (field.value if field.name == b"data" else line).strip()


def write_event(data: bytes, name: str = "") -> bytes:
    """One event, with a `data` field for each line of `data`."""
    head = b"event: %b\n" % name.encode() if name else b""
    return b"%bdata: %b\n\n" % (head, data.replace(b"\n", b"\ndata: "))
