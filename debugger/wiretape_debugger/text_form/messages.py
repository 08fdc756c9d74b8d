"""A request's or a response's keys as its headers and body."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from wiretape_debugger.text_form.aws_events import load_events
from wiretape_debugger.text_form.content import CONTENT, load_content
from wiretape_debugger.text_form.fields import Field, FieldMap
from wiretape_protocols.wire import sse
from wiretape_protocols.wire.framing import Framing, frames, framing_of
from wiretape_protocols.wire.headers import Headers
from wiretape_sharing.formats.plain_yaml import Unquoted
from wiretape_store.step import Body, Chunk

MESSAGE = ("headers", *CONTENT, "events", "chunks", "decoded", "redacted", "missing")
_TYPES = {"json": "application/json", "events": "application/vnd.amazon.eventstream"}


def data_of(fields: FieldMap) -> tuple[bytes, Headers]:
    """The body, and the headers that go with it unless the text says otherwise."""
    refuse_missing(fields)
    kind = fields.one_of("json", "body", "events")
    data = load_events(fields["events"]) if kind == "events" else load_content(fields)
    return data, (("content-type", _TYPES.get(kind) or _type_of(data)),) if data else ()


def refuse_missing(fields: FieldMap) -> None:
    if "missing" in fields:
        raise fields["missing"].fault("this body was not in the store when the text was made. Write it, or restore it")


def headers_of(field: Field, size: int, defaults: Headers = ()) -> Headers:
    groups = field.items() if isinstance(field.value, list) else [field]
    pairs = [pair for group in groups for pair in group.pairs().items()]
    named, headers = {name.lower() for name, _ in pairs}, []
    for name, value in pairs:
        if name.lower() == "content-length" and isinstance(value.value, Unquoted) and value.value == "auto":
            headers.append((name, str(size)))
        elif value.value is not None:
            headers.append((_as_sent(name), _as_sent(value.text())))
    return (*headers, *(pair for pair in defaults if pair[0].lower() not in named))


def body_of(fields: FieldMap, data: bytes, chunks: Sequence[Chunk]) -> Body:
    return replace(Body.of(data, chunks), decoded=fields["decoded"].flag(), redacted=fields["redacted"].flag())


def chunks_of(field: Field, data: bytes, headers: Headers, started: int, first: int) -> list[Chunk]:
    """The chunks as given, if they still add up. Otherwise one for each event, at the pace of those given."""
    given, at = [], started
    for item in field.items():
        numbers = [part.number() for part in item.items()]
        if len(numbers) != 2 or numbers[0] < 0:
            raise item.must("a size and a gap")
        at += numbers[1]
        given.append(Chunk(numbers[0], at))
    ends = list(accumulate(chunk.size for chunk in given))
    if ends and ends[-1] == len(data):
        return given
    sizes = [len(frame) for frame in frames(data, framing_of(headers))]
    if not given:
        return [Chunk(size, first + place) for place, size in enumerate(sizes)]
    if len(sizes) == len(given):
        return [Chunk(size, chunk.at) for size, chunk in zip(sizes, given, strict=True)]
    if framing_of(headers) is Framing.DOCUMENT and ends[-1]:
        scaled = [0, *(end * len(data) // ends[-1] for end in ends)]
        return [Chunk(scaled[place + 1] - scaled[place], chunk.at) for place, chunk in enumerate(given)]
    places = (bisect_left(ends, end * ends[-1] // len(data)) for end in accumulate(sizes))
    return [Chunk(size, given[place].at) for size, place in zip(sizes, places, strict=True)]


def _type_of(data: bytes) -> str:
    if data.startswith((b"data:", b"event:")):
        return sse.MEDIA_TYPE
    if data.lstrip().startswith((b"{", b"[")):
        return "application/json"
    return "text/plain; charset=utf-8" if data.decode(errors="replace").encode() == data else "application/octet-stream"


def _as_sent(text: str) -> str:
    return text if max(text, default="") <= "\xff" else text.encode().decode("latin-1")
