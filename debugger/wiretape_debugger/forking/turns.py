"""Inserted turns, and taking them out of a request again so that it matches the recording."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from wiretape_calls.reading import read_prompt
from wiretape_protocols.providers import BY_DIALECT, PROVIDERS
from wiretape_protocols.providers.call import Message, Part, PartKind, Place, Prompt
from wiretape_protocols.wire import exact_json
from wiretape_replay.matching.difference import ABSENT, Difference
from wiretape_replay.matching.incoming import Incoming

type Spot = tuple[int, int]
"""A message of a prompt, and a part of that message."""


@dataclass(slots=True)
class _Turn:
    call: Part
    token: str
    before: tuple[Message, ...]
    asked: Incoming
    """The request that it answered, with earlier turns taken out."""
    over: bool = False


class Turns:
    def __init__(self) -> None:
        self._turns: list[_Turn] = []

    @property
    def under_way(self) -> bool:
        """The agent is running an inserted tool."""
        return any(not turn.over for turn in self._turns)

    def add(self, call: Part, token: str, prompt: Prompt, asked: Incoming) -> None:
        self._turns.append(_Turn(call, token, prompt.messages, asked))

    def without(self, request: Incoming, prompt: Prompt) -> Incoming:
        """The request as it would be had nothing been inserted; the very same one if it holds no such turn."""
        spots: set[Spot] = set()
        latest = None
        for turn in self._turns:
            # The provider keeps this conversation, so the request is the tool's result and little else.
            if BY_DIALECT[prompt.dialect].previous_answer_id(prompt.parameters) == f"resp_{turn.token}":
                turn.over = True
                return turn.asked
            if found := _spots_of(turn, prompt.messages, spots):
                spots |= found
                latest = latest if turn.over else turn
                turn.over = True
        try:
            body = _deleting(request.body, list(_places(prompt.messages, spots))) if spots else request.body
        except (ValueError, LookupError, TypeError):
            return request
        if latest and _say_the_same(latest.asked, body):  # As when a string has become a list of one message.
            body = latest.asked.body
        return request if body is request.body else replace(request, body=body)


def is_a_moved_cache_mark(difference: Difference) -> bool:
    """Agents mark their last message or two for the provider's cache, and an extra turn shifts those marks."""
    values = sorted((difference.recorded, difference.received))
    as_field = tuple(f".{each.cache_mark_field}" for each in PROVIDERS if each.cache_mark_field)
    as_block = tuple(f'{{"{each.cache_mark_block}"' for each in PROVIDERS if each.cache_mark_block)
    return difference.path.endswith(as_field) or (values[0] == ABSENT and values[1].startswith(as_block))


def _spots_of(turn: _Turn, messages: tuple[Message, ...], taken: set[Spot]) -> set[Spot]:
    parts = [((m, p), part) for m, message in enumerate(messages) for p, part in enumerate(message.parts)]
    parts = [(spot, part) for spot, part in parts if spot not in taken]
    calls = [(spot, part) for spot, part in parts if part.kind is PartKind.TOOL_CALL]
    # Some dialects have no ids, and some frameworks make up their own.
    in_its_place = (pair for pair in calls if pair[0][0] == len(turn.before) and messages[: pair[0][0]] == turn.before)
    alike = (pair for pair in in_its_place if _is_same_call(pair[1], turn.call))
    found = next((pair for pair in calls if pair[1].id == turn.call.id), None) or next(alike, None)
    if found is None:
        return set()
    at, call = found
    for spot, part in parts:
        answers = part.id == call.id if part.id and call.id else part.name in ("", call.name)
        if spot > at and part.kind is PartKind.TOOL_RESULT and answers:
            return {at, spot}
    return set()


def _is_same_call(one: Part, other: Part) -> bool:
    try:
        return one.name == other.name and exact_json.loads(one.text.encode()) == exact_json.loads(other.text.encode())
    except ValueError:
        return False


def _places(messages: tuple[Message, ...], spots: set[Spot]) -> Iterator[Place]:
    """A whole message goes if it holds nothing else."""
    for index in {spot[0] for spot in spots}:
        message = messages[index]
        going = [part for at, part in enumerate(message.parts) if (index, at) in spots]
        staying = [part for at, part in enumerate(message.parts) if (index, at) not in spots and part.text]
        yield from (part.place for part in going) if staying else [message.place]


def _deleting(body: bytes, places: list[Place]) -> bytes:
    document = exact_json.loads(body)
    for *parents, last in sorted(places, reverse=True):
        holder: Any = document
        for key in parents:
            holder = holder[key]
        del holder[last]
    return exact_json.dumps(document)


def _say_the_same(asked: Incoming, body: bytes) -> bool:
    method, url = asked.head.method, str(asked.head.url)
    return read_prompt(method, url, asked.body) == read_prompt(method, url, body)
