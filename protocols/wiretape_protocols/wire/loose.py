"""Taking values out of JSON that may have any shape: a value of the wrong type counts as absent."""

import codecs
import json
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any

import orjson

from wiretape_protocols.patterns import regex

type Json = dict[str, Any]

_ESCAPE = regex(r"(?i)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.")
_MAX_COUNT = 2**40
_SHAPES = bytes.maketrans(b"123456789:,[-\t\r\n", b"000000000       ")
_LONG_INTEGER = b" " + b"0" * 19
"""What an integer that may not fit in 64 bits looks like, once it is translated by `_SHAPES`."""


def parse(data: bytes | str) -> Any:
    """None for what is not JSON."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        pass
    # Providers accept half a surrogate pair, which JavaScript sends after cutting an emoji. orjson does not.
    return _parse_slowly(data, _number)


def parse_exactly(data: bytes | str) -> Any:
    """As `parse`, which rounds an integer beyond 64 bits. `as_json` can write such a one, and orjson cannot."""
    spelled = data.encode(errors="replace") if isinstance(data, str) else data
    exact = _parse_slowly(data, int) if _LONG_INTEGER in spelled.translate(_SHAPES) else None
    return parse(data) if exact is None else exact


def _parse_slowly(data: bytes | str, read_integer: Callable[[str], int | float]) -> Any:
    source = data if isinstance(data, str) else data.removeprefix(codecs.BOM_UTF8).decode(errors="replace")
    source = _ESCAPE.sub(lambda match: "\ufffd" if match[1] else match[0], source)
    try:
        return json.loads(source, parse_constant=lambda _: None, parse_int=read_integer)
    except (ValueError, RecursionError):
        return None


def _number(digits: str) -> int | float:
    return int(digits) if len(digits) < 19 else float(digits)


def as_json(value: Any) -> str:
    try:
        return orjson.dumps(value).decode()
    except orjson.JSONEncodeError:
        pass
    try:
        return orjson.dumps(with_integers_spelled(value)).decode()
    except (orjson.JSONEncodeError, RecursionError):
        return '"(nested too deeply to show)"'


def with_integers_spelled(value: Any) -> Any:
    """A value that orjson can write, however long its integers are."""
    if is_dataclass(value):
        value = {name: getattr(value, name) for name in value.__dataclass_fields__}
    if isinstance(value, dict):
        return {key: with_integers_spelled(held) for key, held in value.items()}
    if isinstance(value, list | tuple):
        return list(map(with_integers_spelled, value))
    return orjson.Fragment(str(value)) if type(value) is int else value


def as_text(value: Any) -> str:
    """A string as it is, and anything else as JSON."""
    return "" if value is None else value if isinstance(value, str) else as_json(value)


def encodable(text: str) -> str:
    """With any half of a surrogate pair spelled out, since UTF-8 has no form for it."""
    return text.encode(errors="backslashreplace").decode()


def get(value: Any, *path: str | int) -> Any:
    for key in path:
        if isinstance(key, str):
            value = value.get(key) if isinstance(value, dict) else None
        else:
            value = value[key] if isinstance(value, list) and key < len(value) else None
    return value


def text(value: Any, *path: str | int) -> str:
    found = get(value, *path)
    return found if isinstance(found, str) else ""


def count(value: Any, *path: str | int) -> int:
    found = get(value, *path)
    return int(found) if type(found) in (int, float) and 0 <= found < _MAX_COUNT else 0


def fields(value: Any, *path: str | int) -> Json:
    found = get(value, *path)
    return found if isinstance(found, dict) else {}


def items(value: Any, *path: str | int) -> list[Any]:
    found = get(value, *path)
    return found if isinstance(found, list) else []


def without(value: Json, *keys: str) -> Json:
    return {key: item for key, item in value.items() if key not in keys}
