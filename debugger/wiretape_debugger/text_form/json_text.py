"""JSON with other white space and the same tokens, so that numbers, escapes and repeated keys stay as they were."""

import json
import re
from collections.abc import Collection
from typing import Any

from wiretape_debugger.text_form.emitting import ODD
from wiretape_debugger.text_form.fields import Field
from wiretape_sharing.formats.plain_yaml import Unquoted

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_TOKEN = re.compile(_STRING + r'|[\[\]{},:]|[^\s"\[\]{},:]+')
_ESCAPE = re.compile(r"\\ud[89ab]..\\ud[c-f]..|\\u(?!00[0-7]|d[89a-f])[0-9a-f]{4}|\\.")
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_LINE_END = re.compile(r'(\\n(?!"))|\\.')
_BETWEEN_LINES = re.compile(r'(?<=\\n)"\n *"')
_DEEPEST_INDENT = 40


def shown(text: str) -> tuple[str, list[str]] | None:
    """Indented, with the spelling that gives the text back. None if no spelling does."""
    if not text.startswith(("{", "[")):
        return None
    try:
        _check(text)
    except (ValueError, RecursionError):
        return None
    ending = ["newline"] if text.endswith("\n") else []
    unescaped = _ESCAPE.sub(_unescaped, text) if text.isascii() and "\\u" in text else text
    for readable in dict.fromkeys([unescaped, text]):
        escapes = ["ascii"] if readable != text else []
        for spelling in ([*escapes, *ending], ["spaced", *escapes, *ending]):
            if spelled(readable, spelling) == text:
                return _indented(readable), spelling
    return None


def indented(text: str) -> str | None:
    """However it was spelled. None unless it is a JSON object or array."""
    try:
        _check(text)
    except (ValueError, RecursionError):
        return None
    return _indented(_ESCAPE.sub(_unescaped, text)) if text.lstrip().startswith(("{", "[")) else None


def by_line(text: str) -> str:
    """Indented JSON with each line of a string as a string of its own, as in C. `json_of` joins them again."""

    def broken(line: str) -> str:
        gap = '"\n' + " " * (len(line) - len(line.lstrip(" ")) + 2) + '"'
        return _LINE_END.sub(lambda found: found[0] + gap if found[1] else found[0], line)

    return "\n".join(map(broken, text.split("\n")))


def spelled(text: str, spelling: Collection[str]) -> str:
    tokens = _TOKEN.findall(text)
    text = "".join([token + " " if token in ",:" else token for token in tokens] if "spaced" in spelling else tokens)
    if "ascii" in spelling:
        text = re.sub(r"[^\x00-\x7f]+", lambda found: json.dumps(found[0])[1:-1], text)
    return text + "\n" if "newline" in spelling else text


def json_of(field: Field) -> str:
    """Text is taken to be JSON already. In YAML values, a number is spelled as in JSON, and `no` is text."""
    if not isinstance(field.value, str):
        return _from_values(field.value, field)
    try:
        _check(text := _BETWEEN_LINES.sub("", field.value))
    except json.JSONDecodeError as error:
        why = f"this is not valid JSON: {error.msg.removesuffix(' at')}. Text that is not JSON goes under `body`"
        raise field.fault(why, error.lineno) from None
    except RecursionError:
        raise field.fault("this JSON nests too deeply. Put it under `body`") from None
    return str(text)


def _check(text: str) -> None:
    json.loads(text, parse_int=str, parse_float=str)


def _from_values(value: Any, field: Field) -> str:
    if isinstance(value, dict):
        pairs = (f"{_from_values(key, field)}:{_from_values(item, field)}" for key, item in value.items())
        return "{" + ",".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ",".join(_from_values(item, field) for item in value) + "]"
    if isinstance(value, bytes):
        raise field.fault("JSON cannot hold a binary value")
    if isinstance(value, Unquoted) and value.lower() in ("true", "false"):
        return value.lower()
    if isinstance(value, Unquoted) and _NUMBER.fullmatch(value):
        return str(value)
    return json.dumps(value, ensure_ascii=False)


def _unescaped(found: re.Match[str]) -> str:
    character = json.loads(f'"{found[0]}"') if len(found[0]) > 2 else found[0]
    return found[0] if ODD.search(character) else character


def _indented(text: str) -> str:
    parts, depth, last = [], 0, ""
    for token in _TOKEN.findall(text):
        opened, closes = last in ("{", "["), token in ("}", "]")
        depth += opened - closes
        if last == "," or opened != closes:
            parts.append("\n" + "  " * min(depth, _DEEPEST_INDENT))
        parts.append(": " if token == ":" else token)
        last = token
    return "".join(parts) + "\n"
