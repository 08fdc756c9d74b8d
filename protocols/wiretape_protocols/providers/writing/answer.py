"""What each dialect's writer is given."""

import json
import re
from dataclasses import dataclass
from typing import Any

from wiretape_protocols.errors import UsageError
from wiretape_protocols.providers.call import Part, PartKind, Prompt
from wiretape_protocols.wire.urls import Url

_MOST_PIECES = 64


@dataclass(frozen=True, slots=True)
class Answer:
    prompt: Prompt
    url: Url
    parts: tuple[Part, ...]
    token: str

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.parts if not is_call(part))

    @property
    def calls(self) -> list[Part]:
        return [part for part in self.parts if is_call(part)]


def is_call(part: Part) -> bool:
    return part.kind is PartKind.TOOL_CALL


def arguments(call: Part) -> dict[str, Any]:
    """For the dialects that hold a call's arguments as an object and not as text."""
    try:
        value = json.loads(call.text or "{}")
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise UsageError(f'the arguments for {call.name} must be a JSON object, as in {{"city": "Oslo"}}')
    return value


def pieces(text: str) -> list[str]:
    """Text as a stream delivers it: by the word, or by several if it is long. There is always one piece."""
    words = re.findall(r"\s*\S+|\s+", text) or [""]
    size = -(-len(words) // _MOST_PIECES)
    return ["".join(words[start : start + size]) for start in range(0, len(words), size)]
