"""Setting values in a JSON document, so that all its other bytes stay as they were."""

import json
import shlex
from typing import Any, NamedTuple

from wiretape_protocols.errors import UsageError
from wiretape_protocols.patterns import regex
from wiretape_protocols.wire.json_paths import selector
from wiretape_protocols.wire.json_spans import JsonText

type _Splice = tuple[int, int, str]

_PATH_TOKEN = regex(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[\[\]=]""")
_LAST_KEY = regex(r"""(.*[^.])(?:\.(\w+)|\[\s*(?:'([^'\\]*)'|"([^"\\]*)")\s*\])""")


class Assignment(NamedTuple):
    """One `--set`: a JSONPath, and the value to put wherever it points."""

    path: str
    value: str
    """As JSON. It is sent as it is spelled here."""


class Spliced(NamedTuple):
    """A body after a change."""

    body: bytes
    added: bool
    """A key was missing."""


def parse_change(text: str) -> Assignment:
    """From `JSONPATH=JSON`. A filter in the path may hold `=` too."""
    depth = 0
    for token in _PATH_TOKEN.finditer(text):
        depth += (token[0] == "[") - (token[0] == "]")
        if token[0] == "=" and not depth:
            return Assignment(text[: token.start()].strip(), text[token.end() :].strip())
    raise UsageError("--set takes JSONPATH=JSON, as in --set '$.temperature=0'")


def value_of(change: Assignment) -> Any:
    try:
        return json.loads(change.value, parse_constant=int)  # `int` refuses NaN and Infinity, as JSON does.
    except (ValueError, RecursionError):
        quoted = shlex.quote(f"{change.path}={json.dumps(change.value, ensure_ascii=False)}")
        raise UsageError(
            f"the value for {change.path} is not JSON. Text needs double quotes of its own: --set {quoted}"
        ) from None


def spliced(body: bytes, change: Assignment) -> Spliced:
    """Sets every value that the path selects. A last key that is missing is added."""
    value_of(change)
    text = JsonText(body)
    try:
        whole = text.document()
        document = json.loads(body[whole.start : whole.end].decode(errors="surrogateescape"))
    except (ValueError, RecursionError):
        raise UsageError("its body is not JSON, so --set cannot change it. Try --edit") from None
    edits = {(*text.find(whole, place), change.value) for place in selector(change.path)(document)}
    if last := _LAST_KEY.fullmatch(change.path):
        key = last[2] or last[3] or last[4] or ""
        member = f"{json.dumps(key, ensure_ascii=False)}:{change.value}"
        for place in selector(last[1])(document):
            opening = text.find(whole, place).start
            if body.startswith(b"{", opening) and key not in (others := text.members(opening)):
                at = max((span.end for span in others.values()), default=opening + 1)
                edits.add((at, at, f",{member}" if others else member))
    if not edits:
        raise UsageError(f"{change.path} matches nothing in its body. Only the last key of a path may be new")
    return Spliced(_applied(body, sorted(edits)), added=any(start == end for start, end, _ in edits))


def _applied(body: bytes, edits: list[_Splice]) -> bytes:
    pieces, done = [], 0
    for start, end, new in edits:
        if start >= done:  # Otherwise it is inside a value that is replaced whole.
            pieces += [body[done:start], new.encode(errors="surrogateescape")]
            done = end
    return b"".join([*pieces, body[done:]])
