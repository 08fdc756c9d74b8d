"""Writing YAML. PyYAML's emitter folds long lines, and silently gives up a literal block for one quoted string."""

import base64
import re
from collections.abc import Iterator
from typing import Any

# What YAML forbids or reads as a line break, and what a terminal acts on.
_ODD = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufeff\ufffe\uffff"
ODD = re.compile(f"[{_ODD}]")
_ESCAPED = re.compile(f'[{_ODD}\t\n"\\\\]')
_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t", '"': '\\"', "\\": "\\\\"}
_PLAIN = re.compile(r"(?!(?:null|Null|NULL|auto)\Z)(?!.*(?:: | #))[\w/$.][ -~]*(?<![ :])", re.ASCII)
_LONGEST_SIMPLE_KEY = 1000


class Bare(str):
    """Written as it is."""


class Block(str):
    """Written as a literal block. It must pass `fits_block`."""


def fits_block(text: str) -> bool:
    """Editors strip the blanks that end a line, so those are only ever written between quotes."""
    ends_blank = " \n" in text or "\t\n" in text or text.endswith((" ", "\t"))
    return bool(text.strip("\n")) and not ends_blank and not ODD.search(text)


def flow(value: Any) -> Bare:
    """On one line."""
    if isinstance(value, dict):
        return Bare("{" + ", ".join(f"{flow(key)}: {flow(item)}" for key, item in value.items()) + "}")
    if isinstance(value, list | tuple):
        return Bare("[" + ", ".join(map(flow, value)) + "]")
    if isinstance(value, str) and not re.fullmatch(r"[\w./-]+", value):
        return Bare(_quoted(value))
    return Bare(_scalar(value))


def emit(document: dict[str, Any]) -> str:
    text = "".join(line + "\n" for line in _lines(document, ""))
    # Editors also strip the blank lines that end a file, and the one that ends an event stream is part of it.
    return text + "...\n" if text.endswith("\n\n") else text


def _lines(collection: dict[str, Any] | list[Any], indent: str) -> Iterator[str]:
    if isinstance(collection, dict):
        for key, value in collection.items():
            name = _scalar(key)
            if len(name) > _LONGEST_SIMPLE_KEY:
                yield f"{indent}? {name}"
                name = ""
            yield from _entry(f"{indent}{name}:", value, indent + "  ")
        return
    for value in collection:
        if value and isinstance(value, dict):
            lines = _lines(value, indent + "  ")
            yield f"{indent}- {next(lines).lstrip(' ')}"
            yield from lines
        else:
            yield from _entry(f"{indent}-", value, indent + "  ")


def _entry(lead: str, value: Any, indent: str) -> Iterator[str]:
    if isinstance(value, Block):
        ending = "+" if value.endswith("\n\n") else "" if value.endswith("\n") else "-"
        indentation = "2" if value[0] in " \t\n" else ""  # YAML cannot tell it from such a first line.
        yield f"{lead} |{indentation}{ending}"
        yield from (line and indent + line for line in value.removesuffix("\n").split("\n"))
    elif isinstance(value, bytes):
        yield f"{lead} !!binary |"
        yield from (indent + line for line in base64.encodebytes(value).decode().split())
    elif not isinstance(value, dict | list):
        yield f"{lead} {_scalar(value)}"
    elif value:
        yield lead
        yield from _lines(value, indent)
    else:
        yield f"{lead} {flow(value)}"


def _scalar(value: object) -> str:
    if not isinstance(value, str):
        return "null" if value is None else str(value).lower()
    return str(value) if isinstance(value, Bare) or _PLAIN.fullmatch(value) else _quoted(value)


def _quoted(text: str) -> str:
    return '"' + _ESCAPED.sub(lambda found: _ESCAPES.get(found[0]) or f"\\u{ord(found[0]):04x}", text) + '"'
