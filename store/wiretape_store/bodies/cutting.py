"""Where large content is cut into objects.

Every cut depends on the content around it and not on its offset, so the same document or prompt
gives the same objects wherever it stands, in whichever run.
"""

import hashlib
from collections.abc import Iterator

from wiretape_protocols.patterns import regex
from wiretape_protocols.wire.json_spans import JsonText

MIN_OBJECT = 8 * 1024

_MIN_CUT = 48 * 1024
_MAX_CUT = 256 * 1024
_TOOL_LIST = regex(rb'"(?:tools|functions)"\s*:\s*(?=\[)')
_QUOTE = regex(rb'"(?<!\\")')

# A rolling hash at the speed of C: map each byte to one of four symbols, and look for a fixed word.
_SYMBOLS = bytes(hashlib.sha256(bytes([byte])).digest()[0] % 4 for byte in range(256))
_CUT_AFTER = bytes([0, 3, 1, 2, 2, 0, 1])


def shareable(data: bytes, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The long tool lists and JSON strings that lie mostly between the offsets, whole and in order."""
    position = max(0, start - 256)
    reached = 0
    for key in _TOOL_LIST.finditer(data, position, end):
        if key.end() >= reached and (close := _end_of_value(data, key.end())) - key.end() >= MIN_OBJECT:
            yield from _long_strings(data, max(start, reached), key.start())
            if 2 * (min(close, end) - key.end()) > close - key.end():
                yield key.end(), close
            reached = close
    yield from _long_strings(data, max(start, reached), end)


def cut(data: bytes) -> Iterator[bytes]:
    symbols = data.translate(_SYMBOLS) if len(data) > _MIN_CUT + MIN_OBJECT else b""
    start = 0
    while start < len(data):
        end = symbols.find(_CUT_AFTER, start + _MIN_CUT, start + _MAX_CUT)
        if end < 0 or len(data) - end < MIN_OBJECT:
            end = start + _MAX_CUT
        yield data[start:end]
        start = end


def _long_strings(data: bytes, start: int, end: int) -> Iterator[tuple[int, int]]:
    if end - start < MIN_OBJECT // 2:
        return
    opened = data.rfind(b'"', 0, start)
    while opened > 0 and data[opened - 1 : opened] == b"\\":
        opened = data.rfind(b'"', 0, opened)
    opened += 1
    for quote in _QUOTE.finditer(data, start):
        size = quote.start() - opened
        if size >= MIN_OBJECT and 2 * (min(quote.start(), end) - max(opened, start)) > size:
            yield opened, quote.start()
        opened = quote.end()
        if opened >= end:
            return


def _end_of_value(data: bytes, start: int) -> int:
    try:
        return start + JsonText(data[start : start + 4 * _MAX_CUT]).end_of_value(0)
    except ValueError:
        return start
