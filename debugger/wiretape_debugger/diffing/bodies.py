"""A stored body as a value. A stream or a conversation is the list of its messages."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from wiretape_debugger.diffing import made_up
from wiretape_protocols.limits import IN_MEMORY, human_size
from wiretape_protocols.wire import exact_json, json_rpc, sse
from wiretape_protocols.wire.framing import Framing, framing_of
from wiretape_protocols.wire.headers import Headers
from wiretape_protocols.wire.urls import Url
from wiretape_replay.matching.content import BodyKind, Content, content_of
from wiretape_replay.matching.large import LargeBody
from wiretape_replay.matching.rules import RuleSet
from wiretape_store.step import Body


@dataclass(frozen=True, slots=True)
class ComparedBody:
    """A body without what was made up in it."""

    content: Content
    ids: tuple[bytes, ...] = ()
    """The providers' ids that were blanked."""
    tags: tuple[int, ...] = ()
    """Which of its tags are equal, where the tags themselves cannot be compared."""


def body_content(body: Body, headers: Headers, rules: RuleSet, url: Url, *, answer: bool = False) -> Content:
    if body.size > IN_MEMORY:
        large = LargeBody(headers)
        for block in body.blocks():
            large.feed(block)
        about = f"(over {human_size(IN_MEMORY)}, with the hash {large.key().hex()})".encode()
        return Content(BodyKind.BYTES, about, about)
    framing = framing_of(headers) if answer else Framing.DOCUMENT
    if body.chunks and body.chunks[0].frame:
        messages = [data for _, data in body.by_chunk()]
    elif framing is Framing.EVENTS:
        messages = [data for event in sse.read_events(body.read()) for data in _event(event)]
    elif framing is Framing.LINES:
        messages = [line for line in body.read().splitlines() if line]
    else:
        content = content_of(body.read(), headers, rules, url)
        return as_content(json_rpc.without_id(content.value)) if answer and content.kind is BodyKind.JSON else content
    values = [plain(content_of(message, (), rules, url)) for message in messages]
    return as_content([json_rpc.without_id(value) for value in values] if answer else values)


def as_content(value: Any) -> Content:
    try:
        return Content(BodyKind.JSON, value, exact_json.dumps(value))
    except ValueError:  # It is nested too deeply, or holds a lone surrogate.
        text = ascii(value).encode()
        return Content(BodyKind.BYTES, text, text)


def without_tags(content: Content) -> tuple[Content, list[bytes]]:
    """Take the tags out of its placeholders, and give them too."""
    if not (tags := made_up.tags_in(content.canonical)):
        return content, []
    data = made_up.without_tags(content.canonical)
    if content.kind is BodyKind.BYTES:
        return Content(content.kind, data, data), tags
    with suppress(ValueError):  # Keys that differ only in their tags would become one key.
        value = exact_json.loads(data)
        content = Content(content.kind, value, exact_json.dumps(value))
    return content, tags


def plain(content: Content) -> Any:
    return content.canonical.decode(errors="backslashreplace") if content.kind is BodyKind.BYTES else content.value


def _event(event: sse.SseEvent) -> list[bytes]:
    """Its name and its data. Its id, and comments that keep a connection alive, say nothing."""
    other = [b"%b: %b" % field[:2] for field in event.fields if field.name not in (b"", b"data", b"id", b"retry")]
    return [*other, event.data] if event.data_lines else other
