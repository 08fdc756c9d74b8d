"""A step's bodies as `git diff` is to see them: a prompt line by line, without what every recording makes anew."""

import re
from typing import Any

from wiretape_calls.reading import read_completion
from wiretape_debugger.diffing import made_up
from wiretape_debugger.text_form import json_text
from wiretape_debugger.text_form.emitting import Block, fits_block
from wiretape_protocols.limits import IN_MEMORY
from wiretape_protocols.wire.headers import boundary_of
from wiretape_store.errors import Damage
from wiretape_store.step import Step

_MEMBER = re.compile(r'(?<!\\)"(\w+)"(\s*:\s*)(?:"([^"\\]*+(?:\\.[^"\\]*+)*+)"|(-?\d[\d.eE+-]*))')
# In a model's answer. Its ids are known by their values instead, since later requests bring those back.
_FRESH = re.compile(
    r"created(?:_at)?|completed_at|createTime|\w+_(?:duration|time)|latencyMs|\w+Latency"
    r"|responseId|request_id|system_fingerprint|obfuscation|p"
)
_BOUNDARY = "boundary-of-the-parts"


class SteadyBodies:
    """Edits the entries of one run's steps, in their order.

    An id becomes `(id 2)`, by its place in the answer that made it. So results are still seen to belong to their
    calls, and a step that is put in renumbers no other.
    """

    def __init__(self) -> None:
        self._ids: dict[str, str] = {}

    def edit(self, entry: dict[str, Any], step: Step) -> dict[str, Any]:
        said = self._learn(step)
        boundary = boundary_of(step.request.headers)
        for side, value in entry.items():
            if side in ("request", "response", "messages"):
                entry[side] = self._steady(value, said if side == "response" else None)
        if boundary:
            entry["request"] = _replaced(entry["request"], boundary.decode("latin-1"), _BOUNDARY)
        return entry

    def _learn(self, step: Step) -> str | None:
        """Note the ids of a model's answer, and give its tool calls as text. None for any other step."""
        try:
            if not (step.response and step.response.body.size <= IN_MEMORY and (answer := read_completion(step))):
                return None
            body = step.response.body.read()
        except Damage:
            return None
        made = sorted(made_up.ids_in_answer(body, answer), key=lambda id: (body.find(b'"%b"' % id), id))
        new = [text for id in made if (text := id.decode(errors="replace")) not in self._ids]
        self._ids |= {id: f"(id {number})" for number, id in enumerate(new, 1)}
        return "".join(part.text for part in answer.parts if part.name)

    def _steady(self, value: Any, said: str | None) -> Any:
        if isinstance(value, list):
            return [self._steady(item, said) for item in value]
        if not isinstance(value, dict):
            return value
        value = dict(value)
        if isinstance(text := value.get("body"), str) and (shown := json_text.indented(text)) and fits_block(shown):
            value = {key: item for key, item in value.items() if key not in ("body", "spelling")} | {"json": shown}
        for key in ("json", "body", "wrapper"):
            if isinstance(text := value.get(key), str):
                edited = _MEMBER.sub(lambda found: self._member(found, said), text)
                value[key] = Block(json_text.by_line(edited)) if key == "json" else type(text)(edited)
        return value | ({"events": self._steady(value["events"], said)} if "events" in value else {})

    def _member(self, found: re.Match[str], said: str | None) -> str:
        key, colon, text, number = found.groups()
        if text in self._ids and (key.lower().endswith("id") or key in made_up.FIELDS):
            return f'"{key}"{colon}"{self._ids[text]}"'
        if said is not None and _FRESH.fullmatch(key) and f'"{key}"' not in said:
            return f'"{key}"{colon}{0 if number else '""'}'
        return found[0]


def _replaced(value: Any, old: str, new: str) -> Any:
    if isinstance(value, dict):
        return {key: _replaced(item, old, new) for key, item in value.items()}
    if isinstance(value, list):
        return [_replaced(item, old, new) for item in value]
    if isinstance(value, bytes):
        return value.replace(f"--{old}".encode("latin-1"), f"--{new}".encode())
    if isinstance(value, str):
        return type(value)(re.sub(rf'(?:(?<=--)|(?<=boundary=)|(?<=boundary=")){re.escape(old)}', new, value))
    return value
