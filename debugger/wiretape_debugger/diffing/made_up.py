"""Values that differ between two runs without meaning anything: a provider's ids, and tags under another salt."""

import re
from collections.abc import Container, Hashable, Iterable
from operator import itemgetter

from wiretape_protocols.patterns import regex
from wiretape_protocols.providers.call import Completion
from wiretape_store.redaction import placeholders

type MadeUpId = tuple[bytes, bytes]
"""A field's name, and the value that a provider made up for it."""

# Where a model's answer has such a value, and where a later request brings it back.
FIELDS = (
    "id",
    "call_id",
    "tool_call_id",
    "tool_use_id",
    "toolUseId",
    "previous_response_id",
    "signature",
    "thoughtSignature",
    "thought_signature",
    "encrypted_content",
)
_FIELD = regex(rb'"(%b)"\s*:\s*"([^"]+)"' % "|".join(FIELDS).encode())


def ids_in_answer(body: bytes, completion: Completion) -> set[bytes]:
    """An `id` among a tool's arguments is something that the model said."""
    said = "".join(part.text for part in completion.parts if part.id or part.name).encode(errors="replace")
    found = {value for _, value in _FIELD.findall(body)}
    return {value for value in found if b'"%b"' % value not in said} | {
        part.id.encode(errors="replace") for part in completion.parts if part.id
    }


def without_ids(body: bytes, made: Container[bytes]) -> tuple[bytes, list[MadeUpId]]:
    """Blank the ids that providers made, and give them too."""
    found: list[MadeUpId] = []

    def blank(match: re.Match[bytes]) -> bytes:
        if match[2] not in made:
            return match[0]
        found.append((match[1], match[2]))
        return b'"%b":"(id)"' % match[1]

    return _FIELD.sub(blank, body), found


def in_order(ids: Iterable[MadeUpId]) -> tuple[bytes, ...]:
    """Their values, in an order that does not depend on that of an object's keys."""
    return tuple(map(itemgetter(1), sorted(ids, key=itemgetter(0))))


def without_tags(data: bytes) -> bytes:
    return placeholders.ANY.sub(rb"[redacted:\1]", data) if b"redacted" in data else data


def tags_in(data: bytes) -> list[bytes]:
    return [tag for _, tag, _ in placeholders.ANY.findall(data) if tag] if b"redacted" in data else []


def pattern_of(values: Iterable[Hashable]) -> tuple[int, ...]:
    """Which of the values are equal, whatever they are."""
    numbers: dict[Hashable, int] = {}
    return tuple(numbers.setdefault(value, len(numbers) + 1) for value in values)
