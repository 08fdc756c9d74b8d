"""Editing a stream, in which one word may be spread over many events.

The deltas of one piece of text are joined into a channel and searched as one. New text goes into the
delta where the old began, and the rest of the old is taken out of the deltas after it.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from wiretape_protocols.limits import MIB
from wiretape_protocols.overlap import common_prefix, common_suffix
from wiretape_protocols.patterns import regex
from wiretape_store.redaction.editing.deltas import PLAIN, ChannelName, deltas_in, ended_by, joined_texts
from wiretape_store.redaction.editing.edits import Edit, apply, found_in
from wiretape_store.redaction.editing.escapes import JSON_STRING, View
from wiretape_store.redaction.editing.finder import Finder
from wiretape_store.redaction.editing.json_scan import LOOKS_LIKE_JSON, JsonScan, value_edits
from wiretape_store.redaction.editing.wrappers import Unwrapped, plain_event

_HOLDS_JSON = regex(rb"(?m)^(?:data: ?)?[ ,\[]*+\{")
_AFTER_A_WORD = regex(rb"(?<! ) (?! )")
_TOKEN = regex(rb"[\w.~+/=-]*")

_OPEN_BYTES = 320
_OPEN_TOKEN = 16 * 1024
_OPEN_WORDS = 7
_OPENING = 32
_PAST = 1024
_MAX_HELD = MIB


class _HeldEvent:
    def __init__(self, raw: bytes, unwrapped: Unwrapped) -> None:
        self.raw = raw
        self.unwrapped = unwrapped
        self.edits: list[Edit] = []
        self.deltas: list[tuple[int, int]] = []


class _Delta(NamedTuple):
    event: int
    start: int
    view: View | None
    text: bytes


class _Channel:
    def __init__(self, key: bytes) -> None:
        self.key = key
        self.opening = b""
        self.past = b""
        """The end of what has been released. It may say what a value on a later line is."""
        self.deltas: list[_Delta] = []
        self.open = True


class StreamScan:
    """The `Scan` for a body of events or messages.

    `ends` divides the bytes into events, and `unwrap` takes one out of its frame. If the stream is `joined`, its deltas
    are searched as channels, and an event is held back for as long as a later one could finish a word that it begins.
    """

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
        self._events: list[_HeldEvent] = []
        self._first = self._held = 0
        self._current: dict[ChannelName, _Channel] = {}
        self._channels: list[_Channel] = []

    def scan(self, data: bytes, final: bool) -> tuple[int, list[Edit]]:
        rest = data[self._held :]
        bounds = [0, *self._ends(rest)]
        if final:
            bounds.append(len(rest))
        events = [rest[start:end] for start, end in pairwise(bounds) if end > start]
        if final and not (self._events or self._channels) and self._has_nothing_to_edit(events, rest):
            return len(data), []
        for event in events:
            self._add(event)
        self._held += bounds[-1]
        cut = self._first + len(self._events)
        if not final and self._held < _MAX_HELD:
            cut = min([cut, *(self._open_from(channel) for channel in self._channels if channel.open)])
        return self._release(cut, final or self._held >= _MAX_HELD) if cut > self._first else (0, [])

    def _has_nothing_to_edit(self, events: list[bytes], stream: bytes) -> bool:
        """A quick look at a whole stream, which is all that most streams need. True is certain."""
        if self._finder.thorough or self._finder.anchored:
            return False
        if self._unwrap is not plain_event:
            contents = [self._unwrap(event) for event in events]
            if any(content.binary for content in contents):
                return False
            events = [content.text for content in contents]
            stream = b"\n".join(events)
        if self._finder.is_hot(stream):
            return False
        return not (self._joined and any(map(self._finder.is_hot, joined_texts(events, stream))))

    def _add(self, raw: bytes) -> None:
        unwrapped = self._unwrap(raw)
        number = self._first + len(self._events)
        self._events.append(_HeldEvent(raw, unwrapped))
        text = unwrapped.text
        if not self._joined or unwrapped.binary:
            return
        for name, start, sent in deltas_in(text):
            self._events[-1].deltas.append((start, start + len(sent)))
            view = View(sent, JSON_STRING) if name.key != PLAIN and b"\\" in sent else None
            self._extend(name, _Delta(number, start, view, view.text if view else sent))
        for name in ended_by(text, self._current):
            self._current.pop(name).open = False

    def _extend(self, name: ChannelName, delta: _Delta) -> None:
        channel = self._current.get(name)
        # Some streams end by giving the whole text again, and that is no continuation of it.
        if channel is None or (len(channel.opening) >= 6 and delta.text.startswith(channel.opening)):
            if channel:
                channel.open = False
            channel = self._current[name] = _Channel(name.key)
            self._channels.append(channel)
        channel.opening += delta.text[: _OPENING - len(channel.opening)]
        channel.deltas.append(delta)

    def _open_from(self, channel: _Channel) -> int:
        """The first event that could hold the beginning of something yet to be finished."""
        size = words = 0
        held = b"".join([delta.text for delta in channel.deltas])
        if held.rfind(b"-----BEGIN ") > held.rfind(b"-----END ") and len(held) < _OPEN_TOKEN:
            return channel.deltas[0].event  # A key goes on for many lines.
        in_token = True
        for delta in reversed(channel.deltas):
            size, words = size + len(delta.text), words + len(_AFTER_A_WORD.findall(delta.text))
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
            released = b"".join([delta.text for delta in channel.deltas if delta.event < cut])
            channel.past = (channel.past + released)[-_PAST:]
            channel.deltas = [delta for delta in channel.deltas if delta.event >= cut]
        self._channels = [channel for channel in self._channels if channel.open or channel.deltas]
        return size, edits

    def _search(self, channel: _Channel) -> Iterator[tuple[int, int, list[tuple[int, Edit]]]]:
        """For each edit: the events that must be released together, and its share in each."""
        deltas = channel.deltas
        text, past = channel.past + b"".join([delta.text for delta in deltas]), len(channel.past)
        starts = list(accumulate([len(delta.text) for delta in deltas], initial=past))
        structured = bool(LOOKS_LIKE_JSON.match(text))
        for found in value_edits(self._finder, text) if deltas else ():
            if found.end <= past:
                continue
            edit = found._replace(start=max(found.start, past))
            first, last = bisect_right(starts, edit.start) - 1, bisect_right(starts, edit.end - 1) - 1
            spread = []
            for at in range(first, last + 1):
                delta, base = deltas[at], starts[at]
                share = Edit(max(edit.start, base) - base, min(edit.end, starts[at + 1]) - base, b"")
                if at == first:
                    share = share._replace(new=edit.new, found=edit.within(f"$..{channel.key.decode()}").found)
                if channel.key != PLAIN:
                    share = (delta.view or View(delta.text, JSON_STRING)).to_raw(share)
                spread.append((delta.event, share.moved(delta.start)))
            lead = 0 if structured else bisect_right(starts, max(past, edit.start - 64)) - 1
            yield deltas[lead].event, deltas[last].event, spread

    def _finish(self, event: _HeldEvent) -> list[Edit]:
        text, rebuild = event.unwrapped.text, event.unwrapped.rebuild
        if not (event.edits or event.unwrapped.binary or self._finder.is_hot(text)):
            return []
        joined = sorted(event.edits)
        once = self._finder.edits_once
        new = text if once else apply(text, joined)
        if event.unwrapped.binary:
            own = event.unwrapped.binary(self._finder, new)
        elif _HOLDS_JSON.search(new):
            own = JsonScan(self._finder).scan(new, True)[1]
        else:
            own = value_edits(self._finder, new)
        if once:
            own = [
                edit for edit in own if not any(edit.start < end and start < edit.end for start, end in event.deltas)
            ]
            joined, own = [], sorted(joined + own)
        if not (joined or own):
            return []
        old, new = event.raw, rebuild(apply(new, own))
        front = min(common_prefix(old, new), len(old) - 1)
        back = common_suffix(old, new, len(old), len(new), min(len(old) - 1, len(new)) - front)
        return [Edit(front, len(old) - back, new[front : len(new) - back], found_in(joined + own))]
