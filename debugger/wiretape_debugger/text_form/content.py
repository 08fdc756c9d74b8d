"""Bytes as the keys `json`, `body` and `spelling`, and back."""

from itertools import groupby
from typing import Any

from wiretape_debugger.text_form import json_text
from wiretape_debugger.text_form.emitting import Block, fits_block, flow
from wiretape_debugger.text_form.fields import Field, FieldMap

CONTENT = ("json", "body", "spelling")
_SPELLINGS = ("spaced", "ascii", "newline", "crlf")


def dump_content(data: bytes) -> dict[str, Any]:
    text = _text(data)
    if text is None:
        return {"body": _pieces(data)}
    if (found := json_text.shown(text)) and fits_block(found[0]):
        return ({"spelling": flow(found[1])} if found[1] else {}) | {"json": Block(found[0])}
    if fits_block(text):
        return {"body": Block(text)}
    if fits_block(bare := text.replace("\r\n", "\n")) and bare.replace("\n", "\r\n") == text:
        return {"spelling": flow(["crlf"]), "body": Block(bare)}
    return {"body": _pieces(data)} if data else {}


def load_content(fields: FieldMap) -> bytes:
    spelling = [item.word(_SPELLINGS) for item in fields["spelling"].items()]
    if fields.one_of("json", "body") == "json":
        return json_text.spelled(json_text.json_of(fields["json"]), spelling).encode()
    body = fields["body"]
    data = b"".join(map(_piece, body.items() if isinstance(body.value, list) else [body]))
    return data.replace(b"\n", b"\r\n") if "crlf" in spelling else data


def _piece(field: Field) -> bytes:
    if isinstance(field.value, dict):
        raise field.must("text. Values that stand for JSON go under `json`")
    return field.value if isinstance(field.value, bytes) else field.text().encode()


def _pieces(data: bytes) -> str | bytes | list[str | bytes]:
    """A line to an item, so that the text around a file in a form can be read and replaced."""
    lines = data.splitlines(keepends=True)
    stretches = [(is_text, list(group)) for is_text, group in groupby(lines, lambda line: _text(line) is not None)]
    # Short stretches of a binary file pass for text by chance.
    shortest = 16 if len(stretches) > 1 else 0
    pieces: list[str | bytes] = []
    for is_text, group in groupby(stretches, lambda stretch: stretch[0] and sum(map(len, stretch[1])) >= shortest):
        joined = [line for _, stretch in group for line in stretch]
        pieces += [line.decode() for line in joined] if is_text else [b"".join(joined)]
    return pieces[0] if len(pieces) == 1 else pieces


def _text(data: bytes) -> str | None:
    try:
        return None if b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None
