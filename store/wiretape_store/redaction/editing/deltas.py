"""Finding the deltas in the events of a stream, and telling which of them belong to one text.

A model's answer comes a few characters at a time, and several texts may be under way at once: its reasoning, its reply,
the arguments of each tool call. Each such text is a channel. Events are searched with patterns and never parsed, so
that this also works for a provider that wiretape has no module for, and for an event that was cut short.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, groupby
from typing import NamedTuple

from wiretape_protocols.patterns import regex
from wiretape_protocols.wire import json_rpc, sse
from wiretape_store.redaction.editing.escapes import JSON_STRING, unescaped

PLAIN = b"data"
"""The key of a delta that is an event's whole `data` line, and not a JSON string."""

# Keys that carry a delta in APIs that have no provider module. Each module names its own.
_OTHER_KEYS = (
    *("answer", "chunk", "completion", "generated_text", "generation", "message", "output", "outputText"),
    *("reasoning_text", "stringValue", "summary", "token", "tool_plan", "inputTextDelta"),
    *(text + joint + delta for text in ("text", "Text") for joint in ("", "_") for delta in ("delta", "Delta")),
)
_NOT_PLAIN = regex(rb'\[DONE\]|\{\s*"|\[\s*[{"]')
_INDEX = regex(rb'"(index|output_index|content_index|summary_index|contentBlockIndex)"\s*:\s*([1-9]\d*)')
_STRAND = regex(rb'"(?:type"\s*:\s*"[\w.]+\.delta|item_id"\s*:\s*"[^"]*)"')
_WHOLE_BY_TYPE = regex(rb'type"\s*:\s*"(?:[\w.]+\.(?:done|completed|added|created|in_progress)|stream-end)"')
_WHOLE_MESSAGE = regex(json_rpc.MARK + rb'(?!.*"artifact")')  # A2A streams an artifact over many messages.
_ENDS_ITS_INDEX = regex(rb'"(?:content_block_stop|response\.output_item\.done)"')
_ENDS_ALL = regex(rb'"(?:response\.done|turnComplete)"')
_MAX_OCCURRENCE = 17

# Whatever the patterns above match holds one of these. They begin with a literal, which is far quicker to search for.
_MAY_BE_PLAIN = regex(rb'data:(?! ?(?:\{"|\[DONE\]))')
_MAY_HAVE_INDEX = regex(rb'ndex"\s*:\s*[1-9]')
_MAY_HAVE_DOTTED_TYPE = regex(rb'\.(?:delta|done|completed|added|created|in_progress)"')

type _Marks = tuple[object, ...]


class ChannelName(NamedTuple):
    """What the deltas of one channel have in common."""

    indexes: _Marks
    """Those of the choice, block or tool call, apart from any that are 0."""
    strand: _Marks
    """The type of the event and the id of its item, where an API tells its texts apart by those."""
    key: bytes
    occurrence: int
    """How many earlier fields of the same event have this key."""


def deltas_in(event: bytes) -> Iterator[tuple[ChannelName, int, bytes]]:
    """For each delta of an event: its channel, its offset, and its text as it was sent."""
    if _is_whole(event):
        return
    indexes, strand = _indexes(event), _strand(event)
    if plain := _plain_deltas(event):
        yield from ((ChannelName(indexes, strand, PLAIN, 0), field.start, field.value) for field in plain)
        return
    keys: list[bytes] = []
    for match in _delta_pattern().finditer(event):
        occurrence = keys[-_MAX_OCCURRENCE:].count(match[1])
        keys.append(match[1])
        yield ChannelName(indexes, strand, match[1], occurrence), match.start(2), match[2]


def ended_by(event: bytes, names: Iterable[ChannelName]) -> list[ChannelName]:
    """The channels among these to which nothing is added after this event."""
    if _ENDS_ALL.search(event):
        return list(names)
    if _ENDS_ITS_INDEX.search(event):
        indexes = _indexes(event)
        return [name for name in names if name.indexes == indexes]
    return []


def joined_texts(events: Sequence[bytes], stream: bytes) -> list[bytes]:
    """The text of all deltas with one channel name, for each name. `stream` holds all the events.

    This gives what `deltas_in` would, without the offsets and in a fraction of the time: one search of the stream
    shows whether any event has an index, say, and if none has, no event is searched for one.
    """
    if _MAY_BE_PLAIN.search(stream):
        return _joined_one_by_one(events)
    has_strands = _MAY_HAVE_DOTTED_TYPE.search(stream) or b'item_id"' in stream
    if has_strands or json_rpc.MARK in stream or b'stream-end"' in stream:
        events = [event for event in events if not _is_whole(event)]
    found = list(map(_delta_pattern().findall, events))
    if any(len(dict(deltas)) < len(deltas) for deltas in found if len(deltas) > 1):  # A key occurs twice.
        return _joined_one_by_one(events)
    groups = [found]
    if has_strands or _MAY_HAVE_INDEX.search(stream):
        by_marks: defaultdict[_Marks, list[list[tuple[bytes, bytes]]]] = defaultdict(list)
        for event, deltas in zip(events, found, strict=True):
            if deltas:
                by_marks[_indexes(event), _strand(event) if has_strands else ()].append(deltas)
        groups = list(by_marks.values())
    texts = []
    for group in groups:
        pairs = list(chain.from_iterable(group))
        texts += [_joined([raw for key, raw in pairs if key == wanted]) for wanted in dict(pairs)]
    return texts


def _joined_one_by_one(events: Sequence[bytes]) -> list[bytes]:
    channels: defaultdict[ChannelName, list[bytes]] = defaultdict(list)
    for event in events:
        for name, _, raw in deltas_in(event):
            channels[name].append(raw)
    return [b"".join(pieces) if name.key == PLAIN else _joined(pieces) for name, pieces in channels.items()]


def _joined(strings: list[bytes]) -> bytes:
    whole = b"".join(strings)
    if b"\\u" in whole:  # The halves of a surrogate pair in two deltas are not to be read as one character.
        return b"".join([unescaped(raw, JSON_STRING) for raw in strings])
    return unescaped(whole, JSON_STRING)


def _is_whole(event: bytes) -> bool:
    """Whether the texts in it are complete, and no piece of anything."""
    return bool(_WHOLE_BY_TYPE.search(event) or _WHOLE_MESSAGE.search(event))


def _indexes(event: bytes) -> _Marks:
    return tuple(_INDEX.findall(event))


def _strand(event: bytes) -> _Marks:
    return tuple(_STRAND.findall(event))


def _plain_deltas(event: bytes) -> list[sse.SseField]:
    fields = sse.read_fields(event) if _MAY_BE_PLAIN.search(event) else ()
    return [each for each in fields if each.name == PLAIN and each.value and not _NOT_PLAIN.match(event, each.start)]


def delta_keys() -> list[str]:
    """The keys under which an event may carry the next piece of a text."""
    from wiretape_protocols.providers import STREAMED_FIELDS  # Most commands edit no stream.

    return sorted({*STREAMED_FIELDS, *_OTHER_KEYS})


@cache
def _delta_pattern() -> re.Pattern[bytes]:
    # It is tried at every quote. With the keys grouped by their first letter, that takes half as long.
    groups = groupby(delta_keys(), lambda key: key[0])
    keys = "|".join(f"{re.escape(first)}(?:{'|'.join(re.escape(key[1:]) for key in group)})" for first, group in groups)
    return re.compile(rf'"({keys})"\s*+:\s*+"((?:[^"\\]++|\\.)++)"'.encode())
