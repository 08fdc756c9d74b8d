"""Setting values in a JSON document, so that all its other bytes stay as they were."""

import json
import shlex
from functools import cache, partial
from typing import Any, NamedTuple

from wiretape_protocols.errors import UsageError
from wiretape_protocols.patterns import regex
from wiretape_protocols.providers.call import Place
from wiretape_protocols.wire.json_paths import selector

type _Span = tuple[int, int]
type _Edit = tuple[int, int, str]

_PATH_TOKEN = regex(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[\[\]=]""")
_LAST_KEY = regex(r"""(.*[^.])(?:\.(\w+)|\[\s*(?:'([^'\\]*)'|"([^"\\]*)")\s*\])""")
_BETWEEN = regex(r"[\ufeff \t\r\n,:]*")
_DECODER = json.JSONDecoder()


class Change(NamedTuple):
    path: str
    value: str
    """As JSON. It is sent as it is spelled here."""


class Spliced(NamedTuple):
    body: bytes
    added: bool
    """A key was missing."""


def parse_change(text: str) -> Change:
    """From `JSONPATH=JSON`. A filter in the path may hold `=` too."""
    depth = 0
    for token in _PATH_TOKEN.finditer(text):
        depth += (token[0] == "[") - (token[0] == "]")
        if token[0] == "=" and not depth:
            return Change(text[: token.start()].strip(), text[token.end() :].strip())
    raise UsageError("--set takes JSONPATH=JSON, as in --set '$.temperature=0'")


def value_of(change: Change) -> Any:
    try:
        return json.loads(change.value, parse_constant=int)  # `int` refuses NaN and Infinity, as JSON does.
    except (ValueError, RecursionError):
        quoted = shlex.quote(f"{change.path}={json.dumps(change.value, ensure_ascii=False)}")
        raise UsageError(
            f"the value for {change.path} is not JSON. Text needs double quotes of its own: --set {quoted}"
        ) from None


def spliced(body: bytes, change: Change) -> Spliced:
    """Sets every value that the path selects. A last key that is missing is added."""
    value_of(change)
    text = body.decode(errors="surrogateescape")
    try:
        document, end = _DECODER.raw_decode(text, start := _skip(text, 0))
        if _skip(text, end) < len(text):
            raise ValueError
    except (ValueError, RecursionError):
        raise UsageError("its body is not JSON, so --set cannot change it. Try --edit") from None
    members = cache(partial(_members, text))

    def span(place: Place) -> _Span:
        found = (start, end)
        for key in place:
            found = members(found[0])[key]
        return found

    edits = {(*span(place), change.value) for place in selector(change.path)(document)}
    if last := _LAST_KEY.fullmatch(change.path):
        key = last[2] or last[3] or last[4] or ""
        for opening, _ in map(span, selector(last[1])(document)):
            if text[opening] == "{" and key not in (others := members(opening)):
                at = max((after for _, after in others.values()), default=opening + 1)
                edits.add((at, at, f"{',' * bool(others)}{json.dumps(key, ensure_ascii=False)}:{change.value}"))
    if not edits:
        raise UsageError(f"{change.path} matches nothing in its body. Only the last key of a path may be new")
    added = any(start == end for start, end, _ in edits)
    return Spliced(_applied(text, sorted(edits)).encode(errors="surrogateescape"), added)


def _applied(text: str, edits: list[_Edit]) -> str:
    pieces, done = [], 0
    for start, end, new in edits:
        if start >= done:  # Otherwise it is inside a value that is replaced whole.
            pieces += [text[done:start], new]
            done = end
    return "".join([*pieces, text[done:]])


def _members(text: str, opening: int) -> dict[str | int, _Span]:
    """Where each value of an object or a list is. Of two equal keys the later counts, as for the provider."""
    spans: dict[str | int, _Span] = {}
    at = _skip(text, opening + 1)
    while text[at] not in "]}":
        key: str | int = len(spans)
        if text[opening] == "{":
            key, at = _DECODER.raw_decode(text, at)
            at = _skip(text, at)
        end = _DECODER.raw_decode(text, at)[1]
        spans[key] = (at, end)
        at = _skip(text, end)
    return spans


def _skip(text: str, at: int) -> int:
    return match.end() if (match := _BETWEEN.match(text, at)) else at
