"""Editing the strings of a protobuf message without its schema, and mending the lengths around them."""

from wiretape_protocols.patterns import regex
from wiretape_store.redaction.editing.edits import Edit, apply, found_in
from wiretape_store.redaction.editing.finder import Finder
from wiretape_store.redaction.editing.json_scan import value_edits

_MAX_DEPTH = 32
_FIXED_SIZES = {1: 8, 5: 4}
_NOT_TEXT = regex(rb"[\x00-\x08\x0b\x0c\x0e-\x1a\x1c-\x1f]")


def protobuf_edits(finder: Finder, data: bytes, depth: int = 0) -> list[Edit]:
    if not finder.is_hot(data):
        return []
    text = _is_text(data)
    try:
        fields, only_these = _delimited_fields(data)
    except (ValueError, IndexError):
        fields, only_these = [], False
    # The wire does not tell a string from a message, and a short message can be printable.
    if not fields or depth >= _MAX_DEPTH or (text and depth and not only_these):
        return value_edits(finder, data) if text else finder.in_binary(data)
    edits = []
    for length_at, start, end in fields:
        if inner := protobuf_edits(finder, data[start:end], depth + 1):
            new = apply(data[start:end], inner)
            edits.append(Edit(length_at, end, _varint(len(new)) + new, found_in(inner)))
    return edits


def _is_text(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return not _NOT_TEXT.search(data)


def _delimited_fields(data: bytes) -> tuple[list[tuple[int, int, int]], bool]:
    """Where each length-delimited field's length, content and end are; and whether it has no others."""
    fields = []
    position = count = 0
    while position < len(data):
        tag, position = _read_varint(data, position)
        count += 1
        if tag >> 3 == 0:
            raise ValueError
        if tag & 7 == 2:
            size, start = _read_varint(data, position)
            fields.append((position, start, start + size))
            position = start + size
        elif tag & 7 == 0:
            position = _read_varint(data, position)[1]
        elif tag & 7 in _FIXED_SIZES:
            position += _FIXED_SIZES[tag & 7]
        else:
            raise ValueError
    if position != len(data):
        raise ValueError
    return fields, count == len(fields)


def _read_varint(data: bytes, position: int) -> tuple[int, int]:
    value = 0
    for index in range(10):
        value |= (data[position + index] & 0x7F) << 7 * index
        if data[position + index] < 0x80:
            return value, position + index + 1
    raise ValueError


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
