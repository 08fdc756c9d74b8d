"""Editing a stream, in which one word may be spread over many events.

The deltas of one piece of text are joined into a channel and searched as one. New text goes into the
delta where the old began, and the rest of the old is taken out of the deltas after it.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from wiretape_protocols.limits import MIB
from wiretape_protocols.overlap import common_prefix, common_suffix
from wiretape_protocols.patterns import regex
from wiretape_store.redaction.editing.edits import Edit, apply, found_in
from wiretape_store.redaction.editing.escapes import JSON_STRING, View
from wiretape_store.redaction.editing.finder import Finder
from wiretape_store.redaction.editing.json_scan import LOOKS_LIKE_JSON, JsonScan, value_edits
from wiretape_store.redaction.editing.wrappers import Unwrapped

# The fields in which providers send the next piece of a text.
_DELTA = regex(
    rb'"(content|text|delta|arguments|partial_json|thinking|reasoning|reasoning_content|reasoning_text|refusal'
    rb"|summary|response|input|completion|generation|outputText|generated_text|transcript|tool_plan|token|chunk"
    rb'|answer|message|output|stringValue|[tT]ext_?[dD]elta|inputTextDelta)"\s*:\s*"((?:[^"\\]++|\\.)++)"'
)
_PLAIN_DELTA = regex(rb'(?m)^(data): ?+(?!\[DONE\]|\{\s*"|\[\s*[{"])([^\r\n]+)')
_HOLDS_JSON = regex(rb"(?m)^(?:data: ?)?[ ,\[]*+\{")
_TOKEN = regex(rb"[\w.~+/=-]*")
_INDEX = regex(rb'"(index|output_index|content_index|summary_index|contentBlockIndex)"\s*:\s*([1-9]\d*)')
_STRAND = regex(rb'"(?:type"\s*:\s*"[\w.]+\.delta|item_id"\s*:\s*"[^"]*)"')
_WHOLE = regex(
    rb'"jsonrpc"(?!.*"artifact")|type"\s*:\s*"(?:[\w.]+\.(?:done|completed|added|created|in_progress)|stream-end)"'
)
_ENDS_ITS_INDEX = regex(rb'"(?:content_block_stop|response\.output_item\.done)"')
_ENDS_ALL = regex(rb'"response\.done"|"turnComplete"')

_OPEN_BYTES = 320
_OPEN_TOKEN = 16 * 1024
_OPEN_WORDS = 7
_OPENING = 32
_MAX_HELD = MIB


@dataclass(slots=True)
class _Event:
    raw: bytes
    unwrapped: Unwrapped
    edits: list[Edit] = field(default_factory=list)


class _Delta(NamedTuple):
    event: int
    start: int
    view: View | None
    text: bytes


@dataclass(slots=True)
class _Channel:
    key: str
    opening: bytes = b""
    deltas: list[_Delta] = field(default_factory=list)
    open: bool = True


class StreamScan:
    def __init__(
        self,
        finder: Finder,
        ends: Callable[[bytes], Iterator[int]],
        unwrap: Callable[[bytes], Unwrapped],
        *,
        joined: bool,
    ) -> None:
        self._finder = finder
        self._ends = ends
        self._unwrap = unwrap
        self._joined = joined
        self._events: list[_Event] = []
        self._first = self._held = 0
        self._current: dict[tuple[object, ...], _Channel] = {}
        self._channels: list[_Channel] = []

    def scan(self, data: bytes, final: bool) -> tuple[int, list[Edit]]:
        rest, start = data[self._held :], 0
        for end in [*self._ends(rest), *[len(rest)] * final]:
            if end > start:
                self._add(rest[start:end])
            start = end
        self._held += start
        cut = self._first + len(self._events)
        if not final and self._held < _MAX_HELD:
            cut = min([cut, *(self._open_from(channel) for channel in self._channels if channel.open)])
        return self._release(cut, final or self._held >= _MAX_HELD) if cut > self._first else (0, [])

    def _add(self, raw: bytes) -> None:
        unwrapped = self._unwrap(raw)
        number = self._first + len(self._events)
        self._events.append(_Event(raw, unwrapped))
        text = unwrapped.text
        if not self._joined or unwrapped.binary:
            return
        index = tuple(_INDEX.findall(text))
        if not _WHOLE.search(text):
            strand = tuple(_STRAND.findall(text))
            seen: list[bytes] = []
            for match in list(_PLAIN_DELTA.finditer(text)) or _DELTA.finditer(text):
                plain = match[1] == b"data"
                view = None if plain or b"\\" not in match[2] else View(match[2], JSON_STRING)
                name = (index, strand, match[1], 0 if plain else seen.count(match[1]))
                seen = [*seen[-16:], match[1]]
                self._extend(
                    name, match[1].decode(), _Delta(number, match.start(2), view, view.text if view else match[2])
                )
        if (everything := bool(_ENDS_ALL.search(text))) or _ENDS_ITS_INDEX.search(text):
            for ended in [name for name in self._current if everything or name[0] == index]:
                self._current.pop(ended).open = False

    def _extend(self, name: tuple[object, ...], key: str, delta: _Delta) -> None:
        channel = self._current.get(name)
        # Some streams end by giving the whole text again, and that is no continuation of it.
        if channel is None or (len(channel.opening) >= 6 and delta.text.startswith(channel.opening)):
            if channel:
                channel.open = False
            channel = self._current[name] = _Channel(key)
            self._channels.append(channel)
        channel.opening += delta.text[: _OPENING - len(channel.opening)]
        channel.deltas.append(delta)

    def _open_from(self, channel: _Channel) -> int:
        """The first event that could hold the beginning of something yet to be finished."""
        size = words = 0
        in_token = True
        for delta in reversed(channel.deltas):
            size, words = size + len(delta.text), words + delta.text.count(b" ")
            in_token = in_token and size < _OPEN_TOKEN and bool(_TOKEN.fullmatch(delta.text))
            settled = size > _OPEN_BYTES or (words > _OPEN_WORDS and not self._finder.thorough)
            if settled and not in_token and not LOOKS_LIKE_JSON.match(channel.opening):
                return delta.event
        return channel.deltas[0].event if channel.deltas else self._first + len(self._events)

    def _release(self, cut: int, forced: bool) -> tuple[int, list[Edit]]:
        pieces = [found for channel in self._channels for found in self._search(channel)]
        for first, last, _ in sorted(pieces, key=lambda piece: piece[0], reverse=True):
            if first < cut <= last and not forced:
                cut = first
        for _, last, spread in pieces:
            for number, edit in spread if last < cut else ():
                self._events[number - self._first].edits.append(edit)
        edits: list[Edit] = []
        size = 0
        for event in self._events[: cut - self._first]:
            edits += [edit.moved(size) for edit in self._finish(event)]
            size += len(event.raw)
        del self._events[: cut - self._first]
        self._first, self._held = cut, self._held - size
        for channel in self._channels:
            channel.deltas = [delta for delta in channel.deltas if delta.event >= cut]
        self._channels = [channel for channel in self._channels if channel.open or channel.deltas]
        return size, edits

    def _search(self, channel: _Channel) -> Iterator[tuple[int, int, list[tuple[int, Edit]]]]:
        """For each edit: the events that must be released together, and its share in each."""
        deltas = channel.deltas
        text = b"".join([delta.text for delta in deltas])
        starts = [0]
        for delta in deltas:
            starts.append(starts[-1] + len(delta.text))
        structured = bool(LOOKS_LIKE_JSON.match(text))
        for edit in value_edits(self._finder, text):
            first, last = bisect_right(starts, edit.start) - 1, bisect_right(starts, edit.end - 1) - 1
            spread = []
            for at in range(first, last + 1):
                delta, base = deltas[at], starts[at]
                share = Edit(max(edit.start, base) - base, min(edit.end, starts[at + 1]) - base, b"")
                if at == first:
                    share = share._replace(new=edit.new, found=edit.within(f"$..{channel.key}").found)
                if channel.key != "data":
                    share = (delta.view or View(delta.text, JSON_STRING)).to_raw(share)
                spread.append((delta.event, share.moved(delta.start)))
            lead = 0 if structured else bisect_right(starts, max(0, edit.start - 64)) - 1
            yield deltas[lead].event, deltas[last].event, spread

    def _finish(self, event: _Event) -> list[Edit]:
        text, rebuild = event.unwrapped.text, event.unwrapped.rebuild
        joined = sorted(event.edits)
        new = apply(text, joined)
        if event.unwrapped.binary:
            own = event.unwrapped.binary(self._finder, new)
        elif _HOLDS_JSON.search(new):
            own = JsonScan(self._finder).scan(new, True)[1]
        else:
            own = value_edits(self._finder, new)
        if not (joined or own):
            return []
        old, new = event.raw, rebuild(apply(new, own))
        front = min(common_prefix(old, new), len(old) - 1)
        back = common_suffix(old, new, len(old), len(new), min(len(old) - 1, len(new)) - front)
        return [Edit(front, len(old) - back, new[front : len(new) - back], found_in(joined + own))]
