"""Skipping the middle of base64 media, in which a wide trigger keeps so many matches open that RE2 crawls."""

from string import ascii_letters, digits

_BLOCK = 4096
_BASE64 = (ascii_letters + digits + "+/-_").encode()


def around_media(data: bytes) -> list[tuple[int, int]]:
    """The spans that remain. Each very long word keeps at least a block at either end, as a token may be long too."""
    spans, start, solid = [], 0, 0
    for at in range(0, len(data) - _BLOCK + 1, _BLOCK):
        is_solid = data.find(b" ", at, at + _BLOCK) < 0 and not data[at : at + _BLOCK].translate(None, _BASE64)
        solid = solid + 1 if is_solid else 0
        if solid == 3:
            spans.append((start, at - _BLOCK))
        if solid >= 3:
            start = at
    return [*spans, (start, len(data))]
